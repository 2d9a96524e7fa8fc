#include "compat/pcp/perfevent/table.hpp"
#include "scripted/kernel.hpp"
#include "scripted/sysroot.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit;
  static test::MadeUpSysroot sysroot;
  static const Platform platform =
      (sysroot.make_broadwell_ep(), Platform::open({.sysroot = sysroot.path()}).value());
  const auto conf = perfevent::parse_conf({reinterpret_cast<const char*>(data), size}, "perfevent.conf");
  if (!conf) return 0;
  const perfevent::Translation translation = perfevent::translate(*conf, platform, false).value();
  test::ScriptedKernel kernel;
  monitor::Collector collector({&kernel, [] { return platform; }});
  if (!collector.configure([&](const Platform&) { return translation.config; })) return 0;
  perfevent::Table(false).bind(translation, collector);
  return 0;
}
