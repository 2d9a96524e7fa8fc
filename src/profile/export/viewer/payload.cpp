#include "profile/export/viewer/payload.hpp"

#include <bit>

#include "base/format.hpp"
#include "profile/aggregate/diff.hpp"
#include "profile/export/json.hpp"
#include "profile/export/labels.hpp"
#include "profile/export/stack_tree.hpp"

namespace pmukit::profile {
namespace {

/// A larger tree would make the page slow, and so does without the lines of calls, which merges many nodes.
constexpr std::size_t kMostNodesWithLines = 1'000'000;
/// A recording has at most this many ticks, which bounds the bits that a sample's time takes.
constexpr std::uint64_t kMostTicks = 10'000'000;

/// Arrays of numbers. Each is stored as all its lowest bytes, then all its second bytes and so on, which
/// compresses well and is quick to read.
class Columns {
 public:
  using Numbers = std::vector<std::uint64_t>;

  static std::uint64_t difference(std::uint64_t value, std::uint64_t expected) {
    return value >= expected ? 2 * (value - expected) : 2 * (expected - value) - 1;
  }

  void add(std::string_view name, const Numbers& numbers) {
    std::uint64_t all_bits = 0;
    for (const std::uint64_t number : numbers) all_bits |= number;
    const auto planes = (static_cast<std::size_t>(std::bit_width(all_bits)) + 7) / 8;
    index.push_back(format(R"(["{}",{},{}])", name, numbers.size(), planes));
    for (std::size_t plane = 0; plane < planes; ++plane) {
      for (const std::uint64_t number : numbers) bytes += static_cast<char>(number >> (8 * plane));
    }
  }

  std::vector<std::string> index;
  std::string bytes;
};

/// The page's functions and frames, which both sides of a comparison share.
class PageFrames {
 public:
  PageFrames() { of_name("all"); }

  /// For what is no code, such as a thread's name.
  std::uint32_t of_name(std::string_view name) {
    return frame(function({name, {}, kRole}, name, {}), FrameKind::other, {});
  }

  /// A function is a row of `report`; or given the binaries of the other side, one of `diff`.
  std::uint32_t function_of(const Frames& frames, FrameId id, const std::set<std::string_view>* other_dsos) {
    const std::string label = frame_label(frames, id);
    const std::string_view dso = frames.dso(id);
    if (other_dsos == nullptr) return function({frames.symbol(id), frames.path(id)}, label, dso);
    return function(
        {without_clone_suffix(std::string(frames.symbol(id))), other_dsos->contains(dso) ? dso : ""},
        without_clone_suffix(label), dso);
  }

  std::uint32_t frame(std::uint32_t function, FrameKind kind, SourceLine place) {
    return number_of(frames_.add(
        function, {static_cast<std::uint32_t>(kind), number_of(files_.add(place.file)), place.line}));
  }

  [[nodiscard]] const Names& files() const { return files_; }

  void write(std::string& json, Columns& columns) const {
    Columns::Numbers functions, kinds, files, lines;
    for (PageFrameId id{}; id != frames_.end_id(); ++id) {
      functions.push_back(frames_.head(id));
      kinds.push_back(frames_[id][0]);
      files.push_back(frames_[id][1]);
      lines.push_back(frames_[id][2]);
    }
    columns.add("frameFunction", functions);
    columns.add("frameKind", kinds);
    columns.add("frameFile", files);
    columns.add("frameLine", lines);
    append(json, R"("names":{},"binaries":{},)", json::array(labels_, json::text),
           json::array(dsos_, json::text));
  }

 private:
  enum class PageFunctionId : std::uint32_t {};
  enum class PageFrameId : std::uint32_t {};
  static constexpr std::uint32_t kRole = 1;
  struct Identity {
    std::string_view symbol;
    std::string_view binary;
    std::uint32_t role = 0;
  };

