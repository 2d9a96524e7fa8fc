// Sampler::open: decides how each event is sampled, has the counting engine open them, and gives them rings.
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/format.hpp"
#include "count/attach.hpp"
#include "events/encode/encode.hpp"
#include "events/machine/images.hpp"
#include "os/kernel/attr.hpp"
#include "profile/record/sampler.hpp"

namespace pmukit::record {
namespace {

/// What any user may lock for each CPU, by default.
constexpr std::size_t kPlainRingBytes = std::size_t{512} << 10;
/// For events that may come a million times a second. Fewer are lost, and the recorder is woken less
/// often, which is half of its cost.
constexpr std::size_t kPlainBurstRingBytes = std::size_t{4} << 20;
/// Copies of stacks would fill 512 KiB in 4 ms. The kernel takes a third of a millisecond to clear a
/// megabyte.
constexpr std::size_t kStackRingBytes = std::size_t{8} << 20;
constexpr std::size_t kBurstRingBytes = std::size_t{32} << 20;
/// The larger rings shrink where there are so many CPUs that they would take more than this.
constexpr std::size_t kAllRingsBytes = std::size_t{256} << 20;

std::size_t page_bytes() { return static_cast<std::size_t>(getpagesize()); }

bool is_tracker_event(const Event& event) {
  return event.type == PERF_TYPE_SOFTWARE && event.config[0] == PERF_COUNT_SW_DUMMY;
}

/// As perf names them: "cpu_core/cycles/" for one core type's, and "cycles:u" without the kernel.
std::string name_in_file(const plan::Plan& plan, const Event& event, bool user_only) {
  std::string name = event.label;
  const bool has_modifiers = name.ends_with('/') || (!modifier_letters(event.modifiers).empty() &&
                                                     name.find_first_of(":/") != std::string::npos);
  if (user_only) name += has_modifiers ? "u" : ":u";
  if (std::ranges::count(plan.events, event.item, &Event::item) == 1) return name;
  return name.find('/') == std::string::npos ? format("{}/{}/", event.pmu->name, name)
                                             : format("{} [{}]", name, event.pmu->name);
}

bool leader_samples(const plan::Plan& plan, const plan::Group& group) {
  return group.members[0].event < plan.requested && plan.events[group.members[0].event].modifiers.sample_read;
}

/// One for each of the plan's events.
Result<std::vector<kernel::Attr>> attrs_for(const plan::Plan& plan, const Settings& settings,
                                            std::size_t ring_bytes) {
  std::vector<kernel::Attr> attrs;
  for (const Event& event : plan.events) {
    kernel::Attr& attr = attrs.emplace_back(kernel::attr_of(event));
    if (is_tracker_event(event)) {
      set_tracking(attr, settings, ring_bytes);
    } else if (const Result<void> set = set_sampling(attr, event, settings, ring_bytes); !set) {
      return fail_at(event.label, set.error());
    }
    // What the driver demands besides, such as a leader for load latency, takes no samples.
    if (attrs.size() > plan.requested) attr.sample_period = attr.freq = 0;
  }
  for (const plan::Group& group : plan.groups) {
    if (!leader_samples(plan, group)) continue;
    for (const plan::Member& member : group.members) {
      kernel::Attr& attr = attrs[member.event];
      attr.inherit = 0;
      attr.read_format |= PERF_FORMAT_GROUP;
      attr.sample_type |= PERF_SAMPLE_READ;
      if (&member != group.members.data()) attr.sample_period = attr.freq = 0;
    }
  }
  return attrs;
}

std::size_t default_ring_bytes(std::span<const kernel::Attr> attrs, const Settings& settings) {
  if (settings.ring_pages) return *settings.ring_pages * page_bytes();
  std::size_t bytes = kPlainRingBytes;
  for (const kernel::Attr& attr : attrs) {
    if (may_burst(attr)) bytes = std::max(bytes, kPlainBurstRingBytes);
    if (attr.sample_stack_user != 0)
      bytes = std::max(bytes, may_burst(attr) ? kBurstRingBytes : kStackRingBytes);
  }
  if (bytes == kPlainRingBytes) return bytes;
  const auto cpus = static_cast<std::size_t>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
  return std::clamp(std::bit_floor(kAllRingsBytes / cpus), kPlainRingBytes, bytes);
}

bool is_unavailable(const Error& error) {
  return error.kind == ErrorKind::no_pmu || error.kind == ErrorKind::unsupported;
}

}  // namespace

Result<Sampler> Sampler::open(kernel::Kernel& kernel, const Platform& platform, const Query& query,
                              const Settings& settings, int command) {
  if (!query.events.empty()) return open_named(kernel, platform, query, settings, command);
  const auto open_default = [&](const char* spec) {
    Query named = query;
    named.events = {spec};
    named.dialect = "perf";
    return open_named(kernel, platform, named, settings, command);
  };
  if (settings.wall_clock) return open_default("cpu-clock");
  // A precise sample has the registers of one moment and the stack of a later one, which can't be unwound.
  const bool copies_stacks = settings.call_graph.method == CallGraph::Method::unwind ||
                             settings.call_graph.method == CallGraph::Method::stack_copies;
  Result<Sampler> sampler = open_default(copies_stacks ? "cycles" : "cycles/name=cycles/P");
  if (!sampler && !copies_stacks && sampler.error().kind != ErrorKind::no_pmu)
    sampler = open_default("cycles");
  const bool needs_pmu =
      settings.branches != 0 || settings.call_graph.method == CallGraph::Method::last_branches;
  if (sampler || needs_pmu || !is_unavailable(sampler.error())) return sampler;
  Sampler clock = PMUKIT_TRY(open_default("cpu-clock"));
  clock.notes_.insert(
      clock.notes_.begin(),
      {ErrorKind::no_pmu, "sampling cpu-clock, as cycles can't be sampled: " + sampler.error().cause});
  return clock;
}

Result<Sampler> Sampler::open_named(kernel::Kernel& kernel, const Platform& platform, const Query& query,
                                    const Settings& settings, int command) {
  std::optional<std::size_t> ring_bytes;
  while (true) {
    Sampler sampler;
    sampler.settings_ = settings;
    PMUKIT_TRY(sampler.open_events(kernel, platform, query, command, ring_bytes));
    const std::size_t mapped = PMUKIT_TRY(sampler.map_rings(*ring_bytes));
    // How much a sample copies, and when a ring wakes the recorder, depend on the size that could be locked.
    if (std::exchange(ring_bytes, mapped) != mapped) continue;
    PMUKIT_TRY(sampler.assign_filters(platform, query));
    for (const Source& source : sampler.sources_) PMUKIT_TRY(sampler.connect(source, true));
    if (sampler.cgroup_watch_) sampler.watched_.push_back(sampler.cgroup_watch_->watched());
    return sampler;
  }
}

Result<void> Sampler::open_events(kernel::Kernel& kernel, const Platform& platform, const Query& query,
                                  int command, std::optional<std::size_t>& ring_bytes) {
  is_of_command_ = !query.target;
  takes_whole_processes_ = !query.target || query.target->threads.empty();
  Target target = query.target.value_or(Target{.threads = {command}, .inherit = query.inherit});
  if (settings_.per_thread) target.inherit = Inherit::nothing;
  settings_.inherit = target.follows_tasks() && target.inherit != Inherit::nothing;
  settings_.start_on_exec = settings_.start_on_exec && is_of_command_;
  const std::uint64_t most = images::most_samples_a_second().value_or(UINT64_MAX);
  settings_.default_frequency = std::min(settings_.default_frequency, most);
  if (settings_.frequency > most) {
    notes_.push_back(
        {ErrorKind::limit, format("sampling at {} Hz, which is kernel.perf_event_max_sample_rate", most)});
    settings_.frequency = most;
  }

  // The planner would also pack unrelated events, which gains a sampler nothing.
  const plan::Options planning{.largest_group = 1, .data_source = settings_.data_addresses};
  count::Resolved resolved = PMUKIT_TRY(count::resolve(platform, query, planning, count::Purpose::sampling));
  for (const count::Output& output : resolved.outputs) {
    if (output.failure) return fail_at(output.subject.name, *output.failure);
  }
  Events events = resolved.requested_events();
  if (std::ranges::any_of(events, is_tracker_event))
    return fail(ErrorKind::usage, "it takes no samples, and is always recorded", "drop it", "dummy");
  const std::vector<kernel::Attr> attrs = PMUKIT_TRY(attrs_for(resolved.plan, settings_, kStackRingBytes));
  if (!ring_bytes) ring_bytes = default_ring_bytes(attrs, settings_);
  // Beside a copy of the stack it would gain nothing.
  settings_.implies_fields = attrs.size() == 1 && !settings_.per_thread && !settings_.wall_clock &&
                             (attrs[0].sample_type & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_READ)) == 0;

