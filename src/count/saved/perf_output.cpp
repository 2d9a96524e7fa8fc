#include "count/saved/perf_output.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "count/saved/json_io.hpp"

namespace pmukit::saved {
namespace {

/// Of one interval or run.
constexpr std::size_t kMostPerfValues = 1'000'000;
/// Of the whole file. An interval has a place for each event of each thread, though few of them may run.
constexpr std::size_t kMostPerfPlaces = 100'000'000;
constexpr std::size_t kLongestPerfLine = 16384;
constexpr std::string_view kUsualSeparators = ",;\t|: ";

/// One count, as its line has it.
struct PerfLine {
  std::optional<double> time;
  Aggregation aggregation = Aggregation::all;
  Aggregate aggregate;
  std::string count;  // Empty on a line that only goes on with perf's metrics.
  std::string unit;
  std::string event;
  std::uint64_t running = 0;
  double percent = 100;
  std::optional<double> figure;
  std::string figure_unit;  // pmukit's own -x and -j put a partial or simulated count's status here.
};

/// perf writes numbers as the locale does.
std::optional<double> parse_decimal(std::string_view text) {
  std::string plain(text);
  std::ranges::replace(plain, ',', '.');
  return !plain.empty() && is_digit(plain[0]) ? parse_double(plain) : std::nullopt;
}

bool has_decimals(std::string_view text, std::size_t decimals) {
  return text.size() > decimals + 1 && !is_digit(text[text.size() - decimals - 1]) && parse_decimal(text);
}

bool is_count(std::string_view text) { return text.starts_with("<not") || parse_decimal(text); }

std::optional<int> parse_id(std::string_view text) {
  const std::optional<std::uint64_t> id = parse_unsigned(text, 10);
  return id && *id <= INT_MAX ? std::optional(static_cast<int>(*id)) : std::nullopt;
}

/// "CPU3", "N0", "S0-D0-C1" and their kin.
bool take_cpu_label(std::string_view label, PerfLine& line) {
  struct Part {
    std::string_view prefix;
    int Aggregate::*id;
    Aggregation aggregation;
  };
  constexpr std::array kParts = {Part{"CPU", &Aggregate::cpu, Aggregation::cpu},
                                 Part{"N", &Aggregate::node, Aggregation::node},
                                 Part{"S", &Aggregate::socket, Aggregation::socket},
                                 Part{"D", &Aggregate::die, Aggregation::die},
                                 Part{"C", &Aggregate::core, Aggregation::core},
                                 Part{"CLS", &Aggregate::cluster, Aggregation::cluster},
                                 Part{"ID", &Aggregate::cache, Aggregation::cache}};
  PerfLine labelled = line;
  for (const std::string_view piece : split(label, '-')) {
    if (labelled.aggregate.die >= 0 && piece.size() == 2 && piece[0] == 'L') continue;  // A cache's level.
    const auto* part = std::ranges::find_if(kParts, [&](const Part& each) {
      return piece.starts_with(each.prefix) && parse_id(piece.substr(each.prefix.size()));
    });
    if (part == kParts.end()) return false;
    labelled.aggregate.*part->id = parse_id(piece.substr(part->prefix.size())).value_or(0);
    labelled.aggregation = part->aggregation;
  }
  line = std::move(labelled);
  return line.aggregation != Aggregation::all;
}

/// "gzip-4711"
bool take_thread_label(std::string_view label, PerfLine& line) {
  const std::size_t dash = label.rfind('-');
  const std::optional<int> thread = dash != label.npos ? parse_id(label.substr(dash + 1)) : std::nullopt;
  if (!thread) return false;
  line.aggregation = Aggregation::thread;
  line.aggregate = {.thread = *thread, .comm = std::string(label.substr(0, dash))};
  return true;
}

/// perf quotes nothing, but pmukit and spreadsheets do.
std::vector<std::string> split_fields(std::string_view text, char separator) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string& field = fields.back();
    if (text[i] == '"' && quoted && text.substr(i + 1).starts_with('"')) {
      field += text[++i];
    } else if (text[i] == '"' && (quoted || field.empty())) {
      quoted = !quoted;
    } else if (text[i] == separator && !quoted && field != "<not") {
      fields.emplace_back();
    } else {
      field += text[i];
    }
  }
  for (std::string& field : fields) field = std::string(trim(field));
  return fields;
}

