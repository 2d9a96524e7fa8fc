// The memory that workloads run over.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/error.hpp"
#include "base/file.hpp"

namespace pmukit::workload {

enum class Pages : std::uint8_t { small, huge_if_possible };

/// Untouched, private memory.
Result<Mapping> fresh_memory(std::size_t bytes, Pages pages);

/// Pointers that form one cycle in a random order, so that each load waits for the last and can't be
/// foreseen.
struct Ring {
  Mapping memory;
  std::size_t nodes = 0;
  void* cursor = nullptr;

  static Result<Ring> over_lines(std::size_t nodes, std::size_t stride);
  /// One node on each of some 30,000 pages, several times what any TLB holds. They are views of a few real
  /// pages, so they take next to no memory.
  static Result<Ring> over_pages();
};

}  // namespace pmukit::workload