  count::Resolved tracking = PMUKIT_TRY(count::resolve(platform, {.events = {"dummy:u"}, .dialect = "perf"},
                                                       planning, count::Purpose::sampling));
  if (target.follows_tasks()) {
    // In one opening, so that a new thread inherits both or neither.
    const std::uint32_t item = std::ranges::max(events, {}, &Event::item).item + 1;
    events.emplace_back(tracking.plan.events.front()).item = item;
    PMUKIT_TRY(resolved.make_plan(std::move(events), resolved.planning));
    PMUKIT_TRY(open_part(kernel, std::move(resolved), target, *ring_bytes));
  } else {
    PMUKIT_TRY(open_part(kernel, std::move(resolved), target, *ring_bytes));
    // On every CPU, since a task may map its code on one and run it on another.
    PMUKIT_TRY(open_part(kernel, std::move(tracking), {}, *ring_bytes));
  }
  for (const Part& part : parts_) list_part(part);
  cgroups_ = target.cgroups;
  if (!cgroups_.empty()) cgroup_watch_.emplace(platform.machine(), cgroups_);
  lost_when_closed_.resize(events_.size());
  return {};
}

Result<void> Sampler::open_part(kernel::Kernel& kernel, count::Resolved resolved, const Target& target,
                                std::size_t ring_bytes) {
  Part& part = parts_.emplace_back(Part{std::make_unique<count::Resolved>(std::move(resolved))});
  const plan::Plan& plan = part.resolved->plan;
  const std::vector<kernel::Attr> attrs = PMUKIT_TRY(attrs_for(plan, settings_, ring_bytes));
  const count::OpenOptions options{.held_command = is_of_command_,
                                   .start_on_exec = settings_.start_on_exec,
                                   .for_sampling = true,
                                   .on_each_cpu = !settings_.per_thread,
                                   .adjust = [&](count::MemberIndex member, kernel::Attr& attr) {
                                     attr = attrs[part.resolved->members[member].event];
                                   }};
  part.backend = PMUKIT_TRY(count::PerfBackend::open(kernel, *part.resolved, target, options));

  const count::Layout& layout = part.backend->layout();
  for (const count::Outcome& outcome : layout.outcomes) {
    if (outcome.failure)
      return fail_at(part.resolved->event_of(layout.outcomes.index_of(outcome)).label, *outcome.failure);
  }
  for (const Error& note : layout.notes) {
    std::vector<Error>& list = note.remedy == count::children_left_out({0}).remedy ? gaps_ : notes_;
    if (std::ranges::count(list, note.cause, &Error::cause) == 0) list.push_back(note);
  }
  if (layout.gap) gaps_.push_back(*layout.gap);
  if (plan.turns > 1) {
    gaps_.push_back({ErrorKind::conflict,
                     "the events don't fit on the counters together, so each is sampled part of the time",
                     "`pmukit plan` shows why"});
  }
  for (const plan::Group& group : plan.groups) {
    const std::string& leader = plan.events[group.members[0].event].label;
    if (group.impossible) gaps_.push_back({ErrorKind::conflict, group.reason, {}, leader});
    if (!leader_samples(plan, group)) continue;
    if (layout.splits != 0)
      return fail(ErrorKind::conflict, "the kernel refused its group whole", "name fewer events", leader);
    if (!settings_.inherit) continue;
    gap_at_fork_ = {ErrorKind::unsupported, "a group with :S doesn't follow new threads and processes",
                    "use -a, or attach with -p once they exist"};
  }
  for (const count::Output& output : part.resolved->outputs) {
    if (output.inputs.size() != 1 || output.inputs[0].members.size() != 1 || output.inputs[0].names_core_type)
      continue;
    const count::MemberIndex member = output.inputs[0].members[0];
    if (part.resolved->members[member].core_type == 0 || part.resolved->core_types.size() < 2) continue;
    gaps_.push_back({ErrorKind::unsupported,
                     format("only {} has this event, so work on the other cores has no samples",
                            part.resolved->event_of(member).pmu->name),
                     "keep the program to those CPUs with taskset", output.inputs[0].label});
  }
  return {};
}

