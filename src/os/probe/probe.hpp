// Finds symbols for the events that name them. The work is done by pmukit-probe, which has elfutils.
#pragma once

#include <cstdint>
#include <string>

#include "base/file.hpp"
#include "events/spec/symbol_syntax.hpp"

namespace pmukit::probe {

/// A tracepoint at a function of a program, which exists for as long as this object or its process does.
///
/// The kernel's `uprobe` PMU would need no cleaning up, but its events can't be inherited: the kernel reads
/// their path again from the memory of whichever task forks, and that fork fails.
class Uprobe {
 public:
  static Result<Uprobe> define(const SymbolPlace& place);
  Uprobe(Uprobe&&) = default;
  Uprobe& operator=(Uprobe&&) = delete;
  ~Uprobe();

  [[nodiscard]] std::uint64_t id() const { return id_; }
  /// As "group:event".
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  Uprobe() = default;

  Fd keeper_;  // To the process that removes the tracepoint when this closes.
  int owner_ = 0;
  std::uint64_t id_ = 0;
  std::string name_;
};

struct LoadedSymbol {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

/// Where a symbol is in a running process: in its program, or else in a library that it has loaded.
Result<LoadedSymbol> find_loaded(int process, const std::string& symbol);

}  // namespace pmukit::probe
