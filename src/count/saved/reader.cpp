#include "count/saved/reader.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/file_kind.hpp"
#include "base/text.hpp"
#include "base/user_file.hpp"
#include "count/saved/json_io.hpp"
#include "count/saved/perf_output.hpp"

namespace pmukit::saved {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kMachineStart = R"({"record":"machine",)";
constexpr int kDeepestSavedLevel = 64;
constexpr int kStatusOfNoEnd = 125;

/// The lines of a descriptor, after some text that has been read already.
class Lines {
 public:
  Lines(std::string name, Fd fd, std::string text)
      : name_(std::move(name)), fd_(std::move(fd)), text_(std::move(text)) {}

  /// The next one that isn't blank, or none at the end. It lasts until the next call.
  Result<std::optional<std::string_view>> next() {
    while (true) {
      std::size_t end = text_.find('\n', start_);
      for (std::size_t searched = 0; end == std::string::npos && fd_; end = text_.find('\n', searched)) {
        if (!keeps_all_) text_.erase(0, std::exchange(start_, 0));
        searched = text_.size();
        PMUKIT_TRY(read_more());
      }
      if (start_ == text_.size()) return std::nullopt;
      is_whole_ = end != std::string::npos;
      std::string_view line = std::string_view(text_).substr(start_, end - start_);
      start_ += line.size() + (is_whole_ ? 1 : 0);
      if (++number_ == 1 && line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
      if (!trim(line).empty()) return trim(line);
    }
  }

  /// Until this is called, `all` can go back to the start.
  void forget_what_is_read() { keeps_all_ = false; }
  Result<std::string> all() && {
    while (fd_) PMUKIT_TRY(read_more());
    if (text_.starts_with(kByteOrderMark)) text_.erase(0, kByteOrderMark.size());
    return std::move(text_);
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string place() const { return format("{}:{}", name_, number_); }
  /// Whether the latest line had its end.
  [[nodiscard]] bool is_whole() const { return is_whole_; }

 private:
  Result<void> read_more() {
    if (text_.size() > kLargestTextFile) {
      return fail(
          ErrorKind::limit,
          format("{} is larger than the limit of {} bytes", keeps_all_ ? "it" : "a line", kLargestTextFile),
          "check that it is the right file", name_);
    }
    std::array<char, 65536> chunk;
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd_.get(), chunk.data(), chunk.size()));
    if (got < 0) return fail_errno(errno, "read", name_);
    if (got == 0) fd_ = Fd();
    text_.append(chunk.data(), static_cast<std::size_t>(got));
    return {};
  }