void Sampler::list_part(const Part& part) {
  const count::Resolved& resolved = *part.resolved;
  const count::Layout& layout = part.backend->layout();
  std::vector<std::size_t> listed_as(resolved.plan.events.size());
  for (const bool trackers : {false, true}) {
    for (std::size_t i = 0; i < resolved.plan.events.size(); ++i) {
      const Event& event = resolved.plan.events[i];
      const count::Outcome& outcome = layout.outcomes[resolved.member_at(resolved.plan.places[i])];
      // A core type has no counters if none of its CPUs was chosen.
      if (is_tracker_event(event) != trackers || outcome.opened == 0) continue;
      listed_as[i] = events_.size();
      events_.push_back(
          {.attr = outcome.attr, .name = name_in_file(resolved.plan, event, outcome.user_only)});
      events_.back().attr.size = sizeof(perf_event_attr);
      events_.back().attr.sample_type |= kImpliedFields;
      items_.push_back(event.item);
      if (event.kind == EventKind::tracepoint) tracepoints_.push_back(event.name);
    }
  }
  for (const count::CounterGroup& group : layout.groups) {
    const count::CounterTarget& target = layout.targets[group.target];
    if (target.thread >= 0) threads_.push_back(target.thread);
    for (std::uint32_t i = group.first; i < group.first + group.size; ++i) {
      sources_.push_back({&part.backend->handles()[i],
                          listed_as[resolved.members[layout.counters[i].member].event], target,
                          i == group.first});
    }
  }
  std::ranges::sort(threads_);
  threads_.erase(std::unique(threads_.begin(), threads_.end()), threads_.end());
}

