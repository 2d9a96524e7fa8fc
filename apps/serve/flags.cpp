#include "flags.hpp"

#include "base/format.hpp"
#include "base/user_file.hpp"

namespace pmukit::serve {
namespace {

constexpr const char* kDefaultAddress = "127.0.0.1:9489";
constexpr const char* kDefaultConfig = "/etc/pmukit/serve.toml";

Result<void> add_flagged(const Flags& flags, Dialect dialect, collect::Config& config) {
  collect::Selection selection{.per = flags.cgroups.empty() ? collect::Per::socket : collect::Per::machine,
                               .cgroups = flags.cgroups};
  if (!flags.per.empty()) selection.per = PMUKIT_TRY(collect::parse_per(flags.per));
  if (!flags.cpus.empty()) selection.cpus = PMUKIT_TRY(parse_cpu_list(flags.cpus));
  for (const std::string& list : flags.events) collect::add_events(selection, list, dialect, {});
  for (const std::string& list : flags.metrics) PMUKIT_TRY(collect::add_metrics(config, selection, list, {}));
  if (!flags.events.empty() || !flags.metrics.empty() || !flags.cgroups.empty()) {
    PMUKIT_TRY(collect::finish_selection(selection));
    config.selections.push_back(std::move(selection));
    return {};
  }
  // With nothing else to apply to, --per and --cpus shape the defaults.
  for (collect::Selection& each : config.selections) {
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
  options.option("-e,--event", "SPECS", events, "Count these events too");
  options.option("-M,--metrics", "NAMES", metrics,
                 "Compute these metrics too: names, groups, name=formula or FILE.toml");
  options.option("--per", "PART", per, "One series per machine, socket (default), node, core, cpu or box");
  options.option("-C,--cpus", "LIST", cpus, "Count -e and -M only on these CPUs");
  options.option("-G,--cgroup", "GLOB", cgroups,
                 "Count -e and -M for each cgroup that matches, as it comes and goes");
  options.flag("--no-defaults", no_defaults, "Count only what is named");
  options.option("--lock", "FILE", lock,
                 format("Where users ask for the counters; default {}", kDefaultLock));
  options.flag("--release", release, "Have the running collector close its counters while COMMAND runs");
  common.add_platform(options);
  common.add_dialect(options);
  options.command(command);
  if (!PMUKIT_TRY(options.parse(arguments))) return false;
  if (release && command.empty())
    return fail(ErrorKind::usage, "--release needs a command", "as in --release -- perf record ./program");
  if (!release && !command.empty())
    return fail(ErrorKind::usage, format("unexpected argument '{}'", command[0]),
                "see `pmukit serve --help`");
  return true;
}

Result<collect::Settings> Flags::load() const {
  const Dialect dialect = PMUKIT_TRY(common.dialect());
  collect::Settings settings;
  if (const std::string path = config.value_or(kDefaultConfig); config || exists(path)) {
    settings = PMUKIT_TRY(
        collect::parse_settings(PMUKIT_TRY(read_user_file(path, collect::kLargestConfig)), path, dialect));
  }
  if (settings.defaults && !no_defaults) settings.config.selections.push_back(collect::default_selection());
  PMUKIT_TRY(add_flagged(*this, dialect, settings.config));
  if (settings.config.selections.empty())
    return fail(ErrorKind::usage, "nothing is chosen", "name events with -e, or keep the defaults");
  if (!listen.empty()) settings.listen = listen;
  if (settings.listen.empty()) settings.listen = kDefaultAddress;
  return settings;
}

}  // namespace pmukit::serve
