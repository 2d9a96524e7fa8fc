// The table. Its columns have fixed widths, so that the rows of several benchmarks line up as they come.
#include <unistd.h>

#include <array>

#include "base/file.hpp"
#include "base/format.hpp"
#include "harness/bench.hpp"

namespace pmukit::bench {
namespace {

void print_line(const std::array<std::string, 7>& cells) {
  std::string line = format("{:<58} {:>10} {:>26} {:>10} {:>7}  {:<12} {}", cells[0], cells[1], cells[2],
                            cells[3], cells[4], cells[5], cells[6]);
  line.erase(line.find_last_not_of(' ') + 1);
  must(write_all(STDOUT_FILENO, line + "\n", "standard output"));
}

std::string three_digits(double value) {
  return format("{:.{}f}", value, value < 10 ? 2 : value < 100 ? 1 : 0);
}

std::string amount(double value, Unit unit) {
  if (unit == Unit::instructions) return format("{:.0f} ins", value);
  if (unit == Unit::percent) return three_digits(value) + "%";
  if (unit == Unit::bytes) return three_digits(value / 1e6) + " MB";
  for (const char* name : {" s", " ms", " us"}) {
    if (value >= 1) return three_digits(value) + name;
    value *= 1000;
  }
  return three_digits(value) + " ns";
}

std::string describe_target(const Row& row) {
  switch (row.target.kind) {
    case Target::times_better:
      return format("{}x", row.target.value);
    case Target::near_floor:
      return format("floor + {}%", row.target.value);
    case Target::at_most:
      return "<= " + amount(row.target.value, row.unit);
    case Target::none:
      break;
  }
  return "";
}

std::string verdict(const Row& row) {
  const auto judge = [&](double most) { return row.ours <= most ? "met" : "MISSED"; };
  switch (row.target.kind) {
    case Target::times_better:
      return row.peer ? judge(*row.peer / row.target.value) : "no peer";
    case Target::near_floor:
      return row.floor ? judge(*row.floor * (1 + row.target.value / 100)) : "no floor";
    case Target::at_most:
      return judge(row.target.value);
    case Target::none:
      break;
  }
  return "";
}

}  // namespace

void report(const Row& row) {
  print_line({row.work, amount(row.ours, row.unit),
              row.peer ? format("{} {}", row.peer_name, amount(*row.peer, row.unit)) : "",
              row.floor ? amount(*row.floor, row.unit) : "",
              row.peer && row.ours > 0 ? three_digits(*row.peer / row.ours) + "x" : "", describe_target(row),
              verdict(row)});
}

void report_skipped(std::string_view work, std::string_view why) {
  must(write_all(STDOUT_FILENO, format("{:<58} skipped: {}\n", work, why), "standard output"));
}

}  // namespace pmukit::bench

int main(int argc, char** argv) {
  try {
    if (argc < 2 || std::string_view(argv[1]) != "--no-heading")
      pmukit::bench::print_line({"work", "pmukit", "peer", "floor", "ratio", "target", ""});
    pmukit::bench::run();
    return 0;
  } catch (const std::exception& failure) {
    (void)pmukit::write_all(STDERR_FILENO, pmukit::format("{}: {}\n", argv[0], failure.what()),
                            "standard error");
    return 2;
  }
}