using Fields = std::span<const std::string>;

/// Takes "[time,][aggregate,[cpus,]]", and leaves `rest` at the count.
bool take_prefix(Fields& rest, char separator, PerfLine& line) {
  constexpr std::size_t kTimeDecimals = 9;
  constexpr std::size_t kLongestComm = 16;
  if (has_decimals(rest[0], kTimeDecimals)) line.time = parse_decimal(rest[0]);
  if (line.time || rest[0] == "summary") rest = rest.subspan(1);
  if (rest.size() < 3) return false;
  if (take_cpu_label(rest[0], line)) {
    const std::optional<int> cpus = parse_id(rest[1]);
    const bool has_cpus = cpus && line.aggregation != Aggregation::cpu;
    if (has_cpus) line.aggregate.cpus = static_cast<std::uint32_t>(*cpus);
    rest = rest.subspan(has_cpus ? 2 : 1);
    return true;
  }
  if (rest[0].empty() || is_count(rest[0])) return true;
  for (std::size_t size = 1; size < std::min(rest.size(), kLongestComm); ++size) {
    if (!take_thread_label(join(rest.first(size), {&separator, 1}), line)) continue;
    rest = rest.subspan(size);
    return true;
  }
  return false;
}

/// Takes "event[,cgroup]". A PMU's terms have commas of their own.
void take_names(Fields names, char separator, PerfLine& line) {
  std::size_t size = separator == ':' || separator == ' ' ? names.size() : 1;
  if (size == 1 && std::ranges::count(names[0], '/') == 1 && !names[0].starts_with("mem:")) {
    const auto end = std::find_if(names.begin() + 1, names.end(),
                                  [](const std::string& each) { return each.find('/') != each.npos; });
    if (end != names.end()) size = static_cast<std::size_t>(end - names.begin()) + 1;
  }
  line.event = join(names.first(size), {&separator, 1});
  line.aggregate.cgroup = join(names.subspan(size), {&separator, 1});
}

/// "PREFIX,count,unit,event,[cgroup,][variance%,]running,percent[,figure,unit]"
std::optional<PerfLine> parse_separated(std::string_view text, char separator) {
  const std::vector<std::string> fields =
      split_fields(text.substr(std::min(text.find_first_not_of(' '), text.size())), separator);
  Fields rest = fields;
  PerfLine line;
  if (!take_prefix(rest, separator, line) || rest.size() < 3) return std::nullopt;
  if (rest[0].empty()) return rest[1].empty() && rest[2].empty() ? std::optional(line) : std::nullopt;
  std::size_t running = 3;
  while (running + 1 < rest.size() &&
         !(parse_unsigned(rest[running], 10) && has_decimals(rest[running + 1], 2)))
    ++running;
  if (running + 1 >= rest.size() || !is_count(rest[0]) || is_count(rest[1])) return std::nullopt;
  line.count = rest[0];
  line.unit = rest[1];
  const bool has_variance = running > 3 && rest[running - 1].ends_with('%');
  take_names(rest.subspan(2, running - (has_variance ? 3 : 2)), separator, line);
  line.running = parse_unsigned(rest[running], 10).value_or(0);
  line.percent = parse_decimal(rest[running + 1]).value_or(0);
  rest = rest.subspan(running + 2);
  if (!rest.empty() && rest[0].ends_with('%')) rest = rest.subspan(1);
  if (rest.size() > 1) {
    line.figure = parse_decimal(rest[0]);
    line.figure_unit = trim(join(rest.subspan(1), separator == ' ' ? " " : ""));
  }
  return line;
}

