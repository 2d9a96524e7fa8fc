#include "cli/compat/reports/perf_graph.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "profile/aggregate/tree.hpp"
#include "profile/export/labels.hpp"

namespace pmukit::commands {
namespace {

using profile::FrameId;
using profile::StackId;
using profile::Weight;
using Shape = PerfGraphStyle::Shape;

constexpr std::string_view kGraphMargin = "            ";
constexpr std::string_view kGraphLevel = "          ";

class GraphDrawer {
 public:
  GraphDrawer(const profile::Profile& profile, profile::EventId event, const PerfGraphStyle& style,
              bool children)
      : profile_(profile),
        event_(event),
        style_(style),
        children_(children),
        callers_first_(style.callers_first.value_or(children)),
        total_(profile.events[event].total) {}

  std::vector<std::string> draw(std::span<const profile::Row> rows) {
    std::vector<std::vector<StackId>> chains = chains_of(rows);
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Weight& whole = children_ ? rows[i].inclusive : rows[i].self;
      const bool is_tree = style_.shape == Shape::graph || style_.shape == Shape::fractal;
      texts.push_back(is_tree ? draw_tree(chains[i], whole) : list_chains(std::move(chains[i])));
    }
    return texts;
  }

 private:
  using RowKey = std::tuple<profile::OriginId, profile::NameId, profile::NameId, profile::NameId>;

  [[nodiscard]] RowKey key_of(profile::OriginId origin, FrameId id) const {
    const auto part = [&](profile::Key key, profile::NameId name) {
      return has_key(profile_.options.keys, key) ? name : profile::NameId::empty;
    };
    const profile::Frame& frame = profile_.frames[id];
    return {origin, part(profile::Key::symbol, frame.symbol), part(profile::Key::dso, frame.path),
            part(profile::Key::srcline, frame.source)};
  }

  [[nodiscard]] double least_period() const {
    return static_cast<double>(total_.period) * style_.least_percent / 100;
  }

  /// Each row's chains, in `chains_`. A chain is stored with the frame that is shown first at its end.
  std::vector<std::vector<StackId>> chains_of(std::span<const profile::Row> rows) {
    std::map<RowKey, std::uint32_t> drawn;
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      if (static_cast<double>((children_ ? rows[i].inclusive : rows[i].self).period) >= least_period())
        drawn.emplace(key_of(rows[i].origin, rows[i].frame), i);
    }
    std::vector<std::vector<StackId>> chains(rows.size());
    std::vector<StackId> last_stack(rows.size(), profile::kNone<StackId>);
    std::vector<FrameId> chain;
    for (StackId id{}; id != profile_.stacks.end_id(); ++id) {
      if (profile_.event_of(id) != event_) continue;
      const std::span<const FrameId> stack = profile_.stacks[id];
      for (std::size_t at = 0; at < (children_ ? stack.size() : 1); ++at) {
        const auto row = drawn.find(key_of(profile_.stacks.head(id), stack[at]));
        if (row == drawn.end() || std::exchange(last_stack[row->second], id) == id) continue;
        // Callers first, a row shows how its own samples were reached, and where its children's fell.
        const std::span<const FrameId> part = !callers_first_ ? stack.subspan(at)
                                              : at == 0       ? stack
                                                              : stack.first(at + 1);
        chain.assign(part.begin(), part.end());
        if (!callers_first_) std::ranges::reverse(chain);
        const StackId added = chains_.stacks.add(profile::OriginId{row->second}, chain);
        if (added == chains_.weights.end_id()) {
          chains_.weights.emplace_back();
          chains[row->second].push_back(added);
        }
        chains_.weights[added] += profile_.weights[id];
      }
    }
    return chains;
  }

  [[nodiscard]] std::string label(FrameId frame) const {
    return utf8::printable(frame_label(profile_.frames, frame)) +
           (profile_.frames[frame].inlined ? " (inlined)" : "");
  }

  [[nodiscard]] std::string figure(const Weight& weight, const Weight& base) const {
    if (style_.figure == PerfGraphStyle::Figure::percent) return format("{:.2f}%", weight.percent_of(base));
    return std::to_string(style_.figure == PerfGraphStyle::Figure::count ? weight.samples : weight.period);
  }

