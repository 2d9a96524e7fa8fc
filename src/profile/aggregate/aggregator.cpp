// Adds a stream's samples to a profile.
#include <set>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "profile/aggregate/profile.hpp"
#include "profile/perfdata/rank_record.hpp"
#include "profile/stream/data_source.hpp"

namespace pmukit::profile {
namespace {

constexpr std::uint64_t kCacheLineSize = 64;

class Aggregator {
 public:
  Aggregator(Profile& profile, SampleStream& stream, const SampleObserver& observer)
      : profile_(profile),
        options_(profile.options),
        stream_(stream),
        observer_(observer),
        events_(profile.match_events(stream.events())) {}

  void add(const Sample& sample) {
    const EventId event = events_[static_cast<std::size_t>(sample.event - stream_.events().data())];
    options_.unit == Unit::branch ? add_branches(event, sample) : add_sample(event, sample);
  }

  void finish_rank() { profile_.ranks.push_back({rank_, {periods_.begin(), periods_.end()}}); }

  /// Code without names deserves a word only where it hides much of the profile.
  void note_nameless_code() {
    constexpr std::uint64_t kOneIn = 10;
    std::set<std::string> notes;
    for (const auto& [binary, samples] : nameless_) {
      if (samples * kOneIn < selected_ || binary->remedy.empty()) continue;
      notes.insert(format("{} has no symbols for {} samples; {}", binary->path, samples, binary->remedy));
    }
    profile_.notes.insert(profile_.notes.end(), notes.begin(), notes.end());
  }

 private:
  using Branch = perfdata::BranchStack::Entry;

  [[nodiscard]] int find_rank() const {
    if (const std::optional<Rank> rank = perfdata::recorded_rank(stream_.all_records())) return rank->number;
    return rank_in_name(stream_.recording().name()).value_or(static_cast<int>(profile_.ranks.size()));
  }

  void add_sample(EventId event, const Sample& sample) {
    const Weight weight{
        1, options_.unit == Unit::latency ? std::max<std::uint64_t>(sample.weight, 1) : sample.period,
        sample.weight, sample.data_source != 0 && DataSource{sample.data_source}.is_hitm()};
    profile_.events[event].total += weight;
    profile_.events[event].total.period += sample.period_cut_off;
    if (sample.data_source != 0)
      profile_.events[event].has_snoops |= DataSource{sample.data_source}.snoop() != "N/A";
    if (!sample.selected) return;
    const Resolved& own = stream_.own_code();
    ++selected_;
    if (!own.has_symbol) ++nameless_[own.location->binary];
    if (!has_stacks_) return count(event, sample, {}, {&own.innermost, 1}, weight);

    const std::span<const StackEntry> entries = stream_.stack();
    stack_.clear();
    for (const StackEntry& entry : entries) {
      stack_.push_back(entry.code.innermost);
      if (!entry.code.has_inlines) continue;
      for (const FrameId frame : entry.code.location->frames.subspan(1)) stack_.push_back(frame);
    }
    if (stream_.is_truncated(entries.back())) profile_.events[event].truncated += weight;
    count(event, sample, {}, stack_, weight);
  }

  void add_branches(EventId event, const Sample& sample) {
    for (std::size_t i = 0; i < sample.branches.size(); ++i) {
      const Branch branch = sample.branches[i];
      if (branch.from == 0 && branch.to == 0) continue;  // A slot that the hardware hadn't filled.
      const Weight weight{1, 1, branch.cycles(), branch.mispredicted()};
      profile_.events[event].total += weight;
      profile_.events[event].has_predictions |= branch.mispredicted() || branch.predicted();
      if (sample.selected)
        count(event, sample, branch, stream_.locate_code(branch.from).frames.first(1), weight);
    }
  }

  [[gnu::always_inline]] void count(EventId event, const Sample& sample, const Branch& branch,
                                    std::span<const FrameId> stack, const Weight& weight) {
    bool is_new_origin = std::exchange(last_event_, event) != event;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (is_of_frame(options_.keys[i])) continue;
      const std::uint32_t value = value_of(options_.keys[i], sample, branch);
      is_new_origin |= std::exchange(values_[i], value) != value;
    }
    if (is_new_origin) origin_ = profile_.origins.add(event, values_);
    const StackId id = profile_.stacks.add(origin_, stack);
    if (id == profile_.weights.end_id()) profile_.weights.emplace_back();
    profile_.weights[id] += weight;
    if (options_.keeps_ranks) periods_[id] += weight.period;
    if (observer_) observer_(sample, id, weight);
  }

