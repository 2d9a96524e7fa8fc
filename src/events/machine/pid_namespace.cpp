#include "events/machine/pid_namespace.hpp"

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit::tasks {
namespace {

std::optional<std::uint64_t> last_number_in_status(int process, std::string_view key) {
  const std::string status = read_text_file(format("/proc/{}/status", process)).value_or("");
  for (const std::string_view line : lines(status)) {
    if (line.starts_with(key)) return parse_unsigned(line.substr(line.rfind('\t') + 1), 10);
  }
  return std::nullopt;
}

}  // namespace

int innermost_pid(int process) {
  return static_cast<int>(last_number_in_status(process, "NSpid:").value_or(process));
}

std::optional<uid_t> user_of(int process) { return last_number_in_status(process, "Uid:"); }

}  // namespace pmukit::tasks
