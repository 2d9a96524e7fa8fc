#include "profile/export/viewer/viewer.hpp"

#include "base/format.hpp"
#include "base/html/html.hpp"
#include "base/text.hpp"
#include "profile/export/gzip.hpp"
#include "profile/export/labels.hpp"
#include "profile/export/viewer/payload.hpp"

namespace pmukit::profile {
namespace {

constexpr std::string_view kBody[] = {
#include "viewer_body.inc"
};
constexpr std::string_view kStyles[] = {
#include "viewer_styles.inc"
};
constexpr std::string_view kScripts[] = {
#include "viewer_scripts.inc"
};

void append_base64(std::string& out, std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i)
      bits |= std::uint32_t{static_cast<unsigned char>(group[i])} << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) out += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
}

std::string names_of(const Timeline& timeline) {
  const std::vector<std::string>& names = timeline.recordings;
  return names.size() <= 3 ? join(names, " + ") : format("{} and {} more", names[0], names.size() - 1);
}

/// For where scripts don't run, as in the previews of many CI servers: each event's hottest functions.
std::string plain_summary(const ViewerContent& content) {
  constexpr std::size_t kRows = 30;
  const Profile& profile = content.timeline.profile;
  const Frames& frames = profile.frames;
  std::string text = "This page needs JavaScript for more than its hottest functions.\n";
  for (const EventId id : content.events) {
    Table<FrameId, Weight> by_frame(number_of(frames.end_id()));
    for (const Track& track : content.timeline.tracks) {
      if (track.event != id) continue;
      for (const TimedSample& sample : track.samples)
        by_frame[profile.stacks[sample.stack][0]] += {1, sample.period};
    }
    std::map<std::pair<NameId, NameId>, std::pair<FrameId, Weight>> functions;
    for (FrameId frame{}; frame != frames.end_id(); ++frame) {
      if (by_frame[frame].samples == 0) continue;
      functions.try_emplace({frames[frame].symbol, frames[frame].path}, frame, Weight())
          .first->second.second += by_frame[frame];
    }
    std::vector<std::pair<FrameId, Weight>> rows;
    rows.reserve(functions.size());
    for (const auto& [key, row] : functions) rows.push_back(row);
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.period; });
    rows.resize(std::min(rows.size(), kRows));
    const Event& event = profile.events[id];
    append(text, "\n{} samples of {}\n", event.total.samples, html::text(event.name));
    for (const auto& [frame, weight] : rows)
      append(text, "{:6.2f}%  {}\n", weight.percent_of(event.total), html::text(frame_label(frames, frame)));
  }
  return text;
}

}  // namespace

Result<std::string> to_viewer(const ViewerContent& content) {
  std::string title = names_of(content.timeline);
  if (content.baseline != nullptr) append(title, " against {}", names_of(*content.baseline));
  std::string page = html::head(title, kStyles);
  append(page, "<noscript><pre>{}</pre></noscript>\n", plain_summary(content));
  append(page, "<p id=\"command\" hidden>{}</p>\n<ul id=\"notes\" hidden>", html::text(content.command));
  for (const std::string& note : content.timeline.profile.notes)
    append(page, "<li>{}</li>", html::text(note));
  if (content.baseline != nullptr) {
    for (const std::string& note : content.baseline->profile.notes)
      append(page, "<li>The baseline: {}</li>", html::text(note));
  }
  append(page, "</ul>\n{}<script id=\"payload\" type=\"application/gzip\">", kBody[0]);
  append_base64(page, PMUKIT_TRY(gzip(viewer_payload(content))));
  return page.append("</script>\n").append(html::script(kScripts));
}

}  // namespace pmukit::profile
