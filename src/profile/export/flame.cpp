#include <map>

#include "base/format.hpp"
#include "base/utf8.hpp"
#include "profile/aggregate/tree.hpp"
#include "profile/export/export.hpp"

namespace pmukit::profile {
namespace {

constexpr std::string_view kFlamePage =
#include "flame_page.inc"
    ;

/// Text from a recording is only ever the content of an element, never part of a script or an attribute.
void append_html(std::string& out, std::string_view text) {
  for (const char c : utf8::printable(text)) {
    if (c == '<' || c == '>' || c == '&') {
      append(out, "&#{};", static_cast<int>(c));
    } else {
      out += c;
    }
  }
}

/// The page's two lists, as flame.html describes them.
class FlameData {
 public:
  std::uint32_t add_label(std::string_view kind, std::string_view name, std::string_view dso = {}) {
    labels_.append(kind).append(1, '\t');
    append_html(labels_, name);
    labels_ += '\t';
    append_html(labels_, dso);
    labels_ += '\n';
    return count_++;
  }
  void add_box(std::uint32_t depth, std::uint32_t label, Weight weight) {
    append(boxes_, "{} {} {} {}\n", depth, label, weight.samples, weight.period);
  }
  [[nodiscard]] std::string html() const {
    return format("<pre id=\"labels\" hidden>{}</pre>\n<pre id=\"boxes\" hidden>{}</pre>", labels_, boxes_);
  }

 private:
  std::string labels_;
  std::string boxes_;
  std::uint32_t count_ = 0;
};

}  // namespace

std::string to_flame_graph(const Profile& profile, EventId event, std::span<const StackId> stacks,
                           std::string_view title, double least_percent) {
  struct Thread {
    Weight weight;
    std::vector<StackId> stacks;
  };
  std::map<std::string_view, Thread> threads;
  Weight total;
  for (const StackId id : stacks) {
    Thread& thread = threads[profile.comm_of(id)];
    thread.weight += profile.weights[id];
    thread.stacks.push_back(id);
    total += profile.weights[id];
  }

  FlameData data;
  const Frames& frames = profile.frames;
  for (FrameId frame{}; frame != frames.end_id(); ++frame) {
    data.add_label(frames[frame].in_kernel ? "kernel"
                   : frames[frame].inlined ? "inlined"
                                           : "user",
                   frame_label(frames, frame), frames.dso(frame));
  }
  data.add_box(0, data.add_label("thread", "all"), total);
  const double least = static_cast<double>(total.period) * least_percent / 100;
  for (const auto& [name, thread] : threads) {
    data.add_box(1, data.add_label("thread", name), thread.weight);
    for (const CallNode& node : call_tree(profile, thread.stacks, Direction::callees, least)) {
      data.add_box(node.depth + 2, number_of(node.frame), node.weight);
    }
  }

  constexpr std::string_view kPlace = "<!-- recording -->";
  const std::size_t at = kFlamePage.find(kPlace);
  std::string page(kFlamePage.substr(0, at));
  page += "<h1>";
  append_html(page, format("{}: {} samples of {}", title, total.samples, profile.events[event].name));
  page += "</h1>\n";
  for (const std::string& note : profile.notes) {
    page += "<p class=\"note\">";
    append_html(page, note);
    page += "</p>\n";
  }
  return page.append(data.html()).append(kFlamePage.substr(at + kPlace.size()));
}

}  // namespace pmukit::profile
