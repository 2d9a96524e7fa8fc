// Runs the commands that read recordings on a made-up one.
#pragma once

#include <gmock/gmock.h>

#include "made_up.hpp"
#include "support/process.hpp"

namespace pmukit::test {

using Flags = std::vector<std::string>;

inline Outcome run_on(const MadeUp& made, const std::string& command, Flags flags = {}) {
  flags.insert(flags.begin(), {command, "-i", made.write(), "--symfs", made.root.path()});
  return run_pmukit(flags);
}

/// The rows of a report in CSV, without the heading and the cells that never change.
inline std::string rows_of(const MadeUp& made, Flags flags) {
  flags.insert(flags.end(), {"--format", "csv"});
  const Outcome outcome = run_on(made, "report", flags);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::string text = outcome.out.substr(outcome.out.find('\n') + 1);
  for (const std::string_view constant : {",[JIT] tid 7", ",page-faults"}) {
    for (std::size_t at = 0; (at = text.find(constant)) != std::string::npos;)
      text.erase(at, constant.size());
  }
  return text;
}

template <class... T>
std::string bytes_of(const T&... values) {
  std::string bytes;
  perfdata::put(bytes, values...);
  return bytes;
}

/// As 64-bit words.
inline std::string words_of(std::initializer_list<std::uint64_t> words) {
  std::string bytes;
  for (const std::uint64_t word : words) perfdata::put(bytes, word);
  return bytes;
}

}  // namespace pmukit::test
