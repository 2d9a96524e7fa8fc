// Sampler::open: from events to descriptors and rings.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/format.hpp"
#include "count/perf_backend.hpp"
#include "count/placement.hpp"
#include "events/machine/tasks.hpp"
#include "os/diagnose/diagnose.hpp"
#include "profile/record/sampler.hpp"

namespace pmukit::sample {
namespace {

/// What any user may lock for each CPU, by default.
constexpr std::size_t kRingBytes = std::size_t{512} << 10;
/// Copies of stacks would fill that in 15 ms.
constexpr std::size_t kStackCopyRingBytes = std::size_t{4} << 20;

std::string with_user_modifier(const Event& event) {
  const bool has_modifiers = event.label.ends_with('/') || !modifier_letters(event.modifiers).empty();
  return event.label + (has_modifiers ? "u" : ":u");
}

}  // namespace

class SamplerOpener {
 public:
  SamplerOpener(kernel::Kernel& kernel, const Platform& platform, const Target& scope, Settings settings)
      : kernel_(kernel), platform_(platform), scope_(scope), settings_(settings) {
    settings_.inherit = settings.inherit && scope.follows_tasks();
  }

  Result<Sampler> open(Events events) && {
    for (const Event& event : events) {
      if (const auto error = diagnose::obstacle(platform_, event)) return fail(*error);
    }
    plan_ = PMUKIT_TRY(
        plan::make_plan(platform_, std::move(events), {}, {.system_wide = !scope_.follows_tasks()}));
    if (plan_.turns > 1) {
      note({ErrorKind::conflict,
            "the events don't fit on the counters together, so each is sampled part of the time",
            "`pmukit plan` shows why"});
    }
    PMUKIT_TRY(describe_events());
    threads_ = scope_.follows_tasks() ? PMUKIT_TRY(count::threads_in(scope_)) : std::vector{-1};
    // An event that tasks inherit can have a ring only if it is bound to a CPU.
    for (const std::string& name : scope_.cgroups)
      cgroups_.push_back(PMUKIT_TRY(tasks::open_cgroup(platform_.machine(), name)));
    const CpuList online = PMUKIT_TRY(Result<CpuList>(platform_.machine().online()));
    PMUKIT_TRY(count::check_descriptors(threads_.size() * online.size() * attrs_.size()));
    PMUKIT_TRY(open_trackers(online));
    PMUKIT_TRY(map_rings());
    for (std::size_t group = 0; group < plan_.groups.size(); ++group) PMUKIT_TRY(open_group(group));
    for (std::size_t i = 0; i < attrs_.size(); ++i) {
      perfdata::EventType& type = sampler_.events_[i];
      type.attr = static_cast<const perf_event_attr&>(attrs_[i]);
      type.attr.size = sizeof type.attr;
    }
    return std::move(sampler_);
  }

 private:
  void note(Error error) {
    if (std::ranges::count(sampler_.notes_, error.cause, &Error::cause) == 0)
      sampler_.notes_.push_back(std::move(error));
  }

  /// The planner also packs unrelated events, which gains a sampler nothing.
  [[nodiscard]] bool stays_together(const plan::Group& group) const {
    return group.written || std::ranges::any_of(group.members, [&](const plan::Member& member) {
             return member.event >= plan_.requested;
           });
  }

  [[nodiscard]] std::uint32_t largest_stack_copy() const {
    return std::ranges::max(attrs_, {}, &kernel::Attr::sample_stack_user).sample_stack_user;
  }

