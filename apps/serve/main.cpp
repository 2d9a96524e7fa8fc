// pmukit serve
#include <unistd.h>

#include <csignal>

#include "base/format.hpp"
#include "flags.hpp"
#include "http.hpp"
#include "os/launch/launcher.hpp"
#include "tools/monitor/prometheus.hpp"
#include "tools/monitor/release.hpp"
#include "tools/monitor/service.hpp"

namespace pmukit::serve {
namespace {

constexpr const char* kPcpLock = "/var/lib/pcp/pmdas/perfevent/perflock";
constexpr std::chrono::seconds kReleasePatience{10};

Result<int> run_released(const Flags& flags) {
  std::vector<std::string> paths = {flags.lock};
  if (flags.lock.empty()) {
    paths = {kDefaultLock, kPcpLock};
    std::erase_if(paths, [](const std::string& path) { return !exists(path); });
    if (paths.empty())
      cli::say("no collector's lock file was found, so nothing is released; name it with --lock");
  }
  std::vector<Fd> locks;
  locks.reserve(paths.size());
  for (const std::string& path : paths)
    locks.push_back(PMUKIT_TRY(collect::borrow_counters(path, kReleasePatience)));

  launch::Launcher launcher;
  launch::Child child = PMUKIT_TRY(launcher.prepare(flags.command));
  if (const Result<void> started = child.release(); !started) cli::say(started.error().message());
  while (true) {
    if (const std::optional<launch::Exit>& exit = child.exit()) return exit->status;
    launcher.wait(&child);
  }
}

Result<void> configure(collect::Collector& collector, const collect::Settings& settings) {
  return collector.configure([config = settings.config](const Platform&) { return config; });
}

Result<void> reload(const Flags& flags, collect::Collector& collector, const std::string& listen) {
  const collect::Settings settings = PMUKIT_TRY(flags.load());
  PMUKIT_TRY(configure(collector, settings));
  cli::say(settings.listen == listen ? "reloaded" : "reloaded; the new address needs a restart");
  return {};
}

/// The default is used only where something, such as the systemd unit, has made its folder.
std::string lock_path(const Flags& flags) {
  const bool has_folder = access("/run/pmukit", W_OK) == 0;
  return flags.lock.empty() && has_folder ? kDefaultLock : flags.lock;
}

Result<int> run_server(const Flags& flags) {
  const collect::Signals signals;
  const collect::Settings settings = PMUKIT_TRY(flags.load());
  collect::Keeper keeper = PMUKIT_TRY(collect::Keeper::open(lock_path(flags)));
  collect::Collector collector({.platform = [&] { return flags.common.counting_platform(); }},
                               keeper.is_asked());
  collect::Exposition exposition;
  bool config_is_current = true;
  HttpServer server([&] {
    collector.read();
    return exposition.render(collector, config_is_current);
  });
  const std::string address = PMUKIT_TRY(server.listen(settings.listen));
  PMUKIT_TRY(configure(collector, settings));

  collect::ProblemLog log(cli::say);
  log.update(collector);
  PMUKIT_TRY(cli::print(format("Serving http://{}/metrics\n", address)));
  while (true) {
    const int signal = signals.wait(server.descriptor(), server.patience(collect::Keeper::kPeriod)).signal;
    if (signal == SIGHUP) {
      const Result<void> reloaded = reload(flags, collector, settings.listen);
      config_is_current = reloaded.has_value();
      if (!reloaded) cli::say("the old configuration stays: " + reloaded.error().message());
    } else if (signal != 0) {
      return 0;
    }
    keeper.tend(collector);
    server.run();
    log.update(collector);
  }
}

Result<int> run(cli::Arguments arguments) {
  Flags flags;
  if (!PMUKIT_TRY(flags.parse(arguments))) return 0;
  if (!flags.release) return run_server(flags);
  const Result<int> status = run_released(flags);
  if (!status) cli::say(status.error().message());
  return status.value_or(cli::kExitOwnFailure);
}

}  // namespace
}  // namespace pmukit::serve

int main(int argc, char** argv) {
  const pmukit::cli::Arguments arguments(argv, static_cast<std::size_t>(argc));
  return pmukit::cli::run({.run = pmukit::serve::run}, arguments.subspan(argc > 0 ? 1 : 0));
}