  [[nodiscard]] std::string draw_tree(std::span<const StackId> chains, const Weight& whole) const {
    const std::vector<profile::CallNode> nodes =
        call_tree(chains_, chains, profile::Direction::callees, least_period());
    std::vector<bool> has_later_sibling(nodes.size());
    std::vector<bool> seen;
    for (std::size_t i = nodes.size(); i-- > 0;) {
      seen.resize(nodes[i].depth + 1);
      has_later_sibling[i] = seen.back();
      seen.back() = true;
    }
    std::string text;
    std::vector<std::pair<std::string, Weight>> path = {{std::string(kGraphMargin), whole}};
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const profile::CallNode& node = nodes[i];
      path.resize(node.depth + 1);
      std::string indent = path.back().first;
      const Weight& parent = path.back().second;
      if (node.weight.period != parent.period) {
        const char bar = has_later_sibling[i] ? '|' : ' ';
        append(text, "{0}|{1}\n{0}{2}--{3}--", indent, kGraphLevel, bar,
               figure(node.weight, style_.shape == Shape::fractal ? parent : total_));
        (indent += bar) += kGraphLevel;
      } else if (node.depth == 0) {
        append(text, "{0}|\n{0}---", indent);
        indent += "   ";
      } else {
        text += indent;
      }
      text += label(node.frame) + '\n';
      path.emplace_back(std::move(indent), node.weight);
    }
    return text.empty() ? text : text + '\n';
  }

  [[nodiscard]] std::string list_chains(std::vector<StackId> chains) const {
    std::ranges::stable_sort(chains, std::greater(), [&](StackId id) { return chains_.weights[id].period; });
    std::string text;
    for (const StackId id : chains) {
      if (static_cast<double>(chains_.weights[id].period) < least_period()) break;
      std::vector<std::string> labels;
      for (const FrameId frame : chains_.stacks[id]) labels.push_back(label(frame));
      std::ranges::reverse(labels);
      const std::string weight = figure(chains_.weights[id], total_);
      if (style_.shape == Shape::folded) {
        for (std::string& each : labels) std::ranges::replace(each, ';', ':');
        append(text, "{} {}\n", weight, join(labels, ";"));
      } else {
        append(text, "{0}{1}\n{0}     {2}\n\n", kGraphMargin.substr(1), weight,
               join(labels, format("\n{}    ", kGraphMargin)));
      }
    }
    return text;
  }

  const profile::Profile& profile_;
  const profile::EventId event_;
  const PerfGraphStyle& style_;
  const bool children_;
  const bool callers_first_;
  const Weight total_;
  profile::Profile chains_;  // Only its stacks and weights are used. A stack's origin is its row.
};

}  // namespace

Result<PerfGraphStyle> PerfGraphStyle::parse(std::string_view text) {
  constexpr std::string_view kShapes[] = {"none", "graph", "fractal", "flat", "folded"};
  constexpr std::string_view kFigures[] = {"percent", "period", "count"};
  PerfGraphStyle style;
  bool has_threshold = false;
  for (const std::string_view word : split(text, ',')) {
    const std::optional<double> number = parse_double(word);
    if (const auto* shape = std::ranges::find(kShapes, word); shape != std::end(kShapes)) {
      style.shape = static_cast<Shape>(shape - kShapes);
    } else if (const auto* figure = std::ranges::find(kFigures, word); figure != std::end(kFigures)) {
      style.figure = static_cast<Figure>(figure - kFigures);
    } else if (word == "caller" || word == "callee") {
      style.callers_first = word == "caller";
    } else if (number && *number >= 0 && !std::exchange(has_threshold, true)) {
      style.least_percent = *number;
    } else if (word != "function") {
      return fail(ErrorKind::usage, format("-g has '{}', which is not supported", word),
                  "give none, graph, fractal, flat or folded; a threshold; caller or callee; percent, period "
                  "or count");
    }
  }
  return style;
}

std::vector<std::string> draw_perf_graphs(const profile::Profile& profile, profile::EventId event,
                                          std::span<const profile::Row> rows, const PerfGraphStyle& style,
                                          bool children) {
  if (style.shape == Shape::none || !profile.events[event].has_stacks())
    return std::vector<std::string>(rows.size());
  return GraphDrawer(profile, event, style, children).draw(rows);
}

}  // namespace pmukit::commands
