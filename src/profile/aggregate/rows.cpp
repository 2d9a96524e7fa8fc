#include "profile/aggregate/rows.hpp"

#include <map>
#include <set>

#include "base/format.hpp"
#include "base/suggest.hpp"

namespace pmukit::profile {
namespace {

enum class RowId : std::uint32_t {};

/// Finds the row of a frame in a stack of some origin, and makes it if it is new.
class RowIndex {
 public:
  RowIndex(const Profile& profile, const RowQuery& query)
      : profile_(profile), query_(query), recent_(number_of(profile.frames.end_id())) {}

  /// Adds a stack's weight to a row, at most once.
  void credit(StackId stack, FrameId frame, bool is_self) {
    const OriginId origin = profile_.stacks.head(stack);
    Recent& recent = recent_[frame];
    if (recent.origin != origin) recent = {origin, row_of(origin, frame)};
    Row& row = rows_[recent.row];
    const bool is_first = std::exchange(last_stack_[recent.row], stack) != stack;
    if (is_first) row.inclusive += profile_.weights[stack];
    if (profile_.options.keeps_ranks && (query_.by_inclusive ? is_first : is_self))
      credits_.emplace_back(stack, recent.row);
    row.inlined = row.inlined && profile_.frames[frame].inlined;
    if (is_self) row.self += profile_.weights[stack];
    if (is_self && query_.keep_stacks) row.stacks.push_back(stack);
  }

  std::vector<Row> take() && {
    if (profile_.options.keeps_ranks) add_spreads();
    return std::move(rows_);
  }

 private:
  /// A rank has few of a job's stacks, so the ranks that lack a row come last, all at once.
  void add_spreads() {
    Table<RowId, std::uint64_t> periods(rows_.size());
    Table<RowId, Spread> spreads(rows_.size());
    std::vector<RowId> touched;
    for (const RankPart& rank : profile_.ranks) {
      for (const auto& [stack, period] : rank.periods) {
        auto credit = std::ranges::lower_bound(credits_, stack, {}, &Credit::first);
        for (; period != 0 && credit != credits_.end() && credit->first == stack; ++credit) {
          if (periods[credit->second] == 0) touched.push_back(credit->second);
          periods[credit->second] += period;
        }
      }
      for (const RowId row : std::exchange(touched, {}))
        spreads[row].add(static_cast<double>(std::exchange(periods[row], 0)), rank.number);
    }
    const auto ranks = static_cast<std::uint32_t>(profile_.ranks.size());
    for (RowId row{}; row != rows_.end_id(); ++row) {
      Spread& spread = rows_[row].spread.emplace(spreads[row]);
      spread.mean = static_cast<double>(query_.weight_of(rows_[row]).period) / ranks;
      if (std::exchange(spread.size, ranks) == ranks) continue;
      spread.min = 0;
      spread.min_at = -1;
    }
  }

  using Credit = std::pair<StackId, RowId>;
  struct Recent {
    OriginId origin = kNone<OriginId>;
    RowId row{};
  };

  RowId row_of(OriginId origin, FrameId id) {
    const Frame& frame = profile_.frames[id];
    const auto part = [&](Key key, NameId name) {
      return has_key(profile_.options.keys, key) ? name : NameId::empty;
    };
    const RowId row = ids_.add(origin, {part(Key::symbol, frame.symbol), part(Key::dso, frame.path),
                                        part(Key::srcline, frame.source)});
    if (row == rows_.end_id()) {
      rows_.push_back({origin, id});
      last_stack_.push_back(kNone<StackId>);
    }
    return row;
  }

