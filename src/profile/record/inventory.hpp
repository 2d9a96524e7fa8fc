// What the kernel doesn't tell a recording: what was there before it began, and which binaries it names.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "profile/perfdata/encoder.hpp"

namespace pmukit::sample {

class Inventory {
 public:
  explicit Inventory(const perfdata::EventType& tracker) : attr_(tracker.attr), encoder_(tracker) {}

  // These give records.
  std::string describe_kernel();
  /// Its threads' names; and its mappings, unless it is about to exec. Empty if it has ended.
  std::string describe_process(int process);

  /// Takes note of a mapping that the kernel has reported.
  void see(const perfdata::MapRecord& map);
  /// The build id of each binary so far, as Feature::build_ids.
  [[nodiscard]] std::string build_ids() const;

 private:
  /// Reads the first of the paths that leads to that inode.
  const std::string& build_id_of(std::uint64_t device, std::uint64_t inode,
                                 std::initializer_list<std::string> paths);
  void describe_kernel_part(perfdata::MapRecord map, std::string_view name, std::string_view notes);

  perf_event_attr attr_;
  perfdata::Encoder encoder_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> by_inode_;
  std::map<std::string, std::string, std::less<>> by_path_;
  std::string of_kernel_;
};

}  // namespace pmukit::sample
