// scrape_after CONFIG COMMAND...: runs the collector, and prints a scrape and then "--" after each shell
// command.
#include <cstdio>
#include <cstdlib>

#include "tools/monitor/prometheus.hpp"

namespace pmukit::monitor {
namespace {

Result<void> scrape_after(const std::string& config, std::span<char*> commands) {
  Settings settings = PMUKIT_TRY(parse_settings(config, "config", Dialect::automatic));
  if (settings.defaults) settings.config.selections.push_back(default_selection());
  Collector collector({.platform = [] { return Platform::open(); }});
  PMUKIT_TRY(collector.configure([&](const Platform&) { return settings.config; }));
  Exposition exposition;
  for (const char* command : commands) {
    if (std::system(command) != 0) return fail(ErrorKind::system, "it failed", {}, command);
    collector.maintain();
    collector.read();
    PMUKIT_TRY(write_all(1, std::string(exposition.render(collector, true)) + "--\n", "standard output"));
  }
  return {};
}

}  // namespace
}  // namespace pmukit::monitor

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const auto done = pmukit::monitor::scrape_after(argv[1], {argv + 2, argv + argc});
  if (!done) std::fprintf(stderr, "%s\n", done.error().message().c_str());
  return done ? 0 : 1;
}