std::optional<PerfLine> parse_json_line(std::string_view text) {
  nlohmann::json object = parse_object(text);
  // Some releases write a metric as -nan, or leave its braces open.
  const std::size_t metric = text.find(R"(, "metric-value")");
  if (object.is_null() && metric != text.npos)
    object = parse_object(std::string(text.substr(0, metric)) + '}');
  const auto field = [&](std::string_view name) -> std::string {
    const auto found = object.find(name);
    if (found == object.end()) return {};
    return found->is_string() ? found->get<std::string>() : found->is_number() ? found->dump() : "";
  };
  PerfLine line{.time = parse_decimal(field("interval")),
                .count = field("counter-value"),
                .unit = field("unit"),
                .event = field("event"),
                .running = parse_unsigned(field("event-runtime"), 10).value_or(0),
                .figure = parse_decimal(field("metric-value")),
                .figure_unit = field("metric-unit")};
  if (line.count.empty())
    return text.find("\"metric-value\"") != text.npos ? std::optional(line) : std::nullopt;
  const std::optional<double> percent = parse_decimal(field("pcnt-running"));
  if (!percent || !is_count(line.count)) return std::nullopt;
  line.percent = *percent;
  if (!field("status").empty())
    line.figure_unit = field("reason").empty() ? field("status") : "partial count";
  if (!field("cpu").empty() && !take_cpu_label("CPU" + field("cpu"), line)) return std::nullopt;
  if (!field("thread").empty() && !take_thread_label(field("thread"), line)) return std::nullopt;
  for (const std::string_view name : {"core", "cluster", "cache", "die", "socket", "node"}) {
    if (!field(name).empty() && !take_cpu_label(field(name), line)) return std::nullopt;
  }
  for (const std::string_view name : {"aggregate-number", "counters"})
    line.aggregate.cpus += static_cast<std::uint32_t>(parse_id(field(name)).value_or(0));
  line.aggregate.cgroup = field("cgroup");
  return line;
}

Subject subject_of(const PerfLine& line) {
  const bool is_clock = line.unit == "msec";
  Subject subject{.name = line.event, .unit = is_clock ? "ns" : line.unit, .is_clock = is_clock};
  if (const std::size_t box = line.event.rfind(" ["); box != std::string::npos && line.event.ends_with(']')) {
    subject.name.resize(box);
    subject.pmu = line.event.substr(box + 2, line.event.size() - box - 3);
  }
  return subject;
}

Value value_of(const PerfLine& line, RatioUnits& units) {
  const std::optional<double> number = parse_decimal(line.count);
  if (!number) {
    const bool unsupported = line.count.find("supported") != std::string::npos;
    return {.status = unsupported ? Status::unsupported : Status::not_counted};
  }
  Value value{
      .value = *number, .status = Status::exact, .coverage = line.percent / 100, .running = line.running};
  if (line.unit == "msec") value.value = std::round(*number * 1e6);
  // Beyond 2^53, a double would lose its last digits.
  const auto [whole, fraction] = cut(line.count, '.');
  if (line.unit != "msec" && fraction.find_first_not_of('0') == fraction.npos)
    value.count = parse_unsigned(whole, 10);
  if (line.percent < 100) {
    value.status = Status::estimated;
    value.reason = format("perf scaled it from {:.2f}% of the time", line.percent);
  }
  if (line.figure_unit.starts_with("partial count")) {
    value.status = Status::estimated;
    value.partial = true;
    value.reason = "some of the work is missing from it";
  } else if (line.figure && !line.figure_unit.empty() && line.figure_unit != "(null)") {
    value.ratio = {*line.figure, *units.insert(line.figure_unit).first};
  }
  if (line.figure_unit.find("simulated") != std::string::npos) value.status = Status::simulated;
  return value;
}

