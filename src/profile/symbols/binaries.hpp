// Finds, on this machine, the code that a recording names, and makes sure that it is the same code.
#pragma once

#include <cstdint>
#include <ctime>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "profile/perfdata/reader.hpp"
#include "profile/symbols/elf_pool.hpp"
#include "profile/symbols/history.hpp"
#include "profile/symbols/symbols.hpp"

namespace pmukit::profile {

inline constexpr std::string_view kUnknown = "[unknown]";
inline constexpr std::string_view kChanged = "[changed since recording]";

constexpr std::int64_t nanoseconds(const timespec& time) {
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

struct SymbolSources {
  std::string root;      // Binaries are sought under this folder.
  std::string kallsyms;  // The recorded kernel's symbols. Empty: the running kernel's, if it is the same one.
  bool trusts_jit_files = false;  // Whatever their owner and age.
  bool fetches = false;           // Debug files, from the servers of $DEBUGINFOD_URLS.
  std::shared_ptr<ElfPool> pool;  // If several recordings are read.
};

struct Binary {
  std::string path;
  std::string_view nameless = kUnknown;  // What to call code that has no symbol.
  std::string remedy;                    // How to get it one, unless a note has said so.
  std::shared_ptr<ElfFile> elf;
  std::string text;  // Holds the symbols' names, if nothing else does.
  Symbols symbols;
  SortedKallsyms* kernel_symbols = nullptr;  // For the kernel, they may take the place of `symbols`.
  /// For a jitdump, whose symbols overlap: where each was and from when. A region's offset is its index.
  std::unique_ptr<AddressSpace> loads;
  /// Added to a recorded address to give a symbol's: as the kernel or a module has moved since.
  std::uint64_t shift = 0;
  /// What was mapped before this time of day was another file, and `replaced` stands for it.
  std::int64_t written_at = INT64_MIN;
  std::unique_ptr<Binary> replaced;
  std::string
      long_name;  // What `perf script` calls it, if that is not `path`: a module's file, or a JIT map.

  /// Null if there is none. `valid` is narrowed to times that have the same answer.
  const Symbol* symbol_at(std::uint64_t address, std::uint64_t time, Interval& valid) const;
};

struct Place {
  Binary* binary = nullptr;
  std::optional<std::uint64_t> address;  // As the binary's symbols count.
};

/// A file that gave names, as a store would keep it: see perfdata/kept.hpp.
struct FileRead {
  std::string name;      // "elf", "debug", "kallsyms", "perf-PID.map" or "jit-PID.dump".
  std::string build_id;  // Empty for a JIT compiler's, and for a binary that has none.
  std::string path;
};

class Binaries {
 public:
  /// Each binary is read when it is first needed. What is wrong with one goes into `notes`.
  Binaries(const perfdata::Reader& recording, History& history, SymbolSources sources,
           std::vector<std::string>& notes);

  /// Starts to read the kernel's symbols in the background.
  void expect_kernel();

  /// `region` is what `space` had at `address`, or null.
  Place locate(const AddressSpace& space, const Region* region, std::uint64_t address);
  /// The binary whose segments hold an address of data. It is null for the heap, stacks and the kernel.
  Place locate_data(AddressSpace& space, std::uint64_t address, std::uint64_t time);

  /// For a live recording: has JIT compilers' files read again if they have grown. True if any has.
  bool refresh_jit_code();
  /// The size of the files that were read before that. Locations still point into them.
  [[nodiscard]] std::size_t outdated_bytes() const { return outdated_bytes_; }

  [[nodiscard]] std::vector<FileRead> files_read() const;
  /// Of the image itself, or else from the recording's header; empty if neither has one.
  [[nodiscard]] std::string_view recorded_id(const Image& image) const;

 private:
  struct Kallsyms {
    std::string path;  // Empty for the running kernel's own list.
    Mapping mapped;
    std::string read;
    std::string_view text;                 // In one of those two.
    std::optional<SortedKallsyms> sorted;  // Unless a user gave the text, which may then be in any order.
    std::optional<KernelSymbols> parsed;   // All that `sorted` lacks.
    std::string failure;                   // Why the text couldn't be read, if it couldn't.

    KernelSymbols& owners();
  };

  /// A JIT compiler's file, as it was when it was sought.
  struct JitFile {
    const AddressSpace* space = nullptr;
    std::string path;
    std::int64_t size = 0;
    std::int64_t sought_at = 0;  // As Reader::written_at.
  };

  Binary& binary_of(const Region& region);
  void load_file(const Image& image, const Region& region, Binary& binary);
  [[nodiscard]] std::vector<std::string> other_paths(const Image& image, const Region& region) const;
  bool adopt_file(const Image& image, const std::string& path, Binary& binary);
  void mark_changed(Binary& binary, std::string_view why, std::string_view remedy);
  /// The time of day of a time in the recording, or a little later.
  [[nodiscard]] std::int64_t wall_time(std::uint64_t time) const;

  // In kernel_code.cpp.
  void load_vdso(const Image& image, Binary& binary);
  void load_kernel(Binary& binary);
  void load_module(const Image& image, std::uint64_t start, Binary& binary);
  [[nodiscard]] bool ran_on_this_kernel() const;
  [[nodiscard]] std::string kernel_id() const;
  [[nodiscard]] std::string kallsyms_file() const;
  /// A file that the user gave may be a pipe, or have been saved by an editor.
  static std::unique_ptr<Kallsyms> read_kallsyms(const std::string& path, bool is_given);
  Kallsyms& kallsyms();

  // In jit_code.cpp.
  Binary& jit_of(const AddressSpace& space);
  [[nodiscard]] bool is_alive(const AddressSpace& space) const;
  /// `inside` is the path as the process sees it, if it still runs.
  std::string_view read_jit_file(const AddressSpace& space, const std::string& path,
                                 const std::string& inside, const std::string& kept_name, Binary& binary);
  void load_jitdump(const AddressSpace& space, const Region& marker, Binary& binary);

  const perfdata::Reader& recording_;
  History& history_;
  SymbolSources sources_;
  std::vector<std::string>& notes_;
  Table<ImageId, std::unique_ptr<Binary>> by_image_;
  std::map<const AddressSpace*, Binary> jits_;
  std::vector<JitFile> jit_files_;
  std::vector<decltype(jits_)::node_type> outdated_jits_;
  std::size_t outdated_bytes_ = 0;
  Binary nowhere_{std::string(kUnknown)};
  std::vector<FileRead> files_read_;
  std::future<std::unique_ptr<Kallsyms>> pending_kallsyms_;
  std::unique_ptr<Kallsyms> kallsyms_;
  std::unique_ptr<Kallsyms>
      running_kallsyms_;  // For modules, whose addresses last only while they are loaded.
};

}  // namespace pmukit::profile
