#include "os/bpf/loader/loader.hpp"

#include <bpf/libbpf.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

#include "os/bpf/reply.hpp"

namespace pmukit::bpf {
namespace {

// The build writes it. A tree that is only linted has none.
#if __has_include(<cgroups.bpf.inc>)
#pragma GCC diagnostic ignored "-Woverlength-strings"
alignas(8) constexpr char kObject[] =
#include <cgroups.bpf.inc>
    ;
#else
constexpr char kObject[] = "";
#endif

constexpr std::array<const char*, kBpfParts> kPartNames = {
    "events",    "lanes",   "cells",    "entries",  "free_slots", "notices",  "shared",
    "on_switch", "on_move", "on_flush", "on_mkdir", "on_rmdir",   "on_rename"};

/// 0, or an errno.
int load(bpf_object& object, const BpfSizes& sizes) {
  const std::array<std::pair<const char*, __u32>, 7> lengths = {{
      {"events", sizes.cpus * sizes.counters},
      {"lanes", sizes.cpus},
      {"cells", sizes.lanes * sizes.slots * sizes.counters},
      {"entries", sizes.entries},
      {"free_slots", sizes.slots},
      {"notices", sizes.notice_bytes},
      {"latest", sizes.counters},
  }};
  for (const auto& [name, length] : lengths)
    bpf_map__set_max_entries(bpf_object__find_map_by_name(&object, name), length);
  bpf_map* constants = bpf_object__find_map_by_name(&object, ".rodata");
  const int code = bpf_map__set_initial_value(constants, &sizes, sizeof sizes);
  return -(code != 0 ? code : bpf_object__load(&object));
}

int answer(int code, const bpf_object* object) {
  Reply reply;
  reply.code = code;
  if (code != 0) reply.message.msg_controllen = 0;
  for (std::size_t part = 0; code == 0 && part < kBpfParts; ++part) {
    reply.control.descriptors[part] =
        part < kBpfFirstProgram ? bpf_object__find_map_fd_by_name(object, kPartNames[part])
                                : bpf_program__fd(bpf_object__find_program_by_name(object, kPartNames[part]));
  }
  return sendmsg(STDIN_FILENO, &reply.message, MSG_NOSIGNAL) < 0 || code != 0 ? 1 : 0;
}

}  // namespace

int run_loader() {
  BpfSizes sizes{};
  const ssize_t bytes = recv(STDIN_FILENO, &sizes, sizeof sizes, 0);
  if (bytes < 0) {
    std::fputs("pmukit-bpf: only pmukit runs this program\n", stderr);
    return 2;
  }
  if (bytes != sizeof sizes || sizes.interface != kBpfInterface) return answer(EPROTO, nullptr);
  if (std::getenv("PMUKIT_BPF_LOG") == nullptr) libbpf_set_print(nullptr);

  bpf_object_open_opts options{};
  options.sz = sizeof options;
  options.object_name = "pmukit";
  const std::unique_ptr<bpf_object, void (*)(bpf_object*)> object(
      bpf_object__open_mem(kObject, sizeof kObject - 1, &options), bpf_object__close);
  return answer(object ? load(*object, sizes) : errno, object.get());
}

}  // namespace pmukit::bpf
