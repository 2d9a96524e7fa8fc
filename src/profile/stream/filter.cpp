#include "profile/stream/filter.hpp"

#include "base/text.hpp"

namespace pmukit::profile {

Patterns::Patterns(std::span<const std::string> texts) {
  for (const std::string& text : texts) {
    // perf shows a version after some of the C library's names.
    patterns_.push_back(text.substr(0, text.find("@@")));
    for (const std::string_view piece : split(text, ',')) patterns_.emplace_back(piece);
  }
}

bool Patterns::admit(std::string_view name) const {
  return empty() || std::ranges::any_of(patterns_, [&](const std::string& pattern) {
           // Brackets alone make no glob, for the sake of "[vdso]".
           return pattern == name ||
                  (pattern.find_first_of("*?") != std::string::npos && matches_glob(pattern, name));
         });
}

bool FrameFilter::admits(const Frames& frames, FrameId frame) const {
  return symbols.admit(frames.symbol(frame)) &&
         (dsos.admit(frames.dso(frame)) || dsos.admit(frames.path(frame)));
}

Table<FrameId, bool> FrameFilter::apply(const Frames& frames) const {
  Table<FrameId, bool> passes;
  for (FrameId frame{}; frame != frames.end_id(); ++frame) passes.push_back(admits(frames, frame));
  return passes;
}

}  // namespace pmukit::profile
