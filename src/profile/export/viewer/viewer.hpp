// The viewer: one HTML page that holds a profile and the program that shows it, and loads nothing.
#pragma once

#include <span>
#include <string>

#include "profile/export/timeline.hpp"
#include "profile/export/viewer/code.hpp"

namespace pmukit::profile {

struct ViewerContent {
  const Timeline& timeline;
  const EmbeddedCode& code;
  std::span<const EventId> events;
  const Timeline* baseline = nullptr;
  std::span<const EventId> baseline_events;  // One for each of `events`.
  std::string command;                       // That of the recorder, if known.
  double least_percent = 0;                  // The page hides functions and frames under this.
};

Result<std::string> to_viewer(const ViewerContent& content);

}  // namespace pmukit::profile
