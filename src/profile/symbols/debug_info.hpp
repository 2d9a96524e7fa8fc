// What DWARF says of an address: the functions that were inlined there, and the lines.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

namespace pmukit::profile {

/// Its texts live as long as the file.
struct SourceFrame {
  const char* inlined =
      nullptr;                 // The function's name, mangled. Null for the function that holds the others.
  const char* file = nullptr;  // Null if unknown, or not asked for.
  std::uint64_t line = 0;
};

class DebugInfo {
 public:
  explicit DebugInfo(Dwarf* dwarf);

  /// Innermost first, and never empty. An outer frame's line is that of its call.
  std::vector<SourceFrame> frames_at(std::uint64_t address, bool inlines, bool lines);
  /// Null if unknown.
  const char* build_folder(std::uint64_t address);

 private:
  struct Scope;
  struct Range {
    std::uint64_t start;
    std::uint64_t end;
    Scope* scope;
  };
  /// A unit, a function or an inlined call. Its children are read when an address first falls in it.
  struct Scope {
    enum class Read : std::uint8_t { nothing, shallow, deep };
    Dwarf_Die die{};
    Read read = Read::nothing;
    std::vector<Range> children;  // In order of address.
  };

  Scope* unit_at(std::uint64_t address);
  void read_units();
  void add_child(Scope& parent, Dwarf_Die& die);
  void add_children(Scope& parent, Dwarf_Die& container, int tag, int depth);
  Scope* child_at(Scope& parent, std::uint64_t address, int tag, Scope::Read read);

  Dwarf* dwarf_;
  Scope root_;
  std::deque<Scope> scopes_;
  std::map<const void*, Scope> indexed_units_;
};

}  // namespace pmukit::profile
