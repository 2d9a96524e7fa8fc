#include "os/inspect/inspect.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::inspect {
namespace {

// clang-format off
constexpr long kLockCalls[] = {SYS_futex, SYS_futex_waitv, SYS_flock, SYS_fcntl, SYS_semtimedop,
#ifdef SYS_semop
                               SYS_semop,
#endif
};
constexpr long kSleepCalls[] = {SYS_nanosleep, SYS_clock_nanosleep, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
                                SYS_restart_syscall,
#ifdef SYS_pause
                                SYS_pause,
#endif
};
constexpr long kIoCalls[] = {SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_write, SYS_writev,
                             SYS_pwrite64, SYS_pwritev, SYS_pwritev2, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg,
                             SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_accept, SYS_accept4, SYS_connect,
                             SYS_sendfile, SYS_splice, SYS_openat, SYS_io_getevents, SYS_io_pgetevents,
                             SYS_io_uring_enter, SYS_epoll_pwait, SYS_epoll_pwait2,
#ifdef SYS_epoll_wait
                             SYS_epoll_wait,
#endif
};
// clang-format on

#ifdef SYS_poll
constexpr long kPoll = SYS_poll;
constexpr long kSelect = SYS_select;
constexpr long kVfork = SYS_vfork;
#else
constexpr long kPoll = SYS_ppoll;
constexpr long kSelect = SYS_pselect6;
constexpr long kVfork = SYS_clone;
#endif

/// These wait uninterruptibly for something other than a device.
constexpr long kKernelLockCalls[] = {SYS_mmap, SYS_munmap, SYS_mprotect, SYS_mremap, SYS_madvise, SYS_brk};
constexpr long kForkCalls[] = {SYS_clone, SYS_clone3, kVfork};

/// How the names of the kernel's functions start that tell a wait's cause, whatever call led there: a write
/// may wait for a file's lock, and an `mlock` for the disk.
constexpr std::string_view kLockFunctions[] = {"futex_",       "__futex_",  "rwsem_",
                                               "__mutex_lock", "rt_mutex_", "percpu_rwsem_"};
constexpr std::string_view kIoFunctions[] = {"folio_wait_", "wait_on_page_", "submit_bio_wait",
                                             "balance_dirty_pages"};

/// One read of one of a thread's small files.
std::string read_task_file(int thread, std::string_view name) {
  const Fd file(open(format("/proc/{0}/task/{0}/{1}", thread, name).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> bytes;  // NOLINT(*-member-init)
  const ssize_t size = file ? read(file.get(), bytes.data(), bytes.size()) : 0;
  return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace

std::string read_memory(int thread, std::uint64_t address, std::size_t size) {
  std::string bytes(size, '\0');
  const iovec here{bytes.data(), size};
  const iovec there{reinterpret_cast<void*>(address), size};
  bytes.resize(
      static_cast<std::size_t>(std::max<ssize_t>(process_vm_readv(thread, &here, 1, &there, 1, 0), 0)));
  return bytes;
}

char state_of(int thread) {
  const std::string text = read_task_file(thread, "stat");  // "PID (NAME) STATE ..."
  const std::size_t name_end = text.rfind(')');
  return name_end != std::string::npos && name_end + 2 < text.size() ? text[name_end + 2] : '\0';
}

std::optional<std::uint64_t> run_delay_of(int thread) {
  const std::string text = read_task_file(thread, "schedstat");  // "RUNNING WAITING SLICES"
  return parse_unsigned(cut(cut(text, ' ').second, ' ').first, 10);
}

Wait wait_of(int thread) {
  const std::string text = read_task_file(thread, "syscall");  // "NUMBER [ARGUMENT...] SP PC", or "running"
  const std::vector<std::string_view> fields = split(text, ' ');
  if (fields.size() < 3) return {fields.empty() ? Wait::Access::denied : Wait::Access::running};
  const auto number_at = [&](std::size_t index) { return parse_unsigned(fields[index]).value_or(0); };
  KernelEntry entry{.stack_pointer = number_at(fields.size() - 2),
                    .program_counter = number_at(fields.size() - 1)};
  if (fields.size() == entry.arguments.size() + 3) {
    entry.system_call = static_cast<long>(number_at(0));
    for (std::size_t i = 0; i < entry.arguments.size(); ++i) entry.arguments[i] = number_at(i + 1);
  }
  return {Wait::Access::granted, entry};
}

std::vector<std::string> kernel_stack_of(int thread) {
  std::vector<std::string> functions;
  const std::string stack = read_task_file(thread, "stack");  // Lines of "[<0>] NAME+OFFSET/SIZE [MODULE]"
  for (const std::string_view line : lines(stack)) {
    const auto [name, offset] = cut(cut(line, ' ').second, '+');
    if (!offset.empty()) functions.emplace_back(name);
  }
  if (!functions.empty()) return functions;
  std::string innermost = read_task_file(thread, "wchan");  // "0" if it is hidden.
  if (!innermost.empty() && !is_digit(innermost[0])) functions.push_back(std::move(innermost));
  return functions;
}

WaitCause cause_of(const Wait& wait, char state, std::span<const std::string> kernel_stack) {
  const long call = wait.entry.system_call;
  const auto is_among = [&](const auto& calls) { return std::ranges::count(calls, call) != 0; };
  if (state == 'T' || state == 't' || is_among(kForkCalls)) return WaitCause::other;
  const auto is_in = [&](const auto& prefixes) {
    return !kernel_stack.empty() && std::ranges::any_of(prefixes, [&](std::string_view prefix) {
      return kernel_stack[0].starts_with(prefix);
    });
  };
  if (is_in(kLockFunctions)) return WaitCause::lock;
  if (is_in(kIoFunctions)) return WaitCause::io;
  if (is_among(kLockCalls) || is_among(kKernelLockCalls)) return WaitCause::lock;
  if (state == 'D' || is_among(kIoCalls)) return WaitCause::io;
  // With no descriptors to watch, these are sleeps.
  if (call == kPoll || call == SYS_ppoll)
    return wait.entry.arguments[1] == 0 ? WaitCause::sleep : WaitCause::io;
  if (call == kSelect || call == SYS_pselect6)
    return wait.entry.arguments[0] == 0 ? WaitCause::sleep : WaitCause::io;
  const bool is_kernel_thread = wait.access == Wait::Access::granted && wait.entry.stack_pointer == 0;
  return is_among(kSleepCalls) || is_kernel_thread ? WaitCause::sleep : WaitCause::other;
}

bool may_observe(int process) {
  // The kernel makes the same check for this link.
  char first = 0;
  return readlink(format("/proc/{}/ns/pid", process).c_str(), &first, 1) >= 0;
}

std::optional<std::uint32_t> owner_of(int process) {
  struct stat status {};
  if (stat(format("/proc/{}", process).c_str(), &status) != 0) return std::nullopt;
  return status.st_uid;
}

}  // namespace pmukit::inspect
