#include "os/bpf/cgroup_program.hpp"

#include <linux/bpf.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/format.hpp"
#include "base/installation.hpp"
#include "os/bpf/reply.hpp"

namespace pmukit::bpf {
namespace {

/// The kernel interrupts a running task that is moved to another cgroup. The first of these that it has shows
/// that interrupt: on Linux 6.5, on x86, on Arm; and failing those, the next tick.
constexpr std::array kInterruptTracepoints = {"csd_function_entry", "call_function_single_entry", "ipi_entry",
                                              "hrtimer_expire_entry"};

/// The kernel refuses an attribute with stray bytes, which `= {}` leaves in a union.
struct Request {
  Request() { std::memset(&attr, 0, sizeof attr); }
  int make(bpf_cmd command) { return static_cast<int>(syscall(SYS_bpf, command, &attr, sizeof attr)); }
  bpf_attr attr;
};

__u64 address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

Request on_element(const Fd& map, const void* key, const void* value) {
  Request request;
  request.attr.map_fd = static_cast<__u32>(map.get());
  request.attr.key = address_of(key);
  request.attr.value = address_of(value);
  return request;
}

Failure refusal(int code) {
  if (code == EPERM) {
    return fail(ErrorKind::permission, "loading a BPF program isn't allowed",
                "it takes root, or CAP_BPF and CAP_PERFMON");
  }
  if (code == EPROTO)
    return fail(ErrorKind::system, "pmukit-bpf is of another version", "start pmukit again");
  return fail(ErrorKind::unsupported, format("the kernel refused the BPF program: {}", std::strerror(code)),
              "it takes Linux 5.10 with BTF; PMUKIT_BPF_LOG=1 shows libbpf's messages");
}

Result<std::array<Fd, kBpfParts>> ask_loader(const BpfSizes& sizes) {
  Result<std::string> loader = installed_file("libexec/pmukit/pmukit-bpf");
  if (!loader) {
    return fail(ErrorKind::unsupported, "this pmukit was built without BPF",
                "build it where clang and libbpf are installed");
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno(errno, "start", *loader);
  const Fd ours(ends[0]);
  Fd theirs(ends[1]);
  send(ours.get(), &sizes, sizeof sizes, MSG_NOSIGNAL);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  const std::array<char*, 2> words = {loader->data(), nullptr};
  pid_t child = 0;
  const int code = posix_spawn(&child, loader->c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return fail_errno(code, "start", *loader);
  theirs = {};

  Reply reply;
  const ssize_t bytes = TEMP_FAILURE_RETRY(recvmsg(ours.get(), &reply.message, MSG_CMSG_CLOEXEC));
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  std::array<Fd, kBpfParts> parts;
  std::ranges::transform(reply.control.descriptors, parts.begin(), [](int fd) { return Fd(fd); });
  if (bytes <= 0) return fail(ErrorKind::system, "it ended without an answer", {}, *loader);
  if (reply.code != 0) return refusal(reply.code);
  if (!parts.back()) return fail_errno(EMFILE, "take the BPF program", *loader);
  return parts;
}

Result<Mapping> map_of(const Fd& map, std::size_t offset, std::size_t bytes, int protection) {
  void* address = mmap(nullptr, bytes, protection, MAP_SHARED, map.get(), static_cast<off_t>(offset));
  if (address == MAP_FAILED) return fail_errno(errno, "map the BPF program's memory", {});
  return Mapping(address, bytes);
}

}  // namespace

Result<CgroupProgram> CgroupProgram::load(BpfSizes sizes) {
  constexpr int kWritable = PROT_READ | PROT_WRITE;
  const auto page = static_cast<std::uint32_t>(getpagesize());
  sizes.interface = kBpfInterface;
  sizes.notice_bytes = std::max(sizes.notice_bytes, page);
  CgroupProgram program;
  program.sizes_ = sizes;
  const auto& parts = program.parts_ = PMUKIT_TRY(ask_loader(sizes));
  const std::size_t cells = program.first_cell(sizes.lanes, Slot::none);
  program.cells_ = PMUKIT_TRY(map_of(parts[kBpfCells], 0, cells * sizeof(BpfCell), kWritable));
  program.shared_ = PMUKIT_TRY(map_of(parts[kBpfShared], 0, sizeof(BpfShared), kWritable));
  program.consumer_ = PMUKIT_TRY(map_of(parts[kBpfNotices], 0, page, kWritable));
  program.producer_ = PMUKIT_TRY(map_of(parts[kBpfNotices], page, page + 2 * sizes.notice_bytes, PROT_READ));
  for (std::uint32_t slot = 1; slot < sizes.slots; ++slot) program.update(kBpfFreeSlots, nullptr, &slot, 0);
  return program;
}

int CgroupProgram::update(BpfPart map, const void* key, const void* value, std::uint64_t flags) {
  Request request = on_element(parts_[map], key, value);
  request.attr.flags = flags;
  return request.make(BPF_MAP_UPDATE_ELEM) == 0 ? 0 : errno;
}

BpfShared& CgroupProgram::shared() const { return *reinterpret_cast<BpfShared*>(shared_.bytes().data()); }

Result<void> CgroupProgram::set_lane(int cpu, std::uint32_t lane) {
  const std::uint32_t number = lane + 1;
  const int code = update(kBpfLanes, &cpu, &number, BPF_ANY);
  return code == 0 ? Result<void>() : refusal(code);
}

Result<void> CgroupProgram::set_counter(int cpu, std::uint32_t counter, int event, bool counts_switches) {
  const std::uint32_t index = static_cast<std::uint32_t>(cpu) * sizes_.counters + counter;
  shared().counts_switches[counter] = counts_switches;
  const int code = update(kBpfEvents, &index, &event, BPF_ANY);
  return code == 0 ? Result<void>() : refusal(code);
}

bool CgroupProgram::attach(BpfPart program, const char* tracepoint) {
  Request request;
  request.attr.raw_tracepoint.name = address_of(tracepoint);
  request.attr.raw_tracepoint.prog_fd = static_cast<__u32>(parts_[program].get());
  const int link = request.make(BPF_RAW_TRACEPOINT_OPEN);
  if (link >= 0) links_.emplace_back(link);
  return link >= 0;
}

Result<void> CgroupProgram::attach() {
  const auto sees_moves = [&](const char* tracepoint) { return attach(kBpfOnMove, tracepoint); };
  if (attach(kBpfOnSwitch, "sched_switch") && sees_moves("cgroup_attach_task") &&
      std::ranges::any_of(kInterruptTracepoints, sees_moves) && attach(kBpfOnMkdir, "cgroup_mkdir") &&
      attach(kBpfOnRmdir, "cgroup_rmdir") && attach(kBpfOnRename, "cgroup_rename")) {
    // Some kernels leave sched_switch out for some switches. This runs in the new task, from Linux 6.16.
    sees_moves("sched_exit_tp");
    return {};
  }
  return refusal(errno);
}

std::optional<int> CgroupProgram::flush(int cpu) {
  Request request;
  request.attr.test.prog_fd = static_cast<__u32>(parts_[kBpfOnFlush].get());
  request.attr.test.flags = BPF_F_TEST_RUN_ON_CPU;
  request.attr.test.cpu = static_cast<__u32>(cpu);
  if (request.make(BPF_PROG_TEST_RUN) != 0) return std::nullopt;
  return static_cast<int>(request.attr.test.retval);
}

Slot CgroupProgram::take_slot() {
  Slot slot = Slot::none;
  on_element(parts_[kBpfFreeSlots], nullptr, &slot).make(BPF_MAP_LOOKUP_AND_DELETE_ELEM);
  return slot;
}

void CgroupProgram::free_slot(Slot slot) {
  for (std::uint32_t lane = 0; lane < sizes_.lanes; ++lane)
    std::fill_n(const_cast<BpfCell*>(cells(lane, slot)), sizes_.counters, BpfCell{});
  update(kBpfFreeSlots, nullptr, &slot, 0);
}

CgroupProgram::Added CgroupProgram::add_entry(std::uint64_t cgroup, std::uint64_t levels, Slot slot) {
  const BpfEntry entry{levels, static_cast<__u64>(slot)};
  const int code = update(kBpfEntries, &cgroup, &entry, BPF_NOEXIST);
  return code == 0 ? Added::yes : code == EEXIST ? Added::known_already : Added::full;
}

void CgroupProgram::change_entry(std::uint64_t cgroup, std::uint64_t levels, Slot slot) {
  const BpfEntry entry{levels, static_cast<__u64>(slot)};
  update(kBpfEntries, &cgroup, &entry, BPF_EXIST);
}

void CgroupProgram::remove_entry(std::uint64_t cgroup) {
  on_element(parts_[kBpfEntries], &cgroup, nullptr).make(BPF_MAP_DELETE_ELEM);
}

std::optional<BpfNotice> CgroupProgram::take_notice() {
  auto* consumed = reinterpret_cast<unsigned long*>(consumer_.bytes().data());
  const auto* produced = reinterpret_cast<const unsigned long*>(producer_.bytes().data());
  if (*consumed == __atomic_load_n(produced, __ATOMIC_ACQUIRE)) return std::nullopt;
  const std::byte* record = producer_.bytes().data() + getpagesize() + *consumed % sizes_.notice_bytes;
  const std::uint32_t length =
      __atomic_load_n(reinterpret_cast<const std::uint32_t*>(record), __ATOMIC_ACQUIRE);
  if ((length & BPF_RINGBUF_BUSY_BIT) != 0) return std::nullopt;
  BpfNotice notice{};
  std::memcpy(&notice, record + BPF_RINGBUF_HDR_SZ, std::min<std::size_t>(length, sizeof notice - 1));
  __atomic_store_n(consumed, *consumed + (BPF_RINGBUF_HDR_SZ + length + 7) / 8 * 8, __ATOMIC_RELEASE);
  return notice;
}

std::uint64_t CgroupProgram::unreported() const {
  return __atomic_load_n(&shared().unreported, __ATOMIC_RELAXED);
}

std::uint64_t CgroupProgram::stale() const { return __atomic_load_n(&shared().stale, __ATOMIC_RELAXED); }

}  // namespace pmukit::bpf