  const Profile& profile_;
  const RowQuery& query_;
  Table<FrameId, Recent> recent_;
  Sequences<RowId, NameId, OriginId> ids_;
  Table<RowId, Row> rows_;
  Table<RowId, StackId> last_stack_;
  std::vector<Credit> credits_;  // In order of stacks.
};

Result<Table<FrameId, bool>> frames_named(const Frames& frames, const std::string& symbol) {
  Table<FrameId, bool> named = FrameFilter{Patterns({&symbol, 1})}.apply(frames);
  if (std::find(named.begin(), named.end(), true) != named.end()) return named;
  Suggester suggester(symbol);
  for (FrameId frame{}; frame != frames.end_id(); ++frame) suggester.consider(frames.symbol(frame));
  return fail(ErrorKind::usage, format("no stack has a function '{}'", symbol),
              suggester.remedy("`pmukit report --children` lists them"));
}

/// A process and an address in it. The kernel's lines are the same in every process.
using CacheLine = std::pair<std::uint32_t, std::string_view>;

CacheLine line_of(const Profile& profile, OriginId origin) {
  const std::string_view address = profile.frames.names[NameId{profile.value_of(origin, Key::dcacheline)}];
  return {address.starts_with("0xff") && address.size() == 18 ? 0 : profile.value_of(origin, Key::pid),
          address};
}

void keep_contended_lines(const Profile& profile, std::vector<Row>& rows) {
  struct Use {
    std::set<std::uint32_t> threads;
    bool changed = false;
    std::uint64_t period = 0;
  };
  // Loads and stores may be events of their own, so this looks at all of them.
  std::map<CacheLine, Use> uses;
  for (StackId id{}; id != profile.stacks.end_id(); ++id) {
    const OriginId origin = profile.stacks.head(id);
    Use& use = uses[line_of(profile, origin)];
    use.threads.insert(profile.value_of(origin, Key::tid));
    use.changed = use.changed || profile.weights[id].misses != 0 ||
                  profile.frames.names[NameId{profile.value_of(origin, Key::op)}] == "STORE";
    use.period += profile.weights[id].period;
  }
  std::erase_if(rows, [&](const Row& row) {
    const CacheLine line = line_of(profile, row.origin);
    return uses[line].threads.size() < 2 || !uses[line].changed || line.second == kUnknown;
  });
  const auto rank = [&](const Row& row) {
    const CacheLine line = line_of(profile, row.origin);
    return std::pair(uses[line].period, line);
  };
  std::stable_sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) { return rank(a) > rank(b); });
}

}  // namespace

Result<std::vector<Row>> tabulate(const Profile& profile, EventId event, const RowQuery& query) {
  const Table<FrameId, bool> passes = query.filter.apply(profile.frames);
  Table<FrameId, bool> is_subject;
  if (query.relation != Relation::none) is_subject = PMUKIT_TRY(frames_named(profile.frames, query.subject));
  RowIndex index(profile, query);
  for (StackId id{}; id != profile.stacks.end_id(); ++id) {
    if (profile.event_of(id) != event) continue;
    const std::span<const FrameId> frames = profile.stacks[id];
    for (std::size_t i = 0; i < frames.size(); ++i) {
      if (!passes[frames[i]]) continue;
      if (query.relation == Relation::callers && (i == 0 || !is_subject[frames[i - 1]])) continue;
      if (query.relation == Relation::callees && (i + 1 == frames.size() || !is_subject[frames[i + 1]]))
        continue;
      index.credit(id, frames[i], i == (query.relation == Relation::callers ? 1 : 0));
    }
  }
  std::vector<Row> rows = std::move(index).take();
  if (!query.by_inclusive) std::erase_if(rows, [](const Row& row) { return row.self.samples == 0; });
  const auto rank = [&](const Row& row) { return std::pair(query.weight_of(row).period, row.self.period); };
  std::stable_sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) { return rank(a) > rank(b); });
  if (query.contended_lines) keep_contended_lines(profile, rows);
  if (has_key(profile.options.keys, Key::time)) {
    std::stable_sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) {
      return profile.value_of(a.origin, Key::time) < profile.value_of(b.origin, Key::time);
    });
  }
  return rows;
}

Spread spread_of(const Profile& profile, EventId event) {
  Spread spread;
  for (const RankPart& rank : profile.ranks) {
    std::uint64_t total = 0;
    for (const auto& [stack, period] : rank.periods) total += profile.event_of(stack) == event ? period : 0;
    spread.add(static_cast<double>(total), rank.number);
  }
  return spread;
}

std::string key_text(const Profile& profile, const Row& row, Key key) {
  if (key == Key::symbol) return std::string(profile.frames.symbol(row.frame));
  if (key == Key::dso) return std::string(profile.frames.dso(row.frame));
  if (key == Key::srcline) return std::string(profile.frames.source(row.frame));
  const std::uint32_t value = profile.value_of(row.origin, key);
  if (key == Key::time) {
    const std::uint64_t quantum = profile.options.time_quantum;
    return format("{:.{}f}", static_cast<double>(value * quantum) / 1e9, quantum % 1'000'000 == 0 ? 3 : 6);
  }
  return is_number(key) ? std::to_string(static_cast<std::int32_t>(value))
                        : std::string(profile.frames.names[NameId{value}]);
}

std::vector<std::string> key_texts(const Profile& profile, const Row& row) {
  std::vector<std::string> texts;
  for (const Key key : profile.options.keys) texts.push_back(key_text(profile, row, key));
  return texts;
}

}  // namespace pmukit::profile
