#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/sysfs.hpp"
#include "events/machine/tracefs.hpp"

namespace pmukit::sysfs {
namespace {

/// A mount of tracefs that belongs to no namespace, so the system is left as it was. Needs CAP_SYS_ADMIN.
Fd mount_tracefs_privately() {
  const Fd context(static_cast<int>(syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
  if (!context || syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
    return {};
  return Fd(static_cast<int>(syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, 0)));
}

std::vector<std::string> tracefs_places(const std::string& root) {
  std::vector<std::string> places = {root + "/sys/kernel/tracing", root + "/sys/kernel/debug/tracing"};
  if (!root.empty()) return places;
  const std::string mounts = read_text_file("/proc/self/mounts").value_or("");
  for (const std::string_view line : lines(mounts)) {
    const auto words = split(line, ' ');
    if (words.size() > 2 && words[2] == "tracefs") places.emplace_back(words[1]);
  }
  return places;
}

Failure tracefs_forbidden() {
  return fail(ErrorKind::permission, "this user may not read tracefs, which holds the tracepoints' ids",
              "run as root, or have it remounted for a group of yours: "
              "`mount -o remount,gid=GROUP,mode=750 /sys/kernel/tracing`");
}

/// The entries of a folder that `pattern` names.
std::vector<std::string> matching_entries(const Fd& events, const std::string& folder,
                                          std::string_view pattern) {
  const std::string exact = format("{}/{}", folder, pattern);
  if (!is_glob(pattern) && faccessat(events.get(), exact.c_str(), F_OK, 0) == 0)
    return {std::string(pattern)};
  std::vector<std::string> names = list_folder(folder, events).value_or(std::vector<std::string>{});
  std::erase_if(names, [&](const std::string& name) { return !matches_glob(pattern, name); });
  return names;
}

}  // namespace

Result<Fd> open_trace_events(const std::string& root) {
  constexpr int kFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
  bool forbidden = false;
  for (const std::string& place : tracefs_places(root)) {
    if (Fd events{open((place + "/events").c_str(), kFlags)}) return events;
    forbidden = forbidden || errno == EACCES;
  }
  if (!root.empty()) {
    if (forbidden) return tracefs_forbidden();
    return fail(ErrorKind::unsupported, "the sysroot has no sys/kernel/tracing/events",
                "leave out --sysroot to use this machine's tracepoints", root);
  }
  if (const Fd mount = mount_tracefs_privately()) {
    if (Fd events{openat(mount.get(), "events", kFlags)}) return events;
  }
  if (forbidden) return tracefs_forbidden();
  return fail(geteuid() == 0 ? ErrorKind::unsupported : ErrorKind::permission,
              "tracefs, which holds the tracepoints' ids, is not mounted, and this process may not mount it",
              "as root, run `mount -t tracefs nodev /sys/kernel/tracing`");
}

Result<std::vector<std::string>> read_tracepoint_names(const std::string& root) {
  const Fd events = PMUKIT_TRY(open_trace_events(root));
  const Fd file(openat(events.get(), "../available_events", O_RDONLY | O_CLOEXEC));
  if (!file) return fail_errno(errno, "read", "tracefs's available_events");
  const std::string text = PMUKIT_TRY(read_text(file.get(), "available_events"));
  const std::vector<std::string_view> names = split(text, '\n');
  return std::vector<std::string>(names.begin(), names.end());
}

Result<std::vector<Tracepoint>> read_tracepoints(const std::string& root, std::string_view subsystem,
                                                 std::string_view event) {
  const Fd events = PMUKIT_TRY(open_trace_events(root));
  std::vector<Tracepoint> found;
  for (const std::string& folder : matching_entries(events, ".", subsystem)) {
    for (const std::string& name : matching_entries(events, folder, event)) {
      const std::string path = format("{}/{}/id", folder, name);
      const Fd file(openat(events.get(), path.c_str(), O_RDONLY | O_CLOEXEC));
      if (!file && errno == EACCES) return tracefs_forbidden();
      if (!file && (errno == ENOENT || errno == ENOTDIR)) continue;  // "enable" and "filter" are no events.
      if (!file) return fail_errno(errno, "read", path);
      const auto id = parse_unsigned(trim(PMUKIT_TRY(read_text(file.get(), path))));
      if (!id) return fail(ErrorKind::bad_input, "the tracepoint's id is not a number", "", path);
      found.push_back({format("{}:{}", folder, name), *id});
    }
  }
  return found;
}

}  // namespace pmukit::sysfs
