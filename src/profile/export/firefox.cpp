#include "profile/export/firefox.hpp"

#include "base/text.hpp"
#include "profile/export/gzip.hpp"
#include "profile/export/json.hpp"
#include "profile/export/labels.hpp"
#include "profile/export/stack_tree.hpp"

namespace pmukit::profile {
namespace {

/// The name and colour of each FrameKind, in that order. Grey marks the default.
constexpr std::pair<std::string_view, std::string_view> kCategories[] = {
    {"User", "yellow"}, {"Inlined", "lightblue"},        {"Kernel", "orange"},
    {"JIT", "green"},   {"Waiting for a CPU", "purple"}, {"Waiting", "blue"},
    {"Other", "grey"}};

std::string repeated(std::string_view value, std::size_t count) {
  return json::array(std::vector(count, value));
}

std::string milliseconds(std::uint64_t nanoseconds) {
  return format("{}", static_cast<double>(nanoseconds) / 1e6);
}

class FirefoxWriter {
 public:
  FirefoxWriter(const Timeline& timeline, EventId event)
      : timeline_(timeline), profile_(timeline.profile), event_(profile_.events[event]) {
    std::vector<std::uint32_t> path;
    for (StackId id{}; id != profile_.stacks.end_id(); ++id) stacks_.push_back(UINT32_MAX);
    for (const Track& track : timeline.tracks) {
      for (const TimedSample& sample : track.samples) {
        if (stacks_[sample.stack] != UINT32_MAX) continue;
        const std::span<const FrameId> frames = profile_.stacks[sample.stack];
        path.clear();
        for (std::size_t i = frames.size(); i-- > 0;) path.push_back(number_of(frames[i]));
        stacks_[sample.stack] = tree_.add(path);
      }
    }
    tree_.merge();
  }

  std::string write(std::string_view command) && {
    const std::string tables = code_tables();
    std::vector<std::string> strings;
    for (NameId id{}; id != strings_.end_id(); ++id) strings.push_back(json::text(strings_[id]));
    return format(R"({{"meta":{},"libs":[],"pages":[],"shared":{{{},{},"stringArray":{}}},"threads":{}}})",
                  meta(command), tables, stack_table(), json::array(strings),
                  json::array(timeline_.tracks, [&](const Track& track) { return thread(track); }));
  }

 private:
  [[nodiscard]] std::string meta(std::string_view command) const {
    const auto category = [](const auto& each) {
      return format(R"({{"name":"{}","color":"{}","subcategories":["Other"]}})", each.first, each.second);
    };
    const auto note = [](const std::string& text) {
      return format(R"({{"label":"Note","format":"string","value":{}}})", json::text(text));
    };
    const bool is_regular = event_.is_clock() && !event_.is_wall_clock() && event_.total.samples != 0;
    return format(
        R"({{"version":33,"preprocessedProfileVersion":60,"product":{},"importedFrom":"pmukit","arguments":{},)"
        R"("interval":{},"startTime":0,"processType":0,"stackwalk":{},"symbolicated":true,)"
        R"("symbolicationNotSupported":true,"usesOnlyOneStackType":true,"sourceCodeIsNotOnSearchfox":true,)"
        R"("sampleUnits":{{"time":"ms","eventDelay":"ms","threadCPUDelta":"{}"}},"markerSchema":[],)"
        R"("categories":{},"extra":[{{"label":"Recording","entries":{}}}]}})",
        json::text(format("{} of {}", event_.name, join(timeline_.recordings, " + "))), json::text(command),
        is_regular ? milliseconds(std::max<std::uint64_t>(event_.total.period / event_.total.samples, 1))
                   : "1",
        event_.has_stacks() ? 1 : 0, event_.is_clock() ? "ns" : "variable CPU cycles",
        json::array(kCategories, category), json::array(profile_.notes, note));
  }

  /// Frames, and the functions, binaries and source files that they are in.
  std::string code_tables() {
    enum class FuncId : std::uint32_t {};
    const Frames& frames = profile_.frames;
    Sequences<FuncId, NameId> funcs;
    std::map<NameId, std::size_t> resources, sources;
    std::vector<std::uint32_t> frame_funcs, frame_categories, func_names, resource_names, source_names;
    std::vector<std::string> frame_lines, func_resources, func_sources;
    const auto index_in = [&](auto& indexes, auto& names, std::string_view key, std::string_view name) {
      const auto [entry, is_new] = indexes.try_emplace(strings_.add(key), names.size());
      if (is_new) names.push_back(number_of(strings_.add(name)));
      return std::to_string(entry->second);
    };
    std::vector<std::string_view> func_files;
    for (FrameId id{}; id != frames.end_id(); ++id) {
      const SourceLine place = source_line_of(frames, id);
      const std::uint32_t func = number_of(funcs.add(0, {frames[id].symbol, frames[id].path}));
      if (func == func_names.size()) {
        func_names.push_back(number_of(strings_.add(frame_label(frames, id))));
        func_resources.push_back(index_in(resources, resource_names, frames.path(id), frames.dso(id)));
        func_sources.emplace_back("null");
        func_files.emplace_back();
      }
      // The format gives a function one file, so its lines in any other are left out.
      if (func_files[func].empty() && place.line != 0) {
        func_files[func] = place.file;
        func_sources[func] = index_in(sources, source_names, place.file, place.file);
      }
      frame_lines.push_back(place.line != 0 && place.file == func_files[func] ? std::to_string(place.line)
                                                                              : "null");
      frame_funcs.push_back(func);
      frame_categories.push_back(static_cast<std::uint32_t>(kind_of(frames, id)));
    }

    const std::size_t count = frame_funcs.size();
    std::string out = format(
        R"("frameTable":{{"length":{0},"func":{1},"category":{2},"line":{3},"address":{4},"inlineDepth":{5},)"
        R"("subcategory":{5},"nativeSymbol":{6},"innerWindowID":{6},"column":{6}}},)",
        count, json::array(frame_funcs), json::array(frame_categories), json::array(frame_lines),
        repeated("-1", count), repeated("0", count), repeated("null", count));
    append(
        out,
        R"("funcTable":{{"length":{0},"name":{1},"resource":{2},"source":{3},"isJS":{4},"relevantForJS":{4},)"
        R"("lineNumber":{5},"columnNumber":{5}}},)",
        func_names.size(), json::array(func_names), json::array(func_resources), json::array(func_sources),
        repeated("false", func_names.size()), repeated("null", func_names.size()));
    constexpr std::string_view kLibraryResource = "1";
    append(out, R"("resourceTable":{{"length":{0},"name":{1},"type":{2},"lib":{3},"host":{3}}},)",
           resources.size(), json::array(resource_names), repeated(kLibraryResource, resources.size()),
           repeated("null", resources.size()));
    append(out, R"("sources":{{"length":{},"filename":{},"uuid":{}}},)", sources.size(),
           json::array(source_names), repeated("null", sources.size()));
    return out + R"("nativeSymbols":{"length":0,"libIndex":[],"address":[],"name":[],"functionSize":[]})";
  }

