#include "tools/monitor/prometheus.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  static const Platform platform = Platform::open({.cpu = "broadwellx"}).value();
  const std::string text(reinterpret_cast<const char*>(data), size);
  std::string label;
  monitor::append_label(label, "x", text);
  if (const auto settings = monitor::parse_settings(text, "serve.toml", Dialect::automatic)) {
    static_cast<void>(monitor::resolve_config(platform, settings->config));
  }
  return 0;
}
