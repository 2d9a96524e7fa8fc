#include <map>

#include "base/format.hpp"
#include "base/utf8.hpp"
#include "profile/export/export.hpp"

namespace pmukit::profile {
namespace {

/// The format has no escapes, so what would end a frame or a line is replaced.
std::string folded_name(std::string name) {
  std::ranges::replace(name, ';', ':');
  std::ranges::replace(name, '\t', ' ');
  return utf8::printable(name);
}

}  // namespace

std::string to_folded(const Profile& profile, std::span<const StackId> stacks,
                      std::uint64_t Weight::*weight) {
  Table<FrameId, std::string> labels;
  for (FrameId frame{}; frame != profile.frames.end_id(); ++frame) {
    labels.push_back(folded_name(frame_label(profile.frames, frame)));
  }
  std::map<std::string, std::uint64_t> totals;
  for (const StackId id : stacks) {
    const std::span<const FrameId> frames = profile.stacks[id];
    std::string line = folded_name(std::string(profile.comm_of(id)));
    for (std::size_t i = frames.size(); i-- > 0;) line.append(1, ';').append(labels[frames[i]]);
    totals[std::move(line)] += profile.weights[id].*weight;
  }
  std::string out;
  for (const auto& [line, total] : totals) append(out, "{} {}\n", line, total);
  return out;
}

}  // namespace pmukit::profile