  std::uint32_t function(Identity identity, std::string_view label, std::string_view dso) {
    const std::uint32_t id =
        number_of(functions_.add(identity.role, {names_.add(identity.symbol), names_.add(identity.binary)}));
    if (id == labels_.size()) {
      labels_.emplace_back(label);
      dsos_.emplace_back(dso);
    }
    return id;
  }

  Names names_;
  Names files_;
  Sequences<PageFunctionId, NameId> functions_;
  std::vector<std::string> labels_, dsos_;
  Sequences<PageFrameId, std::uint32_t> frames_;
};

/// The profile, or its baseline.
struct Side {
  const Timeline* timeline = nullptr;
  std::span<const EventId> events;
  Table<FrameId, std::uint32_t> frames;           // The page's.
  Table<FrameId, std::uint32_t> lineless_frames;  // The same, where lines are left out.
  Table<StackId, std::uint32_t> stacks;           // In the tree.
};

class PayloadWriter {
 public:
  explicit PayloadWriter(const ViewerContent& content) : content_(content) {
    sides_.push_back({&content.timeline, content.events});
    if (content.baseline != nullptr) sides_.push_back({content.baseline, content.baseline_events});
    for (const Side& side : sides_) duration_ = std::max(duration_, side.timeline->duration);
    while (duration_ / tick_ > kMostTicks) tick_ *= 10;
  }

  std::string write() && {
    for (Side& side : sides_) map_frames(side);
    merge_stacks(true);
    const bool has_call_lines = tree_.nodes().size() <= kMostNodesWithLines;
    if (!has_call_lines) merge_stacks(false);
    frames_.write(json_, columns_);
    write_nodes();
    write_threads();
    write_samples();
    write_instructions();
    write_sources();
    return format(R"({{{}"duration":{},"tick":{},"hasCallLines":{},"leastPercent":{},"columns":{}}})"
                  "\n",
                  json_, duration_, tick_, has_call_lines, content_.least_percent,
                  json::array(columns_.index)) +
           columns_.bytes;
  }

 private:
  [[nodiscard]] bool is_baseline(const Side& side) const { return &side != sides_.data(); }

  void map_frames(Side& side) {
    const Frames& frames = side.timeline->profile.frames;
    const std::set<std::string_view> other_dsos =
        sides_.size() == 1 ? std::set<std::string_view>()
                           : dsos_of(sides_[is_baseline(side) ? 0 : 1].timeline->profile.frames);
    for (FrameId id{}; id != frames.end_id(); ++id) {
      const std::uint32_t function =
          frames_.function_of(frames, id, sides_.size() == 1 ? nullptr : &other_dsos);
      const FrameKind kind = kind_of(frames, id);
      side.lineless_frames.push_back(frames_.frame(function, kind, {}));
      // The baseline's lines are those of another version of the source.
      side.frames.push_back(
          frames_.frame(function, kind, is_baseline(side) ? SourceLine() : source_line_of(frames, id)));
    }
  }

  void merge_stacks(bool with_call_lines) {
    tree_ = {};
    std::vector<std::uint32_t> path;
    for (Side& side : sides_) {
      const Profile& profile = side.timeline->profile;
      side.stacks.assign(number_of(profile.stacks.end_id()), UINT32_MAX);
      for (const Track& track : side.timeline->tracks) {
        for (const TimedSample& sample : track.samples) {
          if (side.stacks[sample.stack] != UINT32_MAX) continue;
          const std::span<const FrameId> frames = profile.stacks[sample.stack];
          path.clear();
          // Two builds often have different names, which would keep all their stacks apart.
          if (sides_.size() == 1) path.push_back(frames_.of_name(profile.comm_of(sample.stack)));
          for (std::size_t i = frames.size(); i-- > 0;)
            path.push_back((with_call_lines || i == 0 ? side.frames : side.lineless_frames)[frames[i]]);
          side.stacks[sample.stack] = tree_.add(path);
        }
      }
    }
    tree_.merge();
  }

