// Reads what `pmukit stat --format json` printed.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace pmukit::test {

using Record = nlohmann::json;

struct StatOutput : Outcome {
  std::vector<Record> records;

  explicit StatOutput(const Outcome& outcome) : Outcome(outcome) {
    for (const std::string_view line : lines(err)) {
      if (line.starts_with('{')) records.push_back(Record::parse(line));
    }
  }

  /// The records of an event or a metric.
  [[nodiscard]] std::vector<Record> all(const std::string& name) const {
    std::vector<Record> found;
    for (const Record& record : records) {
      if (record.value("event", record.value("metric", "")) == name) found.push_back(record);
    }
    return found;
  }
  [[nodiscard]] Record only(const std::string& name) const {
    const std::vector<Record> found = all(name);
    if (found.size() != 1) throw std::runtime_error("expected one record of " + name + " in:\n" + err);
    return found.front();
  }
  [[nodiscard]] double value(const std::string& name) const { return only(name).at("value"); }
};

/// Runs a script in an empty folder, in which `stat` is `pmukit stat --format json` and $CHORES is the
/// program of known work.
inline StatOutput run_stat(const std::string& script) {
  return StatOutput(run_shell("folder=$(mktemp -d); cd $folder; trap 'rm -rf $folder' EXIT; export CHORES='" +
                              build_path("tests/guest/programs/chores/chores") +
                              "'\nstat() { \"$PMUKIT\" stat --format json \"$@\"; }\n" + script));
}

}  // namespace pmukit::test