  Result<void> describe_events() {
    for (const Event& event : plan_.events) {
      const Result<kernel::Attr> attr = sampling_attr(event, settings_);
      if (!attr) return fail_at(event.label, attr.error());
      attrs_.push_back(*attr);
      if (attrs_.size() > plan_.requested) attrs_.back().sample_period = attrs_.back().freq = 0;
      const bool shared = std::ranges::count(plan_.events, event.item, &Event::item) > 1;
      sampler_.events_.push_back(
          {.name = shared ? format("{} [{}]", event.label, event.pmu->name) : event.label});
      if (const std::string_view doubt = event.row ? event.row->attribute("Unverified") : "";
          !doubt.empty()) {
        note({ErrorKind::unsupported, format("it may count something else: {}", doubt), {}, event.label});
      }
      if (event.kind == EventKind::tracepoint) sampler_.tracepoints_.push_back(event.name);
    }
    for (const plan::Group& group : plan_.groups) {
      if (group.miscounts)
        return fail(ErrorKind::unsupported, group.reason, {}, plan_.events[group.members[0].event].label);
      if (group.impossible)
        note({ErrorKind::conflict, group.reason, {}, plan_.events[group.members[0].event].label});
      if (stays_together(group)) describe_group(group);
    }
    attrs_.push_back(tracking_attr(settings_));
    // perf reads the tables that it unwinds by through the mappings that hold them, which aren't code.
    attrs_.back().mmap_data = largest_stack_copy() != 0;
    sampler_.events_.push_back({.name = "dummy:u"});
    return {};
  }

  void describe_group(const plan::Group& group) {
    const std::uint32_t leader = group.members[0].event;
    const bool leader_samples = plan_.events[leader].modifiers.sample_read && leader < plan_.requested;
    if (leader_samples && attrs_[leader].inherit != 0) {
      note({ErrorKind::unsupported, "a group with :S doesn't follow new threads and processes",
            "use -a, or attach with -p once they exist"});
    }
    for (const plan::Member& member : group.members) {
      kernel::Attr& attr = attrs_[member.event];
      if (member.event != leader) attr.disabled = attr.enable_on_exec = 0;
      if (!leader_samples) continue;
      attr.inherit = 0;
      attr.read_format |= PERF_FORMAT_GROUP;
      attr.sample_type |= PERF_SAMPLE_READ;
      if (member.event != leader) attr.sample_period = attr.freq = 0;
    }
  }

  /// False if the thread has ended meanwhile.
  Result<bool> open_one(const Event& event, std::size_t index, const kernel::Target& target,
                        std::optional<std::size_t> leader) {
    auto opened = kernel::open_degrading(kernel_, event, attrs_[index], target,
                                         leader ? &sampler_.sources_[*leader].handle : nullptr);
    if (!opened && opened.error() == ESRCH) return false;
    // ENOENT may mean the cgroup rather than the event. The tracker opens in any cgroup that perf events
    // know.
    if (!opened && opened.error() == ENOENT && target.cgroup >= 0 &&
        !kernel::Handle::open(kernel_, attrs_.back(), target)) {
      opened = tl::unexpected(EBADF);
    }
    if (!opened && opened.error() == EOVERFLOW) {
      return fail(ErrorKind::limit, "the depth of stack is over kernel.perf_event_max_stack", "ask for less",
                  event.label);
    }
    if (!opened) return fail(diagnose::explain(platform_, event, {opened.error(), attrs_[index], target}));
    perfdata::EventType& type = sampler_.events_[index];
    if (opened->user_only) {
      note(diagnose::user_only(platform_));
      type.name = with_user_modifier(event) + type.name.substr(event.label.size());
    }
    for (const std::string_view loss : opened->given_up) note({ErrorKind::unsupported, std::string(loss)});
    const int status =
        opened->handle.ioctl(PERF_EVENT_IOC_ID, reinterpret_cast<unsigned long>(&type.ids.emplace_back()));
    if (status != 0) return fail_errno(-status, "get its id", event.label);
    sampler_.sources_.push_back({std::move(opened->handle), index, !leader});
    return true;
  }

  /// On every CPU, since a task may map its code on one and run it on another.
  Result<void> open_trackers(const CpuList& online) {
    Event tracker{.pmu = &platform_.builtin(BuiltinPmu::software),
                  .kind = EventKind::software,
                  .type = PERF_TYPE_SOFTWARE};
    tracker.config[0] = PERF_COUNT_SW_DUMMY;
    for (const int cpu : online) {
      ring_of_cpu_[cpu] = sampler_.trackers_.size();
      std::vector<int>& descriptors = sampler_.trackers_.emplace_back();
      for (const int thread : threads_) {
        if (!PMUKIT_TRY(open_one(tracker, attrs_.size() - 1, {thread, cpu}, {}))) continue;
        (descriptors.empty() ? owners_ : sharers_).emplace_back(sampler_.sources_.size() - 1, cpu);
        descriptors.push_back(sampler_.sources_.back().handle.fd());
      }
      if (descriptors.empty()) return fail(ErrorKind::bad_input, "the tasks to sample have ended");
      sampler_.watched_.push_back({.fd = descriptors.back(), .events = POLLIN});
    }
    return {};
  }

