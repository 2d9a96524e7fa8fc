#include <map>

#include "base/format.hpp"
#include "profile/export/export.hpp"
#include "profile/symbols/binaries.hpp"

namespace pmukit::profile {
namespace {

/// The format has no escapes, so what would end a frame or a line is replaced.
std::string folded_name(std::string name) {
  for (char& c : name) {
    if (c == ';') c = ':';
    if (static_cast<unsigned char>(c) < ' ') c = ' ';
  }
  return name;
}

}  // namespace

std::string frame_label(const Profile& profile, const Frame& frame) {
  const std::string_view symbol = profile.names[frame.symbol];
  const std::string_view dso = profile.dso(frame);
  if (symbol == kChanged) return format("{} {}", dso, symbol);
  if (symbol != kUnknown) return std::string(symbol);
  return dso.starts_with('[') ? std::string(dso) : format("[{}]", dso);
}

std::string to_folded(const Profile& profile, std::span<const Id> stacks, std::uint64_t Weight::*weight) {
  std::vector<std::string> labels;
  labels.reserve(profile.frames.size());
  for (const Frame& frame : profile.frames) labels.push_back(folded_name(frame_label(profile, frame)));
  std::map<std::string, std::uint64_t> totals;
  std::size_t size = 0;
  for (const Id id : stacks) {
    const Stack stack = profile.stack(id);
    std::string line = folded_name(std::string(profile.names[profile.origins[stack.origin].comm]));
    for (std::size_t i = stack.frames.size(); i-- > 0;) line.append(1, ';').append(labels[stack.frames[i]]);
    totals[line] += stack.weight.*weight;
    size += line.size() + 8;
  }
  std::string out;
  out.reserve(size);
  for (const auto& [line, total] : totals) append(out, "{} {}\n", line, total);
  return out;
}

}  // namespace pmukit::profile
