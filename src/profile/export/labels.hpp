// What frames are called where people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "profile/stream/resolver.hpp"

namespace pmukit::profile {

/// What a frame's colour tells.
enum class FrameKind : std::uint8_t {
  user,
  inlined,
  kernel,
  jit,
  runnable,  // Waiting for a CPU.
  waiting,   // For anything else.
  other,     // Not code: a thread's name, or the mark of a stack that is cut short or wasn't sampled.
};

[[nodiscard]] FrameKind kind_of(const Frames& frames, FrameId frame);

struct SourceLine {
  std::string_view file;  // Empty if unknown.
  std::uint32_t line = 0;
};

[[nodiscard]] SourceLine source_line_of(const Frames& frames, FrameId frame);

/// A frame's symbol; or where it has none, its binary in brackets.
[[nodiscard]] std::string frame_label(const Frames& frames, FrameId frame);

/// Fits a C++ or Rust name into `width` columns. The arguments of templates go first, from the innermost, and
/// then the start: the end tells functions apart.
[[nodiscard]] std::string shorten(std::string_view name, std::size_t width);

}  // namespace pmukit::profile
