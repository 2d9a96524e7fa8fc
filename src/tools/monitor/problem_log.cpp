#include "tools/monitor/problem_log.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::monitor {

void ProblemLog::update(const Collector& collector, std::span<const Error> others) {
  if (collector.released() || std::exchange(generation_, collector.generation()) == collector.generation())
    return;
  std::set<std::string> lines;
  std::vector<std::string_view> left_out;
  const auto note = [&](const std::string& line) {
    if (lines.insert(line).second && !said_.contains(line)) say_(line);
  };
  const std::vector<Problem> problems = collector.problems();
  for (const Problem& problem : problems) {
    // A default that this machine lacks is nothing to act on, but one that is forbidden is.
    if (!problem.optional) {
      note(problem.error.message());
    } else if (problem.error.kind == ErrorKind::permission || problem.error.kind == ErrorKind::limit) {
      note(count::without_place(problem.error));
    } else {
      left_out.push_back(problem.name);
    }
  }
  for (const Error& error : collector.notes()) note(error.message());
  for (const Error& error : others) note(error.message());
  if (!left_out.empty()) note(format("defaults that aren't counted here: {}", join(left_out, ", ")));
  said_ = std::move(lines);
}

}  // namespace pmukit::monitor
