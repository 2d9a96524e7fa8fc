// Reads each line of the input as a word of a command line, by the table that the first byte chooses.
#include <cstdlib>

#include "base/text.hpp"
#include "tables.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace pmukit::compat;
  if (size == 0) return 0;
  const FlagTable& table = *kAllTables[data[0] % kAllTables.size()];
  CommandLine input;
  for (const std::string_view word : pmukit::lines({reinterpret_cast<const char*>(data) + 1, size - 1}))
    input.pass(word);
  const std::vector<const char*> words = input.arguments();
  const pmukit::Result<CommandLine> line = read_flags(table, words);
  if (!line) {
    if (line.error().remedy.empty()) std::abort();
    return 0;
  }
  // The command that is run is the end of the line, word for word.
  if (line->operands.size() > words.size()) std::abort();
  for (std::size_t i = 0; table.runs_command && i < line->operands.size(); ++i) {
    if (line->operands[i] != words[words.size() - line->operands.size() + i]) std::abort();
  }
  return 0;
}
