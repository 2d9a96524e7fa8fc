// docs/new-cpu.md, run as written in a guest whose CPU no catalog knows.
#include <gmock/gmock.h>

#include <cstdlib>

#include "base/file.hpp"
#include "base/text.hpp"
#include "guest/harness/guest.hpp"
#include "support/paths.hpp"
#include "support/result.hpp"

namespace pmukit::verify {
namespace {

struct Guide {
  std::vector<std::string> scripts;  // Its `sh` blocks.
  std::vector<std::string> outputs;  // The `text` block after each; empty if there is none.
};

Guide read_guide() {
  const std::string text = test::must(read_text_file(test::source_path("docs/new-cpu.md")));
  Guide guide;
  std::string* block = nullptr;
  for (const std::string_view line : lines(text)) {
    if (line == "```sh") {
      guide.outputs.emplace_back();
      block = &guide.scripts.emplace_back("set -e; exec 2>&1\n");
    } else if (line.starts_with("```")) {
      block = line == "```text" ? &guide.outputs.back() : nullptr;
    } else if (block != nullptr) {
      block->append(line).push_back('\n');
    }
  }
  return guide;
}

/// Counts of whole runs change with the compiler.
std::string without_large_numbers(std::string_view text) {
  std::vector<std::string_view> words = split(text, ' ');
  std::erase_if(words, [](std::string_view word) { return parse_unsigned(word, 10) > 9999U; });
  return join(words, " ");
}

TEST(NewCpuGuide, EachStepDoesWhatItSays) {
  const Guide guide = read_guide();
  const auto run = PMUKIT_BOOT({.machine = guest::arm64("neoverse-n1,midr=0x000fabc0"),
                                .programs = {"pmukit", "pmukit-catalog", "pmukit-lint"},
                                .commands = guide.scripts});
  std::vector<int> statuses;
  for (std::size_t step = 0; step < guide.scripts.size(); ++step) {
    statuses.push_back(run.commands[step].status);

    for (const std::string_view line : split(guide.outputs[step], '\n')) {
      if (line == "...") continue;
      EXPECT_THAT(without_large_numbers(run.commands[step].out),
                  testing::HasSubstr(without_large_numbers(line)));
    }
  }
  // Only the first lint and the first verify find faults.
  EXPECT_THAT(statuses, testing::ElementsAre(0, 0, 1, 0, 1, 0, 0));
}

}  // namespace
}  // namespace pmukit::verify
