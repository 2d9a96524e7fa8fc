// The viewer on a million samples. measure.py records them, and drives the browser.
#include "base/file.hpp"
#include "base/text.hpp"
#include "sampling/commands.hpp"

namespace pmukit::bench {

void run() {
  if (!has_program("chromium-headless-shell"))
    return report_skipped("the viewer", "chromium-headless-shell is not installed");
  const Recording file("viewer");
  time_commands(
      {{"env", format("PYTHONPATH={}/tests/viewer", PMUKIT_SOURCE_DIR), "python3", "-B",
        format("{}/bench/viewer/measure.py", PMUKIT_SOURCE_DIR), build_path("bin/pmukit"), file.path}},
      1);
  const std::string figures = must(read_text_file(file.path));
  for (const std::string_view line : lines(figures)) {
    const std::vector<std::string_view> cells = split(line, '\t');
    const std::optional<double> figure = parse_double(cells.at(1));
    if (!figure) throw std::runtime_error(format("measure.py wrote '{}'", line));
    const std::string_view what = cells[0];
    report({.work = format("viewer, 1M samples, {}", what),
            .unit = what == "size" ? Unit::bytes : Unit::seconds,
            .ours = *figure,
            .target = what == "write" || what.starts_with("finish") ? Target()
                                                                    : at_most(what == "size"   ? 10e6
                                                                              : what == "open" ? 1
                                                                                               : 0.1)});
  }
}

}  // namespace pmukit::bench