Result<void> Sampler::assign_filters(const Platform& platform, const Query& query) {
  Events events;
  for (std::size_t list = 0; list < settings_.filters.size(); ++list) {
    const std::size_t first = events.size();
    PMUKIT_TRY(
        encode_into(events, platform, query.events.at(list), PMUKIT_TRY(parse_dialect(query.dialect))));
    if (settings_.filters[list].empty()) continue;
    for (const Event& event : std::span(events).subspan(first)) {
      if (event.kind != EventKind::tracepoint) {
        return fail(ErrorKind::usage, "only a tracepoint has fields to filter by",
                    "put --filter after an -e of tracepoints alone", event.label);
      }
      const auto listed = std::ranges::find(items_, event.item) - items_.begin();
      filters_[static_cast<std::size_t>(listed)] = settings_.filters[list];
    }
  }
  return {};
}

int Sampler::ring_key(const Source& source) const {
  return settings_.per_thread ? source.target.thread : source.target.cpu;
}

Result<std::size_t> Sampler::map_rings(std::size_t ring_bytes) {
  std::map<int, std::vector<const kernel::Handle*>> by_ring;
  for (const Source& source : sources_) {
    if (is_tracker(source)) by_ring[ring_key(source)].push_back(source.handle);
  }
  const auto try_size = [&](std::size_t bytes) {
    rings_.clear();
    for (const auto& [key, handles] : by_ring) {
      kernel::OrErrno<kernel::Ring> ring = kernel::Ring::map(*handles.front(), bytes / page_bytes());
      if (!ring) return ring.error();
      rings_.push_back(std::move(*ring));
    }
    return 0;
  };
  std::size_t least = page_bytes();
  for (const perfdata::EventType& event : events_)
    least = std::max(least, std::size_t{event.attr.sample_stack_user} * 2);
  if (ring_bytes < least)
    return fail(ErrorKind::usage, "the buffer has no room for two copies of a stack", "give a larger -m");
  int code = try_size(ring_bytes);
  const auto is_too_large = [&] { return code == EPERM || code == ENOMEM; };
  while (is_too_large() && !settings_.ring_pages && ring_bytes / 2 >= least) code = try_size(ring_bytes /= 2);
  if (is_too_large()) {
    return fail(ErrorKind::limit,
                format("a buffer of {} KiB for each CPU can't be locked in memory", ring_bytes >> 10),
                "give a smaller -m, or raise `ulimit -l` or kernel.perf_event_mlock_kb");
  }
  if (code != 0) return fail_errno(code, "map a buffer for samples", {});

  for (const auto& [key, handles] : by_ring) {
    ring_owners_[key] = handles.front()->fd();
    std::vector<int>& descriptors = trackers_.emplace_back();
    for (const kernel::Handle* handle : handles) descriptors.push_back(handle->fd());
    watched_.push_back({.fd = descriptors.back(), .events = POLLIN});
  }
  return ring_bytes;
}

Result<void> Sampler::connect(const Source& source, bool is_listed) {
  perfdata::EventType& event = events_[source.event];
  const kernel::Handle& handle = *source.handle;
  std::uint64_t id = 0;
  if (const int status = handle.ioctl(PERF_EVENT_IOC_ID, reinterpret_cast<unsigned long>(&id)); status != 0)
    return fail_errno(-status, "get its id", event.name);
  if (is_listed) event.ids.push_back(id);
  by_id_[id] = {source.event, event.ids.back()};

  if (const auto filter = filters_.find(source.event); filter != filters_.end()) {
    if (handle.ioctl(PERF_EVENT_IOC_SET_FILTER, reinterpret_cast<unsigned long>(filter->second.c_str())) !=
        0) {
      return fail(ErrorKind::usage, format("the kernel refused the filter '{}'", filter->second),
                  "compare the fields of its format in tracefs, as in 'fd == 1 && count > 4096'", event.name);
    }
  }
  const auto owner = ring_owners_.find(ring_key(source));
  if (owner == ring_owners_.end()) return fail_errno(ENODEV, "find a buffer for its CPU", event.name);
  if (owner->second == handle.fd()) return {};
  const int status = handle.ioctl(PERF_EVENT_IOC_SET_OUTPUT, static_cast<unsigned>(owner->second));
  if (status != 0) return fail_errno(-status, "share its CPU's buffer", event.name);
  return {};
}

}  // namespace pmukit::record
