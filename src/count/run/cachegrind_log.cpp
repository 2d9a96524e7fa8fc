#include "count/run/cachegrind_log.hpp"

#include <algorithm>
#include <array>
#include <climits>

#include "base/text.hpp"

namespace pmukit::count {
namespace {

using Field = std::uint64_t CachegrindCounts::*;

/// A line of the summary, such as "D1  misses: 1,574 (1,233 rd + 341 wr)". It has a total, or else two parts.
struct SummaryLine {
  std::string_view label;
  Field total = nullptr;
  Field reads = nullptr;
  Field writes = nullptr;
};

constexpr std::array kSummaryLines = {
    SummaryLine{"I refs", &CachegrindCounts::instructions},
    SummaryLine{"I1 misses", &CachegrindCounts::fetch_first_misses},
    SummaryLine{"LLi misses", &CachegrindCounts::fetch_last_misses},
    SummaryLine{"D refs", nullptr, &CachegrindCounts::reads, &CachegrindCounts::writes},
    SummaryLine{"D1 misses", nullptr, &CachegrindCounts::read_first_misses,
                &CachegrindCounts::write_first_misses},
    SummaryLine{"LLd misses", nullptr, &CachegrindCounts::read_last_misses,
                &CachegrindCounts::write_last_misses},
    SummaryLine{"Branches", &CachegrindCounts::branches},
    SummaryLine{"Mispredicts", &CachegrindCounts::mispredicts},
};

constexpr std::array<std::string_view, 5> kComplaints = {
    "valgrind:", "Valgrind:", "Cachegrind:", "WARNING: unhandled", "Warning: Can't execute"};
constexpr std::size_t kMostComplaints = 4;
/// Only a command line is longer, and only a line's end matters.
constexpr std::size_t kLongestLogLine = 4096;

std::optional<int> pid_in(std::string_view text) {
  const std::optional<std::uint64_t> number = parse_unsigned(text, 10);
  if (!number || *number == 0 || *number > INT_MAX) return std::nullopt;
  return static_cast<int>(*number);
}

/// The numbers in `text`, whose digits are grouped by commas.
std::vector<std::uint64_t> numbers_in(std::string_view text) {
  std::vector<std::uint64_t> numbers;
  bool inside = false;
  for (const char c : text) {
    if (is_digit(c) && !inside) numbers.push_back(0);
    if (is_digit(c)) numbers.back() = numbers.back() * 10 + static_cast<std::uint64_t>(c - '0');
    inside = is_digit(c) || (inside && c == ',');
  }
  return numbers;
}

struct LogLine {
  char kind = 0;  // '=' from Valgrind, '-' for its warnings, '*' from the program; 0 with no prefix.
  int pid = 0;
  std::string_view text;
};

/// Goes by the last "==PID== ", since a long line is written in pieces, and another's may follow one of them.
LogLine parse_log_line(std::string_view line) {
  for (std::size_t end = line.size(); end >= 6; --end) {
    const char kind = line[end - 2];
    if (line[end - 1] != ' ' || line[end - 3] != kind || (kind != '=' && kind != '-' && kind != '*'))
      continue;
    const std::string_view before = line.substr(0, end - 3);
    const std::size_t digits = before.find_last_not_of("0123456789") + 1;
    const std::optional<int> pid = pid_in(before.substr(digits));
    if (pid && before.substr(0, digits).ends_with(std::string(2, kind)))
      return {kind, *pid, line.substr(end)};
  }
  return {.text = line};
}

}  // namespace

void CachegrindLog::add(std::string_view bytes) {
  for (std::size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    take_line(line_.append(bytes.substr(0, end)));
    line_.clear();
    bytes.remove_prefix(end + 1);
  }
  line_.append(bytes);
  if (line_.size() > kLongestLogLine) line_.erase(0, line_.size() - kLongestLogLine);
}

void CachegrindLog::take_line(std::string_view line) {
  const auto [kind, pid, text] = parse_log_line(line);
  if (kind == '*') return take_message(pid, text);
  if (kind == '=' && text.starts_with("Parent PID:")) return begin_program(pid);
  if (kind == '=') take_counts(pid, text);
  take_complaint(trim(text));
}

void CachegrindLog::take_complaint(std::string_view text) {
  const auto starts = [&](std::string_view start) {
    return text.starts_with(start) && text.size() > start.size();
  };
  if (complaints_.size() < kMostComplaints && std::ranges::any_of(kComplaints, starts) &&
      std::ranges::count(complaints_, text) == 0) {
    complaints_.emplace_back(text);
  }
}

/// "pmukit: MOMENT PROCESS PARENT"
void CachegrindLog::take_message(int pid, std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  const std::optional<int> process =
      words.size() == 4 && words[0] == "pmukit:" ? pid_in(words[2]) : std::nullopt;
  if (!process) return;
  if (words[1] == "failed") {
    missed_a_moment_ = true;
  } else if (words[1] != "forked") {
    twins_[pid] = {std::string(words[1]), *process, pid_in(words[3]).value_or(0)};
  } else if (!processes_.contains(*process)) {  // The child may have spoken first, and even ended.
    child_of(pid, *process);
  }
}

void CachegrindLog::take_counts(int pid, std::string_view text) {
  const auto [label, figures] = cut(text, ':');
  const auto* line = std::ranges::find(kSummaryLines, join(split(label, ' '), " "), &SummaryLine::label);
  const std::vector<std::uint64_t> numbers = numbers_in(figures);
  if (line == kSummaryLines.end() || numbers.size() < (line->total != nullptr ? 1U : 3U)) return;
  CachegrindCounts& counts = printing_[pid];
  if (line->total != nullptr) {
    counts.*line->total = numbers[0];
  } else {
    counts.*line->reads = numbers[1];
    counts.*line->writes = numbers[2];
  }
  if (line != &kSummaryLines.back()) return;

  if (const auto twin = twins_.extract(pid)) {
    take_snapshot(twin.mapped(), counts);
  } else {
    Process& process = processes_[pid];
    advance(process, counts);
    process = {.running = false};
  }
  printing_.erase(pid);
}

void CachegrindLog::begin_program(int pid) {
  const bool is_first = processes_.empty();
  Process& process = processes_[pid];
  if (const std::optional<CachegrindCounts> counts = process.before_exec) {
    advance(process, *counts);
  } else if (!is_first) {
    missed_a_moment_ = true;
  }
  process = {.base = CachegrindCounts(), .open_phases = process.open_phases};
}

CachegrindLog::Process& CachegrindLog::child_of(int parent, int child) {
  const auto known = processes_.find(parent);
  return processes_[child] = {.open_phases = known != processes_.end() ? known->second.open_phases : 0};
}

void CachegrindLog::take_snapshot(const Twin& twin, const CachegrindCounts& counts) {
  if (twin.moment == "birth") {
    const auto known = processes_.find(twin.process);
    const bool is_announced = known != processes_.end() && known->second.running;
    (is_announced ? known->second : child_of(twin.parent, twin.process)).base = counts;
    return;
  }
  Process& process = processes_[twin.process];
  if (twin.moment == "exec") {
    process.before_exec = counts;
    return;
  }
  advance(process, counts);
  if (twin.moment == "begin") {
    saw_phase_ = true;
    ++process.open_phases;
  } else if (process.open_phases != 0) {
    --process.open_phases;
  }
}

void CachegrindLog::advance(Process& process, const CachegrindCounts& counts) {
  process.before_exec.reset();
  if (!process.base) {
    missed_a_moment_ = true;
    process.base = counts;
    return;
  }
  // The twins of two threads may end in the other order than they were made.
  if (counts.instructions < process.base->instructions) return;
  const CachegrindCounts base = *process.base;
  process.base = counts;
  if (phased_ && process.open_phases == 0) return;
  for (const SummaryLine& line : kSummaryLines) {
    for (const Field field : {line.total, line.reads, line.writes}) {
      if (field != nullptr) totals_.*field += counts.*field - base.*field;
    }
  }
}

std::vector<int> CachegrindLog::unfinished() const {
  std::vector<int> pids;
  for (const auto& [pid, process] : processes_) {
    if (process.running) pids.push_back(pid);
  }
  return pids;
}

}  // namespace pmukit::count
