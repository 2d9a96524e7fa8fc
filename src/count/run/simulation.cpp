#include "count/run/simulation.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/format.hpp"
#include "base/installation.hpp"
#include "base/text.hpp"
#include "events/encode/encode.hpp"
#include "events/encode/symbols.hpp"
#include "os/launch/phase.hpp"

namespace pmukit::count {
namespace {

using Counts = CachegrindCounts;

struct SimulatedEvent {
  std::string_view name;
  Simulation::Formula formula;
  bool needs_caches = true;
};

constexpr auto kSimulatedEvents = std::to_array<SimulatedEvent>({
    {"instructions", [](const Counts& c) { return c.instructions; }, false},
    {"branches", [](const Counts& c) { return c.branches; }, false},
    {"branch-misses", [](const Counts& c) { return c.mispredicts; }, false},
    {"branch-loads", [](const Counts& c) { return c.branches; }, false},
    {"branch-load-misses", [](const Counts& c) { return c.mispredicts; }, false},
    {"cache-references",
     [](const Counts& c) { return c.fetch_first_misses + c.read_first_misses + c.write_first_misses; }},
    {"cache-misses",
     [](const Counts& c) { return c.fetch_last_misses + c.read_last_misses + c.write_last_misses; }},
    {"L1-icache-loads", [](const Counts& c) { return c.instructions; }, false},
    {"L1-icache-load-misses", [](const Counts& c) { return c.fetch_first_misses; }},
    {"L1-dcache-loads", [](const Counts& c) { return c.reads; }},
    {"L1-dcache-load-misses", [](const Counts& c) { return c.read_first_misses; }},
    {"L1-dcache-stores", [](const Counts& c) { return c.writes; }},
    {"L1-dcache-store-misses", [](const Counts& c) { return c.write_first_misses; }},
    {"LLC-loads", [](const Counts& c) { return c.read_first_misses; }},
    {"LLC-load-misses", [](const Counts& c) { return c.read_last_misses; }},
    {"LLC-stores", [](const Counts& c) { return c.write_first_misses; }},
    {"LLC-store-misses", [](const Counts& c) { return c.write_last_misses; }},
});

constexpr auto kValgrindOptions = std::to_array<std::string_view>({
    "--tool=cachegrind",
    "--command-line-only=yes",  // A .valgrindrc would change the counts, or silence them.
    "--trace-children=yes",
    "--vgdb=no",
    "--cachegrind-out-file=/dev/null",
    "--branch-sim=yes",
    // Otherwise Valgrind joins the two branches of an `&&`, and counts instructions that never ran.
    "--vex-guest-chase=no",
    // Otherwise the caches would be the host's.
    "--I1=32768,8,64",
    "--D1=32768,8,64",
    "--LL=8388608,16,64",
});

constexpr std::string_view kLogName = "/log";
constexpr std::string_view kPreloadName = "/simulate-preload.so";

Error not_simulated() {
  return {ErrorKind::unsupported,
          "the simulator has only instructions, branches, and level-1 and last-level cache events",
          "count it without --simulate"};
}

Error has_no_time() {
  return {ErrorKind::unsupported, "the simulator has no clock, and the command runs far slower under it",
          "measure time without --simulate"};
}

Result<const SimulatedEvent*> simulated_event(const Event& event) {
  const Symbol* symbol = find_symbol(EventKind::generic, event.config[0]);
  const std::string name = event.type == PERF_TYPE_HW_CACHE
                               ? cache_event_name(event.config[0])
                               : std::string(symbol != nullptr ? symbol->name : "");
  const auto* found = std::ranges::find(kSimulatedEvents, name, &SimulatedEvent::name);
  if (event.kind != EventKind::generic || found == kSimulatedEvents.end()) return fail(not_simulated());
  if (event.modifiers.exclude_user || event.modifiers.exclude_host)
    return fail(ErrorKind::unsupported, "the simulator sees only the command's user mode",
                "drop the modifier");
  if (!event.options.empty() && own_inheritance(event) == false)
    return fail(ErrorKind::unsupported, "the simulator always includes children", "drop the term");
  return found;
}

/// Whether the metric's value changes with duration_time, however deep in its formula that stands.
bool depends_on_time(const Resolved& resolved, const Output::Metric& metric) {
  const auto read = [](std::size_t, std::uint32_t item) {
    return metrics::Input{.count = 1e6 / (item + 1), .status = Status::exact, .coverage = 1};
  };
  const metrics::MetricSet& set = resolved.metric_sets[metric.set].set;
  return set.evaluate(metric.index, read, 1e-9).value != set.evaluate(metric.index, read, 1e9).value;
}

/// Valgrind expands `%` in the names of its files.
std::string without_expansion(std::string_view path) {
  std::string escaped;
  for (const char c : path) escaped.append(c == '%' ? 2 : 1, c);
  return escaped;
}

bool is_alive(int pid) { return kill(pid, 0) == 0 || errno == EPERM; }

}  // namespace

Result<Resolved> resolve_simulated(const Platform& platform, const Query& query) {
  if (query.target || query.inherit != Inherit::everything || query.aggregation != Aggregation::all) {
    return fail(ErrorKind::usage, "--simulate counts only a command that it starts, with all its children",
                "drop -p, -t, -a, -C, -G and -i");
  }
  if (query.topdown_level != 0)
    return fail(ErrorKind::usage, "the simulator has no pipeline, and so no top-down tree", "drop --topdown");
  if (!platform.model()) return fail(platform.model().error());
  const Machine machine(
      MachineFacts{.cpu = {.id = "Cachegrind"},
                   .pmus = {{.name = "cpu", .family = "cpu", .kind = PmuKind::core, .type = PERF_TYPE_RAW}}});
  Query modelled = query;
  if (query.events.empty() && query.metrics.empty()) {
    modelled.events = {"instructions,branches,branch-misses,cache-references,cache-misses"};
    modelled.dialect = "perf";
  }
  Resolved resolved =
      PMUKIT_TRY(resolve(PMUKIT_TRY(Platform::make(machine, platform.model()->catalogs())), modelled));
  // No event takes turns with another, whatever their groups.
  for (plan::BundlePlan& bundle : resolved.plan.bundles) bundle.split.clear();

  for (Output& output : resolved.outputs) {
    if (output.failure && output.metric) {
      output.failure = not_simulated();
    } else if (output.failure) {
      // A misspelt name is better explained by the real machine's tables.
      const Result<Events> real = encode(platform, output.subject.name);
      output.failure =
          !real && real.error().kind == ErrorKind::unknown_event ? real.error() : not_simulated();
    } else if (output.subject.is_clock ||
               std::ranges::any_of(output.inputs,
                                   [](const Input& input) { return input.tool.has_value(); }) ||
               (output.metric && depends_on_time(resolved, *output.metric))) {
      output.failure = has_no_time();
    }
  }
  return resolved;
}

Result<std::unique_ptr<Simulation>> Simulation::open(const Resolved& resolved, bool phased) {
  auto simulation = std::make_unique<Simulation>(phased);
  const std::optional<std::string> valgrind = launch::find_program("valgrind");
  if (!valgrind)
    return fail(ErrorKind::unsupported, "--simulate needs Valgrind, which is not on PATH",
                "install the package valgrind");
  simulation->valgrind_ = *valgrind;
  PMUKIT_TRY(simulation->make_folder());
  simulation->lay_out(resolved);
  return simulation;
}

/// Valgrind opens its log anew at each exec, and would empty a file. The library's link has a name of one
/// length wherever pmukit is installed, so that loading it always takes the same instructions.
Result<void> Simulation::make_folder() {
  constexpr std::size_t kLongestParent = 400;  // The preloaded library has room for that.
  Result<std::string> library = installed_file(format("libexec/pmukit{}", kPreloadName));
  if (!library) library.error().remedy = "build pmukit where Valgrind's headers are installed";
  const std::string target = PMUKIT_TRY(std::move(library));
  const char* const chosen = secure_getenv("TMPDIR");
  const std::string_view parent = chosen != nullptr ? chosen : "";
  // LD_PRELOAD is cut at spaces and colons, and the command may change its folder.
  const bool fits = parent.starts_with('/') && parent.find_first_of(" :$") == std::string_view::npos &&
                    parent.size() <= kLongestParent;
  std::string folder = format("{}/pmukit-XXXXXX", fits ? parent : "/tmp");
  if (mkdtemp(folder.data()) == nullptr) return fail_errno(errno, "make a folder in", fits ? parent : "/tmp");
  folder_ = std::move(folder);
  const std::string log = folder_ + std::string(kLogName);
  if (mkfifo(log.c_str(), S_IRUSR | S_IWUSR) != 0 ||
      symlink(target.c_str(), (folder_ + std::string(kPreloadName)).c_str()) != 0)
    return fail_errno(errno, "write in", folder_);
  reader_ = Fd(::open(log.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!reader_) return fail_errno(errno, "open", log);
  return {};
}

Simulation::~Simulation() {
  if (folder_.empty()) return;
  for (const std::string_view name : {kLogName, kPreloadName}) unlink((folder_ + std::string(name)).c_str());
  rmdir(folder_.c_str());
}

void Simulation::lay_out(const Resolved& resolved) {
  const TargetIndex target = layout_.targets.next_index();
  layout_.targets.push_back({});
  for (const Member& member : resolved.members) {
    const MemberIndex index = resolved.members.index_of(member);
    Outcome& outcome = layout_.outcomes.emplace_back();
    if (resolved.event_of(index).kind == EventKind::tool) continue;
    outcome.tried = true;
    if (const Result<const SimulatedEvent*> event = simulated_event(resolved.event_of(index))) {
      outcome.opened = 1;
      layout_.counters.push_back({index, target});
      formulas_.push_back((*event)->formula);
      needs_caches_ = needs_caches_ || (*event)->needs_caches;
    } else {
      outcome.failure = event.error();
      layout_.refused.push_back({index, target});
    }
  }
  layout_.readings = layout_.counters.size();
}

std::vector<std::string> Simulation::words_for(std::span<const std::string> command) const {
  // Its own exec will fail, and tell why as it does without a simulation.
  if (!launch::find_program(command[0])) return {command.begin(), command.end()};
  std::vector<std::string> words = {valgrind_};
  words.insert(words.end(), kValgrindOptions.begin(), kValgrindOptions.end());
  words.push_back(format("--cache-sim={}", needs_caches_ ? "yes" : "no"));
  words.push_back(format("--log-file={}{}", without_expansion(folder_), kLogName));
  words.emplace_back("--");
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

launch::Variables Simulation::variables() const {
  const char* const others = std::getenv("LD_PRELOAD");
  launch::Variables variables = {format("LD_PRELOAD={}{}{}{}", others != nullptr ? others : "",
                                        others != nullptr ? ":" : "", folder_, kPreloadName)};
  if (phased_) variables.push_back(launch::simulated_phases_variable());
  return variables;
}

void Simulation::drain() {
  std::array<char, 16384> bytes;  // NOLINT(*-member-init)
  for (long size = 0; (size = ::read(reader_.get(), bytes.data(), bytes.size())) > 0;)
    log_.add({bytes.data(), static_cast<std::size_t>(size)});
}

void Simulation::read(std::span<Reading> totals) {
  drain();
  for (std::size_t i = 0; i < formulas_.size(); ++i) totals[i] = {formulas_[i](log_.totals())};
}

std::vector<int> Simulation::survivors() const {
  std::vector<int> pids = log_.unfinished();
  std::erase_if(pids, std::not_fn(is_alive));
  return pids;
}

std::vector<Gap> Simulation::gaps() const {
  if (!log_.has_started())
    return {{.why = {ErrorKind::system, "Valgrind could not start the command"}, .total = true}};
  std::vector<Gap> gaps;
  if (!std::ranges::all_of(log_.unfinished(), is_alive)) {
    gaps.push_back(
        {{ErrorKind::system, "a process's work is missing, since SIGKILL ended it or Valgrind failed in it",
          "let each process end by itself, or by another signal"}});
  }
  if (log_.missed_a_moment()) {
    gaps.push_back({{ErrorKind::unsupported,
                     "some work is missing, since a process forked or exec'd without the shared C library",
                     "link that program dynamically, or simulate its children one by one"}});
  }
  if (phased_ && !log_.saw_phase()) {
    gaps.push_back({.why = {ErrorKind::usage, "it started disabled, and the command marked no phase",
                            "call pmukit_phase_begin() from a dynamically linked program"},
                    .total = true});
  }
  return gaps;
}

std::vector<Error> Simulation::complaints() const {
  std::vector<Error> errors;
  for (const std::string& complaint : log_.complaints())
    errors.push_back({ErrorKind::unsupported, format("Valgrind says \"{}\"", complaint)});
  return errors;
}

}  // namespace pmukit::count
