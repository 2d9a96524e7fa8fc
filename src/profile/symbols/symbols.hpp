// Functions by address, and the formats that list them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace pmukit::profile {

struct Symbol {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::string_view name;  // Borrowed from the text or file that it came from.
};

/// In order of address.
using Symbols = std::vector<Symbol>;

/// Null if none holds the address.
[[nodiscard]] const Symbol* find_symbol(const Symbols& symbols, std::uint64_t address);

/// A JIT compiler's perf-PID.map: lines of "START SIZE NAME". A line displaces earlier ones that it overlaps.
/// Other lines are skipped, since the program may have died while it wrote one.
[[nodiscard]] Symbols parse_jit_map(std::string_view text);

/// The functions in the .gopclntab of a program built by Go 1.18 or later. `text` is the address of .text.
[[nodiscard]] Symbols parse_go_functions(std::string_view table, std::uint64_t text);

/// /proc/kallsyms, by owner: "" for the kernel itself, or a module's "[name]".
using KernelSymbols = std::map<std::string_view, Symbols>;
[[nodiscard]] KernelSymbols parse_kallsyms(std::string_view text);
/// The kernel's own functions in a copy of /proc/kallsyms that is as the kernel wrote it: in order of
/// address, and before those of modules. Only the lines on the way to an address are read, of some 100,000.
class SortedKallsyms {
 public:
  /// The text must outlive it.
  explicit SortedKallsyms(std::string_view text);

  /// As when the kernel hides its addresses.
  [[nodiscard]] bool empty() const;
  /// The lines that follow the kernel's own.
  [[nodiscard]] std::string_view modules() const { return modules_; }
  /// As `find_symbol` among the result of `parse_kallsyms`. The symbol lives as long as this.
  const Symbol* find(std::uint64_t address);

 private:
  std::string_view own_;
  std::string_view modules_;
  std::map<std::uint64_t, Symbol> found_;  // By their ends.
};

/// The address that such a text gives to a name; 0 if it gives none.
[[nodiscard]] std::uint64_t address_in_kallsyms(std::string_view text, std::string_view name);

/// A C++ or Rust name as it is written, without parameters or hash. Any other name stays as it is.
[[nodiscard]] std::string demangle(std::string_view name);

}  // namespace pmukit::profile
