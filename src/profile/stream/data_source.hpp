// Where a memory sample found its data: the fields of perf_mem_data_src, in words.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pmukit::profile {

/// Each text is "N/A" where the PMU doesn't say.
struct DataSource {
  std::uint64_t bits = 0;

  [[nodiscard]] std::string_view operation() const;
  /// Such as "L1 hit", "L3 miss" or "Remote RAM hit".
  [[nodiscard]] std::string level() const;
  [[nodiscard]] std::string_view snoop() const;
  [[nodiscard]] std::string tlb() const;
  /// "Yes" or "No".
  [[nodiscard]] std::string_view locked() const;
  [[nodiscard]] bool is_store() const;
  /// Whether the line came from another core that had changed it.
  [[nodiscard]] bool is_hitm() const;
};

}  // namespace pmukit::profile
