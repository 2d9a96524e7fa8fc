// What sampling needs to know of the running system: above all, where its kernel and programs are loaded.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace pmukit::images {

struct KernelStart {
  std::string symbol = "_text";
  std::uint64_t address = 0;  // 0 if this user may not see it.
};
/// Where this boot put the kernel.
[[nodiscard]] KernelStart kernel_start();

/// Lines of "ADDRESS TYPE NAME [MODULE]". Hidden addresses are 0.
Result<std::string> kernel_symbols();
/// The ELF notes of the kernel, or of one of its modules; empty if they can't be read.
[[nodiscard]] std::string kernel_notes(std::string_view module = {});

struct Module {
  std::string name;
  std::uint64_t start = 0;
  std::uint64_t size = 0;
};
/// Those whose addresses this user may see.
[[nodiscard]] std::vector<Module> modules();

/// The ELF image that the kernel maps into each process of this one's kind; empty if there is none.
[[nodiscard]] std::string_view vdso();

struct Region {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint32_t protection = 0;  // PROT_* bits.
  bool shared = false;
  std::string path;  // Empty if anonymous. That of a deleted file ends in kDeleted.
};
inline constexpr std::string_view kDeleted = " (deleted)";

/// The process that a thread belongs to; 0 if it has ended.
[[nodiscard]] int process_of(int thread);
Result<std::vector<Region>> regions_of(int process);
/// A path to the very file that is mapped, even if deleted. Only root may open it.
[[nodiscard]] std::string mapped_file(int process, const Region& region);
/// A path to what a process would find at `path`, which differs inside a container.
[[nodiscard]] std::string as_seen_by(int process, std::string_view path);

/// kernel.perf_event_max_sample_rate, which the kernel lowers by itself when samples take too long.
[[nodiscard]] std::optional<std::uint64_t> most_samples_a_second();
/// Files under tracefs's `events`, such as "sched/sched_switch/format".
Result<std::vector<std::string>> trace_files(std::span<const std::string> paths);

}  // namespace pmukit::images
