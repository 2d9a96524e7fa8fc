// pmukit serve
#include <unistd.h>

#include <csignal>

#include "base/format.hpp"
#include "cli/shared/counting/process.hpp"
#include "flags.hpp"
#include "http.hpp"
#include "tools/monitor/lock_file.hpp"
#include "tools/monitor/problem_log.hpp"
#include "tools/monitor/prometheus.hpp"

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
    locks.push_back(PMUKIT_TRY(monitor::borrow_counters(path, kReleasePatience)));

  cli::CountingProcess process;
  launch::Launcher& launcher = process.launcher();
  launch::Child child = PMUKIT_TRY(launcher.prepare(flags.command));
  if (const Result<void> started = child.release(); !started) cli::say(started.error().message());
  return launcher.finish(child).status;
}

Result<void> configure(monitor::Collector& collector, const monitor::Settings& settings) {
  return collector.configure([config = settings.config](const Platform&) { return config; });
}

Result<void> reload(const Flags& flags, monitor::Collector& collector, const std::string& listen) {
  const monitor::Settings settings = PMUKIT_TRY(flags.load());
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
  const cli::ServiceProcess process;
  const monitor::Settings settings = PMUKIT_TRY(flags.load());
  monitor::LockFile lock_file = PMUKIT_TRY(monitor::LockFile::open(lock_path(flags), flags.lock_group));
  monitor::Collector collector({.platform = [&] { return flags.common.counting_platform(); }},
                               lock_file.is_asked());
  monitor::Exposition exposition;
  bool config_is_current = true;
  HttpServer server([&](std::string_view scraper) {
    collector.read(scraper);
    return HttpServer::Page{exposition.render(collector, config_is_current), exposition.keep()};
  });
  const std::string address = PMUKIT_TRY(server.listen(settings.listen));
  PMUKIT_TRY(configure(collector, settings));
  if (const std::optional<Error> refusal = collector.bpf_refusal();
      refusal && settings.config.bpf_counters == BpfCounters::always)
    return fail(*refusal);

  monitor::ProblemLog log(cli::say);
  log.update(collector);
  PMUKIT_TRY(cli::print(format("Serving http://{}/metrics\n", address)));
  while (true) {
    const int signal = process
                           .wait(server.descriptor(), server.patience(monitor::LockFile::kPeriod),
                                 collector.cgroup_notices())
                           .signal;
    collector.follow_cgroups();
    if (signal == SIGHUP) {
      const Result<void> reloaded = reload(flags, collector, settings.listen);
      config_is_current = reloaded.has_value();
      if (!reloaded) cli::say("the old configuration stays: " + reloaded.error().message());
    } else if (signal != 0) {
      return 0;
    }
    lock_file.tend(collector);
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

namespace pmukit::commands {
extern const cli::Command serve_helper = {.name = "serve", .run = serve::run};
}  // namespace pmukit::commands