  /// A frame has few callees, so a node's frame is stored as its place among those of its parent's.
  void write_nodes() {
    const std::vector<StackTree::Node>& nodes = tree_.nodes();
    std::vector<std::vector<std::uint32_t>> callees;
    std::unordered_map<std::uint64_t, std::uint32_t> places;
    Columns::Numbers climbs, choices;
    for (std::uint32_t i = 1; i < nodes.size(); ++i) {
      std::uint64_t climb = 0;
      for (std::uint32_t node = i - 1; node != nodes[i].parent; node = nodes[node].parent) ++climb;
      climbs.push_back(climb);
      const std::size_t caller = nodes[nodes[i].parent].frame;
      if (caller >= callees.size()) callees.resize(caller + 1);
      const auto [place, is_new] = places.try_emplace(std::uint64_t{caller} << 32 | nodes[i].frame,
                                                      static_cast<std::uint32_t>(callees[caller].size()));
      if (is_new) callees[caller].push_back(nodes[i].frame);
      choices.push_back(place->second);
    }
    columns_.add("nodeClimb", climbs);
    columns_.add("nodeChoice", choices);
    write_lists("callee", callees);
  }

  void write_lists(const std::string& name, const std::vector<std::vector<std::uint32_t>>& lists) {
    Columns::Numbers sizes, items;
    for (const std::vector<std::uint32_t>& list : lists) {
      sizes.push_back(list.size());
      std::uint64_t last = 0;
      for (const std::uint64_t item : list)
        items.push_back(Columns::difference(item, std::exchange(last, item)));
    }
    columns_.add(name + "Counts", sizes);
    columns_.add(name + "Steps", items);
  }

  void write_threads() {
    std::vector<std::string> sides;
    sides.reserve(sides_.size());
    for (const Side& side : sides_) {
      const Timeline& timeline = *side.timeline;
      const Profile& profile = timeline.profile;
      const auto event = [&](EventId id) {
        const Event& own = profile.events[id];
        const bool is_latency = profile.options.unit == Unit::latency;
        return format(R"({{"name":{},"unit":"{}","isSpan":{},"hasStacks":{},"samples":{},"period":{}}})",
                      json::text(own.name),
                      is_latency       ? "cycles of latency"
                      : own.is_clock() ? "ns"
                                       : "events",
                      own.is_wall_clock(), own.has_stacks(), own.total.samples, own.total.period);
      };
      const auto thread = [&](const SampledThread& own) {
        return format(R"({{"recording":{},"pid":{},"tid":{},"name":{},"process":{}}})", own.recording,
                      own.pid, own.tid, json::text(profile.frames.names[own.name]),
                      json::text(profile.frames.names[own.process]));
      };
      const auto track = [&](const Track& own) {
        return format(R"({{"thread":{},"event":{},"count":{}}})", number_of(own.thread),
                      std::ranges::find(side.events, own.event) - side.events.begin(), own.samples.size());
      };
      sides.push_back(format(R"({{"recordings":{},"events":{},"threads":{},"tracks":{}}})",
                             json::array(timeline.recordings, json::text), json::array(side.events, event),
                             json::array(timeline.threads, thread), json::array(timeline.tracks, track)));
    }
    append(json_, R"("sides":{},)", json::array(sides));
  }

