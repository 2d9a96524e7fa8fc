// One function's source and instructions, with the samples that each has had since the listing was opened.
#pragma once

#include <map>

#include "cli/top/grid.hpp"
#include "cli/top/helper/live_profile.hpp"
#include "profile/annotate/annotation.hpp"

namespace pmukit::commands {

class Listing {
 public:
  /// `function` is a frame of the live profile's.
  Listing(profile::FrameId function, profile::EventId event) : function_(function), event_(event) {}

  /// Adds the samples of the latest interval. The code is read once there is one.
  void add_interval(const LiveProfile& live);
  [[nodiscard]] Grid grid(const profile::Profile& profile) const;

 private:
  struct Line {
    std::uint64_t address = 0;
    std::string instruction;
    std::string place;   // "file:line", if it starts a run of instructions of that line.
    std::string source;  // The text there.
  };

  void read_code(const profile::Location& location, const profile::Frames& frames);

  profile::FrameId function_;
  profile::EventId event_;
  std::optional<std::uint64_t> start_;  // Of its symbol. Overloads share a frame, and the busiest is listed.
  std::vector<Line> lines_;
  std::string why_no_code_;
  std::map<std::uint64_t, profile::Weight> hits_;  // By address.
  profile::Weight total_;
};

}  // namespace pmukit::commands
