// Samples as text, in the layout of `perf script`, which other tools parse.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "cli/script/helper/fields.hpp"
#include "cli/script/helper/tracepoints.hpp"
#include "profile/stream/sample_stream.hpp"

namespace pmukit::commands {

struct ScriptStyle {
  bool nanoseconds = false;
  bool hides_stacks = false;
  std::size_t most_frames = SIZE_MAX;
};

class SamplePrinter {
 public:
  /// `fields` has an entry for each of the stream's events.
  SamplePrinter(profile::SampleStream& stream, const profile::Frames& frames, std::vector<Fields> fields,
                ScriptStyle style);

  /// Appends the stream's last sample.
  void print(const profile::Sample& sample, std::string& out);

 private:
  struct Layout {
    Fields fields;
    bool has_stacks = false;
    std::string name;  // Printable, and padded.
    /// The lines of each location, as a sample's own address and as a return address.
    std::unordered_map<const profile::Location*, std::array<std::string, 2>> lines;
  };

  void print_start(const profile::Sample& sample, const Layout& layout, std::string& out) const;
  void print_access(const profile::Sample& sample, Fields fields, std::string& out) const;
  void print_stack(Layout& layout, std::string& out);
  [[nodiscard]] std::string stack_lines(const profile::StackEntry& entry, Fields fields) const;
  void print_frame(const profile::Location& location, std::size_t frame, std::uint64_t past, Fields fields,
                   std::string& out) const;
  void print_branches(const profile::Sample& sample, Fields fields, bool by_symbol, std::string& out);

  profile::SampleStream& stream_;
  const profile::Frames& frames_;
  ScriptStyle style_;
  std::vector<Layout> layouts_;
  Tracepoints tracepoints_;
};

}  // namespace pmukit::commands
