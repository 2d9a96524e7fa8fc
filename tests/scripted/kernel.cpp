#include "scripted/kernel.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <stdexcept>

namespace pmukit::test {
namespace {

bool needs_counter(const kernel::Attr& attr) {
  return attr.type != PERF_TYPE_SOFTWARE && attr.type != PERF_TYPE_TRACEPOINT &&
         attr.type != PERF_TYPE_BREAKPOINT;
}

/// Generic events go to the core PMU, whose type is in their upper bits on a hybrid CPU.
std::uint64_t pmu_of(const kernel::Attr& attr) {
  if (attr.type != PERF_TYPE_HARDWARE && attr.type != PERF_TYPE_HW_CACHE) return attr.type;
  return attr.config >> 32 != 0 ? attr.config >> 32 : std::uint64_t{PERF_TYPE_RAW};
}

bool same_target(const kernel::Target& a, const kernel::Target& b) {
  return a.thread == b.thread && a.cpu == b.cpu && a.cgroup == b.cgroup;
}

std::uint64_t rounded(double value) { return static_cast<std::uint64_t>(std::llround(value)); }

}  // namespace

std::vector<ScriptedEvent*> ScriptedKernel::group_of(std::size_t leader) {
  std::vector<ScriptedEvent*> group;
  for (const auto& entry : by_fd_) {
    if (events[entry.second].leader == leader) group.push_back(&events[entry.second]);
  }
  std::sort(group.begin(), group.end(), [](auto* a, auto* b) { return a->id < b->id; });
  return group;
}

std::size_t ScriptedKernel::counters_of(std::size_t leader) {
  std::size_t needed = 0;
  for (const ScriptedEvent* member : group_of(leader)) needed += needs_counter(member->attr) ? 1U : 0U;
  return needed;
}

double ScriptedKernel::share_of(const ScriptedEvent& leader) {
  const auto competes = [&](const ScriptedEvent& rival) {
    return rival.on && pmu_of(rival.attr) == pmu_of(leader.attr) && same_target(rival.target, leader.target);
  };
  std::size_t free = counters - taken;
  for (const auto& entry : by_fd_) {
    const ScriptedEvent& rival = events[entry.second];
    if (rival.id == leader.id || rival.attr.pinned == 0 || !competes(rival)) continue;
    free -= std::min(free, counters_of(rival.id));
  }
  const std::size_t own = counters_of(leader.id);
  if (own == 0 || own > free) return own == 0 ? 1 : 0;
  if (leader.attr.pinned != 0) return 1;
  std::size_t groups = 0;
  std::size_t wanted = 0;
  for (const auto& entry : by_fd_) {
    const ScriptedEvent& rival = events[entry.second];
    if (rival.attr.pinned != 0 || !competes(rival)) continue;
    const std::size_t needed = counters_of(rival.id);
    if (needed == 0 || needed > free) continue;
    ++groups;
    wanted += needed;
  }
  return wanted <= free ? 1 : 1 / static_cast<double>(groups);
}

void ScriptedKernel::run(std::uint64_t nanoseconds) {
  now_ += nanoseconds;
  for (const auto& entry : by_fd_) {
    const ScriptedEvent& leader = events[entry.second];
    if (!leader.on || leader.leader != leader.id) continue;
    const double running = static_cast<double>(nanoseconds) * share_of(leader);
    for (ScriptedEvent* member : group_of(leader.id)) {
      if (!member->on) continue;
      member->enabled += nanoseconds;
      member->running += rounded(running);
      member->value += rounded(running * (rate ? rate(*member) : 1));
    }
  }
}

void ScriptedKernel::exec() {
  for (ScriptedEvent& event : events) event.on = event.on || event.attr.enable_on_exec != 0;
}

ScriptedEvent& ScriptedKernel::find(std::uint64_t config) {
  const auto found = std::find_if(events.rbegin(), events.rend(), [&](const ScriptedEvent& event) {
    return event.open && event.attr.config == config;
  });
  if (found != events.rend()) return *found;
  throw std::runtime_error("no such event is open");
}

int ScriptedKernel::open(const kernel::Attr& attr, const kernel::Target& target, int leader) {
  ScriptedEvent event{.attr = attr, .target = target, .id = events.size(), .on = attr.disabled == 0};
  event.leader = leader < 0 ? event.id : by_fd_.at(leader);
  if (const int code = refuse ? refuse(event) : 0; code != 0) return -code;
  if (leader >= 0 && (attr.pinned != 0 || attr.exclusive != 0)) return -EINVAL;
  if (needs_counter(attr) && counters_of(event.leader) >= counters) return -EINVAL;
  // A real descriptor, so that it can be polled and mapped.
  const int fd = event.fd = memfd_create("scripted-event", MFD_CLOEXEC);
  if (fd < 0) return -errno;
  by_fd_[fd] = event.id;
  events.push_back(std::move(event));
  return fd;
}

long ScriptedKernel::read(int fd, std::span<std::uint64_t> words) {
  ++reads;
  ScriptedEvent& event = events[by_fd_.at(fd)];
  if (before_read) before_read(event);
  if (nanoseconds_per_read != 0) run(nanoseconds_per_read);
  if (event.read_result) return *event.read_result;

  const auto has = [&](std::uint64_t bit) { return (event.attr.read_format & bit) != 0; };
  const bool grouped = has(PERF_FORMAT_GROUP);
  const std::vector<ScriptedEvent*> members = grouped ? group_of(event.leader) : std::vector{&event};
  std::vector<std::uint64_t> out = {grouped ? members.size() : event.value};
  if (has(PERF_FORMAT_TOTAL_TIME_ENABLED)) out.push_back(members[0]->enabled);
  if (has(PERF_FORMAT_TOTAL_TIME_RUNNING)) out.push_back(members[0]->running);
  for (const ScriptedEvent* member : members) {
    if (grouped) out.push_back(member->value);
    if (has(PERF_FORMAT_ID)) out.push_back(member->id);
    if (has(PERF_FORMAT_LOST)) out.push_back(0);
  }
  if (out.size() > words.size()) return -ENOSPC;
  std::copy(out.begin(), out.end(), words.begin());
  return static_cast<long>(out.size() * sizeof(std::uint64_t));
}

int ScriptedKernel::ioctl(int fd, unsigned long request, unsigned long argument) {
  ScriptedEvent& event = events[by_fd_.at(fd)];
  if (request == PERF_EVENT_IOC_ID) *reinterpret_cast<std::uint64_t*>(argument) = event.id;
  for (ScriptedEvent* member :
       argument == PERF_IOC_FLAG_GROUP ? group_of(event.leader) : std::vector{&event}) {
    if (request == PERF_EVENT_IOC_ENABLE) member->on = true;
    if (request == PERF_EVENT_IOC_DISABLE) member->on = false;
    if (request == PERF_EVENT_IOC_RESET) member->value = 0;
  }
  return 0;
}

kernel::OrErrno<Mapping> ScriptedKernel::map(int fd, std::size_t bytes, bool writable) {
  ScriptedEvent& event = events[by_fd_.at(fd)];
  if (ftruncate(fd, static_cast<off_t>(bytes)) != 0) return tl::unexpected(errno);
  event.pages = kernel::live().map(fd, bytes, true).value();
  event.user_page().data_offset = static_cast<std::uint64_t>(getpagesize());
  event.user_page().data_size = bytes - event.user_page().data_offset;
  if (after_map) after_map(event);
  return kernel::live().map(fd, bytes, writable);
}

void ScriptedKernel::close(int fd) {
  events[by_fd_.at(fd)].open = false;
  by_fd_.erase(fd);
  ::close(fd);
}

}  // namespace pmukit::test
