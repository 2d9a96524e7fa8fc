#include "support/probe.hpp"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::test {
namespace {

constexpr uid_t kNobody = 65534;

perf_event_attr user_level(std::uint32_t type, std::uint64_t config) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = type;
  attr.config = config;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  return attr;
}

/// The errno of perf_event_open; 0 if it succeeds.
int try_open(perf_event_attr attr, int pid = 0, int cpu = -1, unsigned long flags = 0) {
  const Fd event(static_cast<int>(syscall(SYS_perf_event_open, &attr, pid, cpu, -1, flags)));
  return event ? 0 : errno;
}

int try_as_nobody(const perf_event_attr& attr) {
  const pid_t child = fork();
  if (child == 0) _exit(geteuid() == 0 && setuid(kNobody) != 0 ? errno : try_open(attr));
  int status = 0;
  return waitpid(child, &status, 0) == child ? WEXITSTATUS(status) : errno;
}

int try_breakpoint() {
  const int word = 0;
  perf_event_attr attr = user_level(PERF_TYPE_BREAKPOINT, 0);
  attr.bp_type = HW_BREAKPOINT_W;
  attr.bp_addr = reinterpret_cast<std::uintptr_t>(&word);
  attr.bp_len = sizeof word;
  return try_open(attr);
}

/// Where it is usually mounted, or else a mount that no other process sees.
Fd open_tracefs() {
  if (exists("/sys/kernel/tracing/events")) return Fd(open("/sys/kernel/tracing", O_PATH | O_CLOEXEC));
  const Fd context(static_cast<int>(syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
  syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0);
  return Fd(static_cast<int>(syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)));
}

int try_tracepoint() {
  const Fd file(openat(open_tracefs().get(), "events/syscalls/sys_enter_write/id", O_RDONLY | O_CLOEXEC));
  const auto id = parse_unsigned(trim(read_text(file.get(), "id").value_or("")));
  if (!id) return EACCES;
  perf_event_attr attr = user_level(PERF_TYPE_TRACEPOINT, *id);
  attr.exclude_kernel = 0;
  return try_open(attr);
}

std::string unless_zero(int code, std::string_view what) {
  return code == 0 ? "" : format("it needs {}: {}", what, std::generic_category().message(code));
}

}  // namespace

std::string obstacle(Need need) {
  perf_event_attr attr = user_level(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
  switch (need) {
    case Need::counting:
      return unless_zero(try_open(attr), "perf events");
    case Need::unprivileged_counting:
      return unless_zero(try_as_nobody(attr), "perf events without privilege");
    case Need::kernel_level:
      attr.exclude_kernel = 0;
      return unless_zero(try_open(attr), "to count at kernel level");
    case Need::breakpoints:
      return unless_zero(try_breakpoint(), "breakpoints");
    case Need::tracepoints:
      return unless_zero(try_tracepoint(), "tracepoints");
    case Need::system_wide:
      return unless_zero(try_open(attr, -1, 0), "to count system-wide");
    case Need::two_cpus:
      return unless_zero(std::max(try_open(attr, -1, 0), try_open(attr, -1, 1)), "to count on CPUs 0 and 1");
    case Need::cgroups: {
      int code = 0;
      for (const char* mount : {"/sys/fs/cgroup/perf_event", "/sys/fs/cgroup/unified", "/sys/fs/cgroup"}) {
        const Fd root(open(mount, O_RDONLY | O_CLOEXEC));
        code = try_open(attr, root.get(), 0, PERF_FLAG_PID_CGROUP);
        if (code == 0) break;
      }
      return unless_zero(code, "to count cgroups");
    }
    case Need::lost_samples:
      attr.read_format = PERF_FORMAT_LOST;
      return unless_zero(try_open(attr), "PERF_FORMAT_LOST");
    case Need::hardware:
      break;
  }
  return unless_zero(try_open(user_level(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS)), "a core PMU");
}

}  // namespace pmukit::test