  void write_samples() {
    Columns::Numbers times, periods, nodes, sites;
    // For each frame, the instructions that were sampled in it. A sample has its place among those, from 1.
    std::vector<std::vector<std::uint32_t>> sampled;
    std::unordered_map<std::uint64_t, std::uint32_t> places;
    const auto place_of = [&](std::size_t frame, InstructionId instruction) -> std::uint32_t {
      if (instruction == kNone<InstructionId>) return 0;
      if (frame >= sampled.size()) sampled.resize(frame + 1);
      const auto [place, is_new] = places.try_emplace(std::uint64_t{frame} << 32 | number_of(instruction),
                                                      static_cast<std::uint32_t>(sampled[frame].size() + 1));
      if (is_new) sampled[frame].push_back(number_of(instruction));
      return place->second;
    };
    for (const Side& side : sides_) {
      for (const Track& track : side.timeline->tracks) {
        const bool is_span = side.timeline->profile.events[track.event].is_wall_clock();
        std::uint64_t last_time = 0, last_period = 0, last_node = 0;
        for (const TimedSample& sample : track.samples) {
          // Half ticks tell a time on a tick from one after it, so a range of whole ticks has the right
          // samples.
          const std::uint64_t time =
              is_span ? sample.time : sample.time / tick_ * 2 + (sample.time % tick_ != 0);
          times.push_back(
              Columns::difference(time, std::exchange(last_time, time) + (is_span ? sample.period : 0)));
          periods.push_back(Columns::difference(sample.period, std::exchange(last_period, sample.period)));
          const std::uint32_t node = tree_.node_of(side.stacks[sample.stack]);
          nodes.push_back(Columns::difference(node, std::exchange(last_node, node)));
          sites.push_back(
              is_baseline(side) ? 0 : place_of(tree_.nodes()[node].frame, content_.code.sites[sample.site]));
        }
      }
    }
    columns_.add("sampleTime", times);
    columns_.add("samplePeriod", periods);
    columns_.add("sampleNode", nodes);
    columns_.add("sampleSite", sites);
    write_lists("site", sampled);
  }

  void write_instructions() {
    const EmbeddedCode& code = content_.code;
    std::vector<std::vector<std::uint32_t>> chains;
    for (InlineChainId id{}; id != code.chains.end_id(); ++id) {
      chains.emplace_back();
      for (const FrameId frame : code.chains[id]) chains.back().push_back(sides_[0].frames[frame]);
    }
    write_lists("chain", chains);
    Columns::Numbers offsets, steps;
    std::uint64_t last_address = 0, last_chain = 0;
    for (InstructionId id{}; id != code.instructions.end_id(); ++id) {
      const auto& [address, text, chain] = code.instructions[id];
      offsets.push_back(std::ranges::binary_search(code.listings, id) ? 0 : address - last_address);
      last_address = address;
      steps.push_back(Columns::difference(number_of(chain), std::exchange(last_chain, number_of(chain))));
    }
    columns_.add("instructionOffset", offsets);
    columns_.add("instructionChain", steps);
    const auto listing = [&](InstructionId first) {
      return format(R"({{"first":{},"address":"{:#x}"}})", number_of(first),
                    code.instructions[first].address);
    };
    append(
        json_, R"("listings":{},"instructions":{},)", json::array(code.listings, listing),
        json::array(code.instructions, [](const auto& instruction) { return json::text(instruction.text); }));
  }

  void write_sources() {
    const auto& excerpts = content_.code.excerpts;
    std::vector<std::string> files;
    for (NameId id{}; id != frames_.files().end_id(); ++id) {
      const std::string_view name = frames_.files()[id];
      std::string& file = files.emplace_back(format(R"({{"name":{})", json::text(name)));
      if (const auto found = excerpts.find(name); found != excerpts.end()) {
        const EmbeddedCode::Excerpt& excerpt = found->second;
        std::uint32_t last = 0;
        append(file, R"(,"absence":{},"steps":{},"lines":{})", json::text(excerpt.absence),
               json::array(excerpt.lines,
                           [&](const auto& line) { return line.first - std::exchange(last, line.first); }),
               json::array(excerpt.lines, [](const auto& line) { return json::text(line.second); }));
      }
      file += '}';
    }
    append(json_, R"("files":{},)", json::array(files));
  }

  const ViewerContent& content_;
  std::vector<Side> sides_;
  std::uint64_t duration_ = 0;
  std::uint64_t tick_ = 1000;
  PageFrames frames_;
  StackTree tree_;
  std::string json_;
  Columns columns_;
};

}  // namespace

std::string viewer_payload(const ViewerContent& content) { return PayloadWriter(content).write(); }

}  // namespace pmukit::profile