class PerfOutput final : public Source {
 public:
  explicit PerfOutput(std::string name) : Source(std::move(name)) { header_.from_perf = true; }

  Result<void> parse(std::string_view text) {
    std::size_t number = 0;
    std::size_t strays = 0;
    std::size_t first_stray = 0;
    for (std::string_view line; !text.empty();) {
      std::tie(line, text) = cut(text, '\n');
      ++number;
      if (line.starts_with("# started on")) starts_run_ = true;
      if (trim(line).empty() || line.starts_with('#')) continue;
      const std::optional<PerfLine> parsed = parse_line(line);
      if (!parsed || !is_sound(*parsed)) {
        if (strays++ == 0) first_stray = number;
      } else if (const Result<void> added = parsed->count.empty() ? Result<void>() : add(*parsed); !added) {
        return fail_at(format("{}:{}", name_, number), added.error());
      }
    }
    if (blocks_.empty()) {
      return fail(
          ErrorKind::bad_input, "it holds neither saved counts nor the counts of perf's -x or -j",
          "make it with `pmukit stat record`, or `LC_ALL=C perf stat -x, -o FILE` without --metric-only",
          name_);
    }
    if (strays != 0) {
      stray_note_ = {ErrorKind::bad_input,
                     strays == 1
                         ? "this line is no count, and is passed over"
                         : format("this line and {} more are no counts, and are passed over", strays - 1),
                     {},
                     format("{}:{}", name_, first_stray)};
    }
    finish_header();
    return {};
  }

  Result<const Frame*> next() override {
    if (stray_note_) {
      frame_.kind = Frame::Kind::note;
      frame_.note = *std::exchange(stray_note_, std::nullopt);
      return &frame_;
    }
    if (next_ == blocks_.size()) return nullptr;
    const Block& block = blocks_[next_++];
    Results& results = frame_.results;
    frame_.kind = block.time ? Frame::Kind::interval : Frame::Kind::run;
    results.time = block.time;
    results.times = {.elapsed = NAN};
    results.values.assign(results.subjects.size() * results.aggregates.size(), {.applies = false});
    for (const Cell& cell : block.cells) {
      results.values[cell.aggregate * results.subjects.size() + cell.subject] = cell.value;
      take_time(results.subjects[cell.subject], cell.value, results.times);
    }
    // perf's own duration_time is added up over the CPUs by some releases.
    if (block.time) results.times.elapsed = *block.time - (*block.time > last_time_ ? last_time_ : 0);
    if (!block.time && last_time_ > 0) results.times.elapsed = last_time_;
    last_time_ = block.time.value_or(0);
    return &frame_;
  }

 private:
  struct Cell {
    std::size_t aggregate;
    std::size_t subject;
    Value value;
  };
  /// An interval or a run.
  struct Block {
    std::optional<double> time;
    std::vector<Cell> cells;
  };

  static bool is_sound(const PerfLine& line) {
    constexpr double kLargestCount = 1e19;
    return line.count.empty() ||
           (!line.event.empty() && line.percent <= 100 && line.time.value_or(0) <= kMostSeconds &&
            static_cast<double>(line.running) <= kMostSeconds * 1e9 &&
            parse_decimal(line.count).value_or(0) <= kLargestCount);
  }

  static void take_time(const Subject& subject, const Value& value, Times& times) {
    const double seconds = value.value.value_or(0) / 1e9;
    if (subject.unit != "ns" || seconds <= 0 || seconds > kMostSeconds) return;
    const std::string_view name = cut(subject.name, ':').first;
    if (name == "duration_time") times.elapsed = seconds;
    if (name == "user_time") times.user = seconds;
    if (name == "system_time") times.system = seconds;
  }

  std::optional<PerfLine> parse_line(std::string_view line) {
    if (line.size() > kLongestPerfLine) return std::nullopt;
    return trim(line).starts_with('{') ? parse_json_line(trim(line)) : parse_fields(line);
  }