  std::uint32_t value_of(Key key, const Sample& sample, const Branch& branch) {
    switch (key) {
      case Key::comm:
        if (!options_.last_names) return number_of(sample.comm);
        return number_of(stream_.last_name_of(has_key(options_.keys, Key::tid) ? sample.tid : sample.pid));
      case Key::pid:
        return sample.pid;
      case Key::tid:
        return sample.tid;
      case Key::cpu:
        return sample.cpu;
      case Key::rank:
        return static_cast<std::uint32_t>(rank_);
      case Key::time:
        return static_cast<std::uint32_t>((sample.time - stream_.sample_times().first) /
                                          options_.time_quantum);
      default:
        return number_of(is_of_branch(key) ? branch_name(key, branch)
                                           : profile_.frames.names.add(access_text(key, sample)));
    }
  }

  NameId branch_name(Key key, const Branch& branch) {
    const bool from =
        key == Key::symbol_from || key == Key::dso_from || key == Key::srcline_from || key == Key::addr_from;
    const Location& location = stream_.locate_code(from ? branch.from : branch.to);
    Frames& frames = profile_.frames;
    if (key == Key::symbol_from || key == Key::symbol_to) return frames[location.frames[0]].symbol;
    if (is_line(key)) return frames[location.frames[0]].source;
    if (key == Key::dso_from || key == Key::dso_to) return frames.names.add(frames.dso(location.frames[0]));
    if (location.symbol == nullptr) return frames.names.add(hex(from ? branch.from : branch.to));
    return frames.names.add(
        format("{}+{:#x}", frames.symbol(location.frames.back()), location.address - location.symbol->start));
  }

  std::string access_text(Key key, const Sample& sample) {
    const DataSource source{sample.data_source};
    if (key == Key::op) return std::string(source.operation());
    if (key == Key::mem) return source.level();
    if (key == Key::snoop) return std::string(source.snoop());
    if (key == Key::tlb) return source.tlb();
    if (key == Key::locked) return std::string(source.locked());
    if (sample.address == 0) return std::string(kUnknown);
    if (key == Key::daddr) return hex(sample.address);
    if (key == Key::dcacheline) return hex(sample.address / kCacheLineSize * kCacheLineSize);
    const Place place = stream_.locate_data(sample.address);
    if (!place.address) return std::string(kUnknown);
    if (key == Key::dso_daddr) return place.binary->path.substr(place.binary->path.rfind('/') + 1);
    const Symbol* variable = place.binary->elf->variable_at(*place.address);
    return variable != nullptr ? demangle(variable->name) : std::string(kUnknown);
  }

  Profile& profile_;
  const ProfileOptions& options_;
  SampleStream& stream_;
  const SampleObserver& observer_;
  std::vector<EventId> events_;
  std::vector<FrameId> stack_;
  std::vector<std::uint32_t> values_ = std::vector<std::uint32_t>(options_.keys.size());
  bool has_stacks_ = options_.stacks && std::ranges::any_of(profile_.events, &Event::has_stacks);
  EventId last_event_ = kNone<EventId>;
  OriginId origin_{};
  int rank_ = options_.keeps_ranks || has_key(options_.keys, Key::rank) ? find_rank() : 0;
  std::unordered_map<StackId, std::uint64_t> periods_;
  std::uint64_t selected_ = 0;
  std::map<const Binary*, std::uint64_t> nameless_;
};

Result<void> check_fields(const ProfileOptions& options, const SampleStream& stream) {
  if (has_key(options.keys, Key::cpu)) PMUKIT_TRY(stream.require(PERF_SAMPLE_CPU));
  if (has_key(options.keys, Key::time)) PMUKIT_TRY(stream.require(PERF_SAMPLE_TIME));
  const auto lacks = [&](std::uint64_t fields) {
    return std::ranges::none_of(stream.events(),
                                [&](const perfdata::EventType& event) { return event.has(fields); });
  };
  const std::string& name = stream.recording().name();
  if (options.unit == Unit::branch && lacks(PERF_SAMPLE_BRANCH_STACK)) {
    return fail(ErrorKind::usage, "the recording has no branch stacks", "record with -b", name);
  }
  if (std::ranges::any_of(options.keys, is_of_access) && lacks(PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)) {
    return fail(ErrorKind::usage, "the recording has no memory accesses",
                "record with `pmukit mem record`, or -d", name);
  }
  return {};
}

}  // namespace

Result<void> Profile::add(SampleStream& stream, const SampleObserver& observer) {
  PMUKIT_TRY(check_fields(options, stream));
  if (has_key(options.keys, Key::time)) stream.split_at_slices(options.time_quantum);
  Aggregator aggregator(*this, stream, observer);
  while (const Sample* sample = stream.next()) aggregator.add(*sample);
  for (const std::string& note : stream.notes()) {
    if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
  }
  aggregator.finish_rank();
  aggregator.note_nameless_code();
  return stream.status();
}

}  // namespace pmukit::profile
