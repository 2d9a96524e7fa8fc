#include "flags.hpp"

#include "base/format.hpp"
#include "base/user_file.hpp"

namespace pmukit::serve {
namespace {

constexpr const char* kDefaultAddress = "127.0.0.1:9489";
constexpr const char* kDefaultConfig = "/etc/pmukit/serve.toml";

Result<void> add_flagged(const Flags& flags, Dialect dialect, monitor::Config& config) {
  monitor::Selection selection{.per = flags.cgroups.empty() ? monitor::Per::socket : monitor::Per::machine,
                               .cgroups = flags.cgroups};
  if (!flags.per.empty()) selection.per = PMUKIT_TRY(monitor::parse_per(flags.per));
  if (flags.query.target) selection.cpus = flags.query.target->cpus;
  for (const std::string& list : flags.query.events) monitor::add_events(selection, list, dialect, {});
  for (const std::string& list : flags.query.metrics)
    PMUKIT_TRY(monitor::add_metrics(config, selection, list, {}));
  if (!flags.query.events.empty() || !flags.query.metrics.empty() || !flags.cgroups.empty()) {
    PMUKIT_TRY(monitor::finish_selection(selection));
    config.selections.push_back(std::move(selection));
    return {};
  }
  // With nothing else to apply to, --per and --cpus shape the defaults.
  for (monitor::Selection& each : config.selections) {
    if (!each.optional) continue;
    each.per = selection.per;
    each.cpus = selection.cpus;
  }
  return {};
}

}  // namespace

Result<bool> Flags::parse(cli::Arguments arguments) {
  cli::Options options("serve", "Export counters to Prometheus. SIGHUP reloads the configuration.",
                       "pmukit serve\n"
                       "pmukit serve --listen 0.0.0.0:9489 --config /etc/pmukit/serve.toml\n"
                       "pmukit serve -e cache-misses -M l1d_miss_rate --per cpu\n"
                       "pmukit serve --cgroup 'system.slice/slurmstepd.scope/job_*'\n"
                       "pmukit serve --release -- pmukit stat --topdown ./program");
  options.option("--listen", "HOST:PORT", listen,
                 format("Default {}; port 0 takes a free one", kDefaultAddress));
  options.option("--config", "FILE", config, format("Default {}, if it exists", kDefaultConfig));
  cli::QueryFlags chosen;
  chosen.add_events(options);
  chosen.add_metrics(options);
  chosen.add_cpus(options);
  options.option("--per", "PART", per, "One series per machine, socket (default), node, core, cpu or box");
  options.option("-G,--cgroup", "GLOB", cgroups,
                 "Count -e and -M for each cgroup that matches, as it comes and goes");
  chosen.add_bpf_counters(options);
  options.flag("--no-defaults", no_defaults, "Count only what is named");
  options.option("--lock", "FILE", lock,
                 format("Where users ask for the counters; default {}", kDefaultLock));
  options.option("--lock-group", "NAME", lock_group, "Who else may borrow the counters; default pmukit");
  options.flag("--release", release, "Have the running collector close its counters while COMMAND runs");
  common.add_platform(options);
  common.add_dialect(options);
  options.command(command);
  if (!PMUKIT_TRY(options.parse(arguments))) return false;
  query = PMUKIT_TRY(chosen.query(common));
  if (release && command.empty())
    return fail(ErrorKind::usage, "--release needs a command", "as in --release -- perf record ./program");
  if (!release && !command.empty())
    return fail(ErrorKind::usage, format("unexpected argument '{}'", command[0]),
                "see `pmukit serve --help`");
  return true;
}

Result<monitor::Settings> Flags::load() const {
  const Dialect dialect = PMUKIT_TRY(common.dialect());
  monitor::Settings settings;
  if (const std::string path = config.value_or(kDefaultConfig); config || exists(path)) {
    settings = PMUKIT_TRY(
        monitor::parse_settings(PMUKIT_TRY(read_user_file(path, monitor::kLargestConfig)), path, dialect));
  }
  if (settings.defaults && !no_defaults) settings.config.selections.push_back(monitor::default_selection());
  PMUKIT_TRY(add_flagged(*this, dialect, settings.config));
  if (settings.config.selections.empty())
    return fail(ErrorKind::usage, "nothing is chosen", "name events with -e, or keep the defaults");
  settings.config.bpf_counters = query.bpf_counters;
  if (!listen.empty()) settings.listen = listen;
  if (settings.listen.empty()) settings.listen = kDefaultAddress;
  return settings;
}

}  // namespace pmukit::serve