  /// The first count settles the separator: one of the usual, or whatever follows its first number.
  std::optional<PerfLine> parse_fields(std::string_view text) {
    if (separator_) return parse_separated(text, *separator_);
    const std::size_t after = text.find_first_not_of(" .0123456789");
    for (const char separator : format("{}{}", kUsualSeparators, after != text.npos ? text[after] : ',')) {
      std::optional<PerfLine> line = parse_separated(text, separator);
      if (!line || line->count.empty()) continue;
      separator_ = separator;
      return line;
    }
    return std::nullopt;
  }

  Result<void> add(const PerfLine& line) {
    Results& results = frame_.results;
    if (blocks_.empty()) results.aggregation = line.aggregation;
    if (line.aggregation != results.aggregation)
      return fail(ErrorKind::bad_input, "its counts are broken down in two ways",
                  "keep each run in a file of its own");
    if (std::exchange(starts_run_, false) || line.time != blocks_.back().time) {
      blocks_.push_back({line.time});
      copies_.clear();
    }
    const Aggregate& at = line.aggregate;
    const auto [aggregate, is_new_aggregate] = aggregates_.try_emplace(
        {at.cgroup, {at.node, at.socket, at.die, at.cache, at.cluster, at.core, at.cpu, at.thread}},
        aggregates_.size());
    if (is_new_aggregate) results.aggregates.push_back(at);
    std::uint32_t& cpus = results.aggregates[aggregate->second].cpus;
    cpus = std::max(cpus, at.cpus);
    // perf counts an event again in each metric's group.
    const std::string name = format("{}\n{}", line.event, line.unit);
    const auto [subject, is_new_subject] =
        subjects_.try_emplace({name, copies_[{name, aggregate->second}]++}, subjects_.size());
    if (is_new_subject) results.subjects.push_back(subject_of(line));
    const std::size_t width = subjects_.size() * aggregates_.size();
    if (width > kMostPerfValues || width * blocks_.size() > kMostPerfPlaces) {
      return fail(ErrorKind::limit,
                  format("it has over {} values at a time, or {} in all", kMostPerfValues, kMostPerfPlaces),
                  "split the file");
    }
    blocks_.back().cells.push_back({aggregate->second, subject->second, value_of(line, *ratio_units_)});
    return {};
  }

  /// As much of the query as the layouts need.
  void finish_header() {
    const Results& results = frame_.results;
    Query& query = header_.query;
    query.aggregation = results.aggregation;
    std::set<std::string> cgroups;
    for (const Aggregate& aggregate : results.aggregates) cgroups.insert(aggregate.cgroup);
    if (!cgroups.rbegin()->empty()) query.target = {.cgroups = {cgroups.begin(), cgroups.end()}};
    if (blocks_[0].time)
      header_.schedule.interval = std::chrono::nanoseconds(std::llround(blocks_[0].time.value_or(0) * 1e9));
    header_.schedule.repeats = static_cast<std::uint64_t>(std::max<std::ptrdiff_t>(
        std::ranges::count_if(blocks_, [](const Block& block) { return !block.time; }), 1));
  }

  std::optional<char> separator_;
  bool starts_run_ = true;
  std::map<std::pair<std::string, std::array<int, 8>>, std::size_t> aggregates_;
  std::map<std::pair<std::string, std::size_t>, std::size_t> subjects_;  // By name and copy.
  std::map<std::pair<std::string, std::size_t>, std::size_t>
      copies_;  // By name and aggregate, in this block.
  std::vector<Block> blocks_;
  std::optional<Error> stray_note_;

  Frame frame_;
  std::size_t next_ = 0;
  double last_time_ = 0;
};

}  // namespace

Result<std::unique_ptr<Source>> parse_perf_output(std::string name, std::string_view text) {
  auto output = std::make_unique<PerfOutput>(std::move(name));
  PMUKIT_TRY(output->parse(text));
  return output;
}

}  // namespace pmukit::saved