  /// 0, or the errno of the first that failed.
  int try_rings(std::size_t pages) {
    sampler_.rings_.clear();
    for (const auto& [source, cpu] : owners_) {
      auto mapping = sampler_.sources_[source].handle.map(pages);
      if (!mapping) return mapping.error();
      sampler_.rings_.emplace_back(std::move(*mapping), pages * page_size_);
    }
    return 0;
  }

  Result<void> map_rings() {
    const std::uint32_t copied = largest_stack_copy();
    std::size_t pages =
        settings_.ring_pages.value_or((copied != 0 ? kStackCopyRingBytes : kRingBytes) / page_size_);
    const std::size_t least = std::max<std::size_t>(page_size_, std::size_t{copied} * 2);
    if (pages * page_size_ < least) {
      return fail(ErrorKind::usage, "the buffer has no room for two copies of a stack", "give a larger -m");
    }
    int code = try_rings(pages);
    while ((code == EPERM || code == ENOMEM) && !settings_.ring_pages && pages / 2 * page_size_ >= least) {
      code = try_rings(pages /= 2);
    }
    if (code == EPERM || code == ENOMEM) {
      return fail(
          ErrorKind::limit,
          format("a buffer of {} KiB for each CPU can't be locked in memory", pages * page_size_ >> 10),
          "give a smaller -m, or raise `ulimit -l` or kernel.perf_event_mlock_kb");
    }
    if (code != 0) return fail_errno(code, "map a buffer for samples", {});
    for (const auto& [source, cpu] : sharers_) PMUKIT_TRY(send_to_ring(source, cpu));
    return {};
  }

  Result<void> send_to_ring(std::size_t source, int cpu) {
    const int owner = sampler_.sources_[owners_[ring_of_cpu_[cpu]].first].handle.fd();
    const int status =
        sampler_.sources_[source].handle.ioctl(PERF_EVENT_IOC_SET_OUTPUT, static_cast<unsigned>(owner));
    if (status == 0) return {};
    return fail_errno(-status, format("share the buffer of CPU {}", cpu),
                      sampler_.events_[sampler_.sources_[source].event].name);
  }

  Result<void> open_group(std::size_t index) {
    const plan::Group& group = plan_.groups[index];
    for (const int cpu : PMUKIT_TRY(count::cpus_of({.platform = platform_, .plan = plan_}, group, scope_))) {
      kernel::Target target{.cpu = cpu, .cgroup = cgroups_.empty() ? -1 : cgroups_[0].get()};
      for (const int thread : threads_) {
        target.thread = thread;
        std::optional<std::size_t> leader;
        for (const plan::Member& member : group.members) {
          if (!PMUKIT_TRY(open_one(plan_.events[member.event], member.event, target, leader))) break;
          PMUKIT_TRY(send_to_ring(sampler_.sources_.size() - 1, target.cpu));
          if (!leader && stays_together(group)) leader = sampler_.sources_.size() - 1;
        }
      }
    }
    return {};
  }

  kernel::Kernel& kernel_;
  const Platform& platform_;
  const Target& scope_;
  Settings settings_;
  std::size_t page_size_ = static_cast<std::size_t>(getpagesize());
  plan::Plan plan_;
  std::vector<Fd> cgroups_;
  std::vector<int> threads_;         // Only -1 in a scope of CPUs.
  std::vector<kernel::Attr> attrs_;  // For each of the plan's events, and then the tracker.
  std::map<int, std::size_t> ring_of_cpu_;
  // Trackers, as a source and its CPU: the one that holds each ring, and the rest.
  std::vector<std::pair<std::size_t, int>> owners_;
  std::vector<std::pair<std::size_t, int>> sharers_;
  Sampler sampler_;
};

Result<Sampler> Sampler::open(kernel::Kernel& kernel, const Platform& platform, Events events,
                              const Target& scope, const Settings& settings) {
  return SamplerOpener(kernel, platform, scope, settings).open(std::move(events));
}

}  // namespace pmukit::sample
