// Prints the events of each thread of a recording in each function, and when it was first seen there.
#include <iostream>
#include <map>
#include <pmukit/samples.hpp>

int main(int argc, char** argv) {
  auto reader = pmukit::SampleReader::open(argc > 1 ? argv[1] : "perf.data", {});
  if (!reader) {
    std::cerr << reader.error().message() << '\n';
    return 1;
  }

  struct Total {
    std::uint64_t first_time = 0;
    std::uint64_t events = 0;
  };
  std::map<std::pair<std::string_view, std::string_view>, Total> totals;
  // `value` throws if the file is corrupt.
  while (const pmukit::Sample* sample = reader->next().value()) {
    const std::string_view function = sample->stack[0]->frames[0].function;
    const auto entry = totals.try_emplace({sample->comm, function}, Total{sample->time.value_or(0)}).first;
    entry->second.events += sample->period;
  }
  for (const auto& [place, total] : totals) {
    std::cout << place.first << ' ' << place.second << ": " << total.events << " events from "
              << total.first_time << " ns\n";
  }
  for (const std::string& note : reader->notes()) std::cerr << note << '\n';
}