  /// It has no root, so each node is one place earlier than in the tree.
  [[nodiscard]] std::string stack_table() const {
    const auto nodes = std::span(tree_.nodes()).subspan(1);
    return format(R"("stackTable":{{"length":{},"frame":{},"prefix":{}}})", nodes.size(),
                  json::array(nodes, [](StackTree::Node node) { return node.frame; }),
                  json::array(nodes, [](StackTree::Node node) {
                    return node.parent == 0 ? "null" : std::to_string(node.parent - 1);
                  }));
  }

  /// The profiler takes each sample to be at one moment, so a long wait becomes many short ones, each at its
  /// start.
  [[nodiscard]] std::vector<TimedSample> in_pieces(const std::vector<TimedSample>& samples) const {
    constexpr std::uint64_t kMostPieces = 500;
    const std::uint64_t usual = std::max<std::uint64_t>(timeline_.duration / kMostPieces, 1'000'000);
    std::vector<TimedSample> pieces;
    for (const TimedSample& sample : samples) {
      const std::uint64_t longest = std::max(usual, sample.period / kMostPieces);
      for (std::uint64_t left = sample.period; left != 0; left -= pieces.back().period)
        pieces.push_back({sample.time - std::min(left, sample.time), std::min(left, longest), sample.stack});
    }
    std::ranges::stable_sort(pieces, {}, &TimedSample::time);
    return pieces;
  }

  [[nodiscard]] std::string sample_table(const std::vector<TimedSample>& samples) const {
    const bool is_time = event_.is_clock() && profile_.options.unit == Unit::event;
    std::string out = format(
        R"({{"length":{},"stack":{},"time":{},"weightType":"{}","weight":{})", samples.size(),
        json::array(samples,
                    [&](const TimedSample& sample) { return tree_.node_of(stacks_[sample.stack]) - 1; }),
        json::array(samples, [](const TimedSample& sample) { return milliseconds(sample.time); }),
        is_time ? "tracing-ms" : "samples", json::array(samples, [&](const TimedSample& sample) {
          return is_time ? milliseconds(sample.period) : std::to_string(sample.period);
        }));
    // This sets the height of a thread's graph, which would otherwise be full between any two samples.
    if (!event_.is_wall_clock())
      append(out, R"(,"threadCPUDelta":{})",
             json::array(samples, [](const TimedSample& sample) { return sample.period; }));
    return out + '}';
  }

  [[nodiscard]] std::string thread(const Track& track) const {
    const SampledThread& thread = timeline_.threads[track.thread];
    const Names& names = profile_.frames.names;
    // Recordings from several machines may have the same numbers.
    const std::string suffix = thread.recording == 0 ? "" : format(".{}", thread.recording);
    return format(
        R"({{"name":{},"processName":{},"pid":"{}{}","tid":"{}{}","isMainThread":{},"processType":"default",)"
        R"("processStartupTime":0,"processShutdownTime":null,"registerTime":0,"unregisterTime":null,"pausedRanges":[],)"
        R"("markers":{{"length":0,"data":[],"name":[],"startTime":[],"endTime":[],"phase":[],"category":[]}},"samples":{}}})",
        json::text(names[thread.name]), json::text(names[thread.process]), thread.pid, suffix, thread.tid,
        suffix, thread.pid == thread.tid,
        event_.is_wall_clock() ? sample_table(in_pieces(track.samples)) : sample_table(track.samples));
  }

  const Timeline& timeline_;
  const Profile& profile_;
  const Event& event_;
  StackTree tree_;
  Table<StackId, std::uint32_t> stacks_;  // In the tree.
  Names strings_;
};

}  // namespace

Result<std::string> to_firefox(const Timeline& timeline, EventId event, std::string_view command) {
  return gzip(FirefoxWriter(timeline, event).write(command));
}

}  // namespace pmukit::profile
