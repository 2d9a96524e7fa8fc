// Finds, on this machine, the code that a recording names, and makes sure that it is the same code.
#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "profile/perfdata/reader.hpp"
#include "profile/symbols/elf_file.hpp"
#include "profile/symbols/history.hpp"
#include "profile/symbols/symbols.hpp"

namespace pmukit::profile {

inline constexpr std::string_view kUnknown = "[unknown]";
inline constexpr std::string_view kChanged = "[changed since recording]";

struct SymbolSources {
  std::string root;      // Binaries are sought under this folder.
  std::string kallsyms;  // The recorded kernel's symbols. Empty: the running kernel's, if it is the same one.
};

struct Binary {
  std::string path;
  std::string_view nameless = kUnknown;  // What to call code that has no symbol.
  std::unique_ptr<ElfFile> elf;
  std::string text;  // Holds the symbols' names, if nothing else does.
  Symbols symbols;
  /// Added to a recorded address to give a symbol's: as the kernel or a module has moved since.
  std::uint64_t shift = 0;
};

struct Place {
  Binary* binary = nullptr;
  std::optional<std::uint64_t> address;  // As the binary's symbols count.
};

class Binaries {
 public:
  /// Each binary is read when it is first needed. What is wrong with one goes into `notes`.
  Binaries(const perfdata::Reader& recording, const History& history, SymbolSources sources,
           std::vector<std::string>& notes);

  /// Starts to read the kernel's symbols in the background, as the kernel is slow to list them.
  void expect_kernel();

  /// `region` is what `space` had at `address`, or null.
  Place locate(const AddressSpace& space, const Region* region, std::uint64_t address);
  /// Whether the recorded file at `path` was found, and read.
  [[nodiscard]] bool has_read(std::string_view path) const;

 private:
  struct Kallsyms {
    std::string text;
    KernelSymbols owners;
    std::string failure;  // Why the text couldn't be read, if it couldn't.
  };

  Binary& binary_of(ImageId image, std::uint64_t start);
  Binary& jit_of(std::uint32_t pid);
  void load_file(const Image& image, Binary& binary);
  void load_vdso(const Image& image, Binary& binary);
  void load_kernel(Binary& binary);
  void load_module(const Image& image, std::uint64_t start, Binary& binary);
  void mark_changed(Binary& binary, std::string_view why, std::string_view remedy);
  [[nodiscard]] std::string_view recorded_id(const Image& image) const;
  [[nodiscard]] bool ran_on_this_kernel() const;
  Kallsyms& kallsyms();

  const perfdata::Reader& recording_;
  const History& history_;
  SymbolSources sources_;
  std::vector<std::string>& notes_;
  Table<ImageId, std::unique_ptr<Binary>> by_image_;
  std::map<std::uint32_t, Binary> jits_;
  Binary nowhere_{std::string(kUnknown)};
  std::future<std::unique_ptr<Kallsyms>> pending_kallsyms_;
  std::unique_ptr<Kallsyms> kallsyms_;
};

}  // namespace pmukit::profile
