// Counts a command, and then each CPU for a moment.
#include <pmukit/pmukit.hpp>

#include <chrono>
#include <iostream>
#include <thread>

namespace {

void print(const pmukit::Results& results) {
  for (std::size_t aggregate = 0; aggregate < results.aggregates.size(); ++aggregate) {
    for (std::size_t subject = 0; subject < results.subjects.size(); ++subject) {
      const pmukit::Value& value = results.at(aggregate, subject);
      if (!value.applies) continue;
      if (const int cpu = results.aggregates[aggregate].cpu; cpu >= 0) std::cout << "CPU " << cpu << ": ";
      std::cout << results.subjects[subject].name << ' ';
      if (value.value) std::cout << *value.value << ' ';
      std::cout << to_string(value.status) << ' ' << value.reason << '\n';
    }
  }
}

}  // namespace

int main() {
  pmukit::Query query;
  query.events = {"page-faults,instructions"};
  query.command = {"true"};
  print(pmukit::run(query).value());

  query.command.clear();
  query.target.emplace();
  query.aggregation = pmukit::Aggregation::cpu;
  pmukit::Session session = pmukit::Session::open(query).value();
  session.start();
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  print(session.totals());
}
