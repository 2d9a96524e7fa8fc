#include "profile/aggregate/tasks.hpp"

#include "base/format.hpp"
#include "base/utf8.hpp"
#include "cli/report/helper/tables.hpp"

namespace pmukit::commands {

Result<void> print_tasks(ReportOutput output, const ReportRequest& request) {
  profile::Frames frames;
  const auto stream = PMUKIT_TRY(request.recording.open(PMUKIT_TRY(request.recording.only_input()), frames));
  const std::vector<profile::Task> tasks = PMUKIT_TRY(list_tasks(*stream));
  if (request.format != cli::Format::table) {
    cli::RowWriter writer(output.fd, request.format, {{"pid"}, {"tid"}, {"ppid"}, {"comm"}, {"depth"}});
    for (const profile::Task& task : tasks) {
      writer.add({std::int64_t{task.pid}, std::int64_t{task.tid}, std::int64_t{task.parent},
                  frames.names[task.comm], std::uint64_t{task.depth}});
    }
    return writer.flush();
  }
  constexpr std::size_t kDeepestIndent = 1000;
  std::string text = request.header ? describe_header(*stream) : "";
  append(text, "# {:>8} {:>8} {:>8}  comm\n", "pid", "tid", "ppid");
  for (const profile::Task& task : tasks) {
    append(text, "  {:8} {:8} {:8} |{:{}}{}\n", task.pid, task.tid, task.parent, "",
           std::min(task.depth, kDeepestIndent), utf8::printable(frames.names[task.comm]));
  }
  return write_all(output.fd, text, "the report");
}

}  // namespace pmukit::commands
