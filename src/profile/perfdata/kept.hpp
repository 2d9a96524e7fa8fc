// Where copies of a recording's binaries are kept, so that it outlives them. A store has a folder for each
// build id, in hexadecimal, which holds `elf` and perhaps `debug`; the kernel's holds `kallsyms` and `vdso`.
#pragma once

#include <string>
#include <string_view>

namespace pmukit::perfdata {

/// The store that `record` fills: $PMUKIT_BUILDID_DIR, or pmukit/buildid in the user's cache folder. Empty if
/// the environment names neither.
[[nodiscard]] std::string build_id_cache();

/// The store that `archive` packs beside a recording. It also holds JIT maps, as perf-PID.map.
[[nodiscard]] inline std::string archived_store(const std::string& recording) {
  return recording + ".symbols";
}

/// The folder of a build id, given as raw bytes.
[[nodiscard]] std::string folder_in_store(std::string_view store, std::string_view build_id);

/// The path of a build id's file `name`, beside the recording or else in the cache; empty if neither has it.
[[nodiscard]] std::string find_kept(const std::string& recording, std::string_view build_id,
                                    std::string_view name);

/// Makes the folder and those above it, for this user alone, unless that would be inside another user's.
bool make_own_folder(const std::string& path);

}  // namespace pmukit::perfdata