  std::string name_;
  Fd fd_;
  std::string text_;
  std::size_t start_ = 0;
  std::size_t number_ = 0;
  bool keeps_all_ = true;
  bool is_whole_ = true;
};

std::string record_of(const nlohmann::json& object) {
  const auto found = object.find("record");
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

bool is_seconds(double seconds) { return seconds >= 0 && seconds <= kMostSeconds; }
bool is_nanoseconds(std::uint64_t time) { return is_seconds(static_cast<double>(time) / 1e9); }
bool is_cpu_list(const CpuList& cpus) {
  return std::ranges::adjacent_find(cpus, std::greater_equal()) == cpus.end() &&
         (cpus.empty() || (cpus.front() >= 0 && cpus.back() <= kLargestCpu));
}

class SavedFile final : public Source {
 public:
  explicit SavedFile(Lines lines) : Source(lines.name()), lines_(std::move(lines)) {}

  Result<void> take_header(const nlohmann::json& record) {
    lines_.forget_what_is_read();
    RecordIn in(record, *ratio_units_);
    std::uint32_t version = 0;
    in("version", version);
    PMUKIT_TRY(check(in));
    if (version != kVersion) {
      return fail(ErrorKind::bad_input,
                  format("these saved counts have version {}, and not {}", version, kVersion),
                  "read them with a newer pmukit", name_);
    }
    fields(in, header_);
    const Query& query = header_.query;
    if (query.target && !is_cpu_list(query.target->cpus)) return damaged("its list of CPUs is out of order");
    if (header_.rank && !header_.rank->is_in_job()) return damaged("its rank is outside its job");
    return check(in);
  }

  Result<const Frame*> next() override {
    while (const std::optional<std::string_view> line = PMUKIT_TRY(lines_.next())) {
      if (const std::optional<Error> excess = line_excess(*line)) return fail_at(lines_.place(), *excess);
      // Most readers never need the machine, and a job's files are mostly that.
      const nlohmann::json record = line->starts_with(kMachineStart) ? nlohmann::json() : parse_object(*line);
      if (line->starts_with(kMachineStart) || record_of(record) == "machine") {
        if (header_.machine.empty()) header_.machine = *line;
      } else if (record.is_null() && lines_.is_whole()) {
        return damaged("the line is no JSON object");
      } else if (!record.is_null() && PMUKIT_TRY(take(record, *line))) {
        return &frame_;
      }
    }
    if (std::exchange(has_ended_, true)) return nullptr;
    exit_status_ = kStatusOfNoEnd;
    frame_.kind = Frame::Kind::note;
    frame_.note = {ErrorKind::bad_input,
                   "it has no end, so its run was killed, met a full disk or is still going",
                   "what it holds is shown", name_};
    return &frame_;
  }

 private:
  [[nodiscard]] Failure damaged(std::string_view what) const {
    return fail(ErrorKind::bad_input, format("the saved counts are damaged: {}", what),
                "to read the rest, cut the file off before this line", lines_.place());
  }

  [[nodiscard]] Result<void> check(const RecordIn& in) const {
    if (in.fault().empty()) return {};
    return damaged(format("'{}' has no value that it can have", in.fault()));
  }

  /// True if the record is a frame. One of an unknown kind is a later release's, and is passed over.
  Result<bool> take(const nlohmann::json& record, std::string_view line) {
    const std::string name = record_of(record);
    RecordIn in(record, *ratio_units_);
    Results& results = frame_.results;
    std::optional<Frame::Kind> kind;
    if (name == kHeaderRecord) {
      return fail(ErrorKind::bad_input, "a second file of saved counts starts here", "name each file with -i",
                  lines_.place());
    }
    if (name == "subjects") in("subjects", results.subjects);
    if (name == "aggregates") in("aggregates", results.aggregates);
    if (name == "counters") {
      in("counters", frame_.counters);
      frame_.counters_text = line;
    }
    if (name == "end") {
      has_ended_ = true;
      in("status", exit_status_);
      if (exit_status_ != 0) kind = Frame::Kind::note;
      frame_.note = {ErrorKind::system, format("its run ended with status {}", exit_status_), {}, name_};
    }
    if (name == "note") {
      kind = Frame::Kind::note;
      fields(in, frame_.note);
    }
    if (name == "totals") {
      kind = Frame::Kind::totals;
      totals_fields(in, results);
    }
    if (name == "interval" || name == "run" || name == "regions") {
      kind = name == "run"        ? Frame::Kind::run
             : name == "interval" ? Frame::Kind::interval
                                  : Frame::Kind::regions;
      results.aggregation = kind == Frame::Kind::regions ? Aggregation::all : header_.query.aggregation;
      value_fields(in, results);
      in("sums", frame_.sums);
      fields(in, frame_.findings);
      PMUKIT_TRY(check(in));
      PMUKIT_TRY(check_values(*kind));
      if (kind != Frame::Kind::regions) PMUKIT_TRY(check_sums());
    }
    PMUKIT_TRY(check(in));
    frame_.kind = kind.value_or(frame_.kind);
    return kind.has_value();
  }

  Result<void> check_values(Frame::Kind kind) {
    const Results& results = frame_.results;
    const std::size_t width = results.subjects.size();
    if (results.values.size() != width * results.aggregates.size())
      return damaged("it doesn't have one value for each subject and aggregate");
    const auto fits_kind = [&](const Aggregate& each) {
      return each.region.empty() != (kind == Frame::Kind::regions);
    };
    if (!std::ranges::all_of(results.aggregates, fits_kind))
      return damaged("it mixes regions with other counts");
    if (kind != Frame::Kind::regions) {
      if (!first_subjects_) first_subjects_ = results.subjects;
      const auto is_same = [](const Subject& a, const Subject& b) {
        return a.kind == b.kind && a.name == b.name;
      };
      if (!std::ranges::equal(*first_subjects_, results.subjects, is_same))
        return damaged("its subjects have changed");
    }
    const auto has_level = [](const Subject& each) {
      return each.level >= 0 && each.level <= kDeepestSavedLevel;
    };
    if (!std::ranges::all_of(results.subjects, has_level))
      return damaged("a subject's level is out of range");
    const Times& times = results.times;
    const bool timed = is_seconds(times.elapsed) && is_seconds(times.user.value_or(0)) &&
                       is_seconds(times.system.value_or(0)) &&
                       results.time.has_value() == (kind == Frame::Kind::interval) &&
                       std::ranges::all_of(results.values, is_nanoseconds, &Value::running);
    if (!timed) return damaged("a time is missing or out of range");
    return {};
  }

  [[nodiscard]] Result<void> check_sums() const {
    const auto fits = [&](const SavedSums& each) {
      return each.sums.size() == frame_.counters.size() &&
             (each.task_time.empty() || each.task_time.size() == each.sums.size()) &&
             std::ranges::all_of(each.sums, is_nanoseconds, &count::Sum::enabled);
    };
    if (frame_.sums.size() == frame_.results.aggregates.size() && std::ranges::all_of(frame_.sums, fits))
      return {};
    return damaged("its sums don't go with its counters and aggregates");
  }

  Lines lines_;
  Frame frame_;
  std::optional<std::vector<Subject>> first_subjects_;
  bool has_ended_ = false;
};

Result<std::unique_ptr<Source>> open_lines(Lines lines) {
  const std::string name = lines.name();
  const std::string_view first = PMUKIT_TRY(lines.next()).value_or("");
  if (const std::optional<Error> excess = line_excess(first)) return fail_at(name, *excess);
  const nlohmann::json record = parse_object(first);
  if (record_of(record) == kHeaderRecord) {
    auto file = std::make_unique<SavedFile>(std::move(lines));
    PMUKIT_TRY(file->take_header(record));
    return file;
  }
  const auto refuse = [&](std::string_view cause, std::string remedy) {
    return fail(ErrorKind::bad_input, std::string(cause), std::move(remedy), name);
  };
  if (first.empty()) return refuse("it is empty", "save counts with `pmukit stat record`");
  if (first.starts_with(R"({"record":)"))
    return refuse("the first line of these saved counts is damaged", "");
  if (first.starts_with("\xff\xfe") || first.starts_with("\xfe\xff"))
    return refuse("the text is UTF-16", "save it as UTF-8");
  if (const FileKind kind = file_kind({}, first); kind == FileKind::recording) {
    return refuse(
        "it is a perf.data file",
        "`pmukit report` reads samples; for counts, give what `perf stat report` printed as -x or -j");
  } else if (kind != FileKind::text) {
    return refuse(format("it is {}", describe(kind)), "give saved counts, or the output of perf's -x or -j");
  }
  return parse_perf_output(name, with_lf_line_ends(PMUKIT_TRY(std::move(lines).all())));
}

}  // namespace

std::optional<Error> line_excess(std::string_view line) {
  constexpr std::ptrdiff_t kMostJsonValues = 10'000'000;
  const auto starts_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  const bool fits =
      std::ssize(line) <= kMostJsonValues ||
      (line.size() <= kLargestTextFile && std::ranges::count_if(line, starts_value) <= kMostJsonValues);
  if (fits) return std::nullopt;
  return Error{ErrorKind::limit,
               format("a line is over the limit of {} fields or {} bytes", kMostJsonValues, kLargestTextFile),
               "count fewer events at a time, or break them down less finely"};
}

Result<std::unique_ptr<Source>> open_counts(const std::string& path) {
  const bool is_input = path == "-";
  if (is_input && isatty(STDIN_FILENO) != 0)
    return fail(ErrorKind::usage, "standard input is a terminal", "pipe counts in, or name their file");
  Fd fd(is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return fail_errno(errno, "read", path);
  return open_lines({is_input ? "standard input" : path, std::move(fd), {}});
}

Result<std::unique_ptr<Source>> open_counts(std::string name, std::string text) {
  return open_lines({std::move(name), Fd(), std::move(text)});
}

bool is_saved_counts(const std::string& path) {
  const Result<Mapping> file = Mapping::of_file(path);
  if (!file) return false;
  constexpr std::size_t kTellingBytes = 64;
  const std::string_view text(reinterpret_cast<const char*>(file->bytes().data()), file->bytes().size());
  return text.substr(0, kTellingBytes).find(format("\"{}\"", kHeaderRecord)) != std::string_view::npos;
}

Result<SavedMachine> parse_machine(std::string_view record) {
  const nlohmann::json object = parse_object(record);
  RatioUnits units;
  RecordIn in(object, units);
  SavedMachine machine;
  fields(in, machine);
  CpuList online;
  for (const CpuPlace& place : machine.facts.topology.places) online.push_back(place.cpu);
  const auto is_sound = [](const Pmu& pmu) {
    return is_cpu_list(pmu.cpus) && std::ranges::all_of(pmu.fields, [](const Field& field) {
             return field.word < std::tuple_size_v<Config> && field.mask != 0;
           });
  };
  const auto cores = std::ranges::count(machine.facts.pmus, PmuKind::core, &Pmu::kind);
  if (object.is_null() || !in.fault().empty() || !is_cpu_list(online) ||
      cores > std::numeric_limits<count::CoreTypes>::digits / 2 ||
      !std::ranges::all_of(machine.facts.pmus, is_sound))
    return fail(ErrorKind::bad_input, "the record of the machine is missing or damaged",
                "drop -M and --topdown");
  return machine;
}

}  // namespace pmukit::saved
