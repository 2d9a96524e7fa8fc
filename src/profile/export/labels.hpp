// What frames are called where people read them.
#pragma once

#include <string>
#include <string_view>

#include "profile/stream/resolver.hpp"

namespace pmukit::profile {

/// A frame's symbol; or where it has none, its binary in brackets.
[[nodiscard]] std::string frame_label(const Frames& frames, FrameId frame);

/// Fits a C++ or Rust name into `width` columns. The arguments of templates go first, from the innermost, and
/// then the start: the end tells functions apart.
[[nodiscard]] std::string shorten(std::string_view name, std::size_t width);

}  // namespace pmukit::profile
