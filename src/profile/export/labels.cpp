#include "profile/export/labels.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "profile/perfdata/marks.hpp"

namespace pmukit::profile {
namespace {

constexpr std::string_view kEllipsis = "…";

/// Leaves out the arguments of templates that are nested more deeply than `kept`.
std::string without_arguments(std::string_view name, std::size_t kept) {
  std::string out;
  std::vector<bool> open;  // For each '<', whether it starts arguments: Rust's "<T as Trait>::f" doesn't.
  std::size_t depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const std::string_view before = name.substr(0, i);
    const bool in_operator = before.ends_with("operator") || before.ends_with("operator<") ||
                             before.ends_with("operator>") || before.ends_with('-') || before.ends_with("<=");
    if (name[i] == '>' && !in_operator && !open.empty()) {
      depth -= open.back() ? 1 : 0;
      open.pop_back();
    }
    if (depth <= kept) out += name[i];
    if (name[i] == '<' && !in_operator) {
      open.push_back(i != 0 && name[i - 1] != '<');
      if (open.back() && depth++ == kept) out += kEllipsis;
    }
  }
  return out;
}

}  // namespace

FrameKind kind_of(const Frames& frames, FrameId frame) {
  using perfdata::kThreadStateNames;
  using perfdata::ThreadState;
  const std::string_view symbol = frames.symbol(frame);
  if (symbol == kTruncated) return FrameKind::other;
  if (frames[frame].inlined) return FrameKind::inlined;
  if (!frames[frame].in_kernel)
    return frames.path(frame).starts_with("[JIT]") ? FrameKind::jit : FrameKind::user;
  const auto* name = std::ranges::find(kThreadStateNames, symbol);
  if (name == kThreadStateNames.end()) return FrameKind::kernel;
  const auto state = static_cast<ThreadState>(name - kThreadStateNames.begin());
  if (state == ThreadState::unsampled) return FrameKind::other;
  return state == ThreadState::runnable ? FrameKind::runnable : FrameKind::waiting;
}

SourceLine source_line_of(const Frames& frames, FrameId frame) {
  const std::string_view source = frames.source(frame);
  const std::size_t colon = source.rfind(':');
  if (colon == std::string_view::npos) return {};
  return {source.substr(0, colon),
          static_cast<std::uint32_t>(parse_unsigned(source.substr(colon + 1), 10).value_or(0))};
}

std::string frame_label(const Frames& frames, FrameId frame) {
  const std::string_view symbol = frames.symbol(frame);
  const std::string_view dso = frames.dso(frame);
  if (symbol == kChanged) return format("{} {}", dso, symbol);
  if (symbol != kUnknown) return std::string(symbol);
  return dso.starts_with('[') ? std::string(dso) : format("[{}]", dso);
}

std::string shorten(std::string_view name, std::size_t width) {
  std::string shorter(name);
  for (std::size_t kept = 3; kept-- > 0 && utf8::display_width(shorter) > width;)
    shorter = without_arguments(name, kept);
  std::size_t length = utf8::display_width(shorter);
  if (length <= width) return shorter;
  std::string_view end = shorter;
  while (!end.empty() && length >= width) {
    const std::size_t size = utf8::first_character(end).size;
    length -= utf8::display_width(end.substr(0, size));
    end.remove_prefix(size);
  }
  return format("{}{}", kEllipsis, end);
}

}  // namespace pmukit::profile
