#include "base/cpu_list.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace pmukit {

Result<CpuList> parse_cpu_list(std::string_view text) {
  std::vector<std::pair<int, int>> ranges;
  for (const std::string_view piece : split(text, ',')) {
    const auto [low, high] = cut(piece, '-');
    const auto first = parse_unsigned(trim(low), 10);
    const auto last = low.size() == piece.size() ? first : parse_unsigned(trim(high), 10);
    if (!first || !last || *first > *last || *last > kLargestCpu) {
      return fail(ErrorKind::usage,
                  format("'{}' is not a CPU or a range of CPUs up to {}", piece, kLargestCpu),
                  "write a list such as 0-3,8");
    }
    ranges.emplace_back(static_cast<int>(*first), static_cast<int>(*last));
  }
  std::sort(ranges.begin(), ranges.end());
  CpuList cpus;
  for (const auto& [first, last] : ranges) {
    for (int cpu = cpus.empty() ? first : std::max(first, cpus.back() + 1); cpu <= last; ++cpu) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

std::string format_cpu_list(const CpuList& cpus) {
  std::string out;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    append(out, "{}{}", first == 0 ? "" : ",", cpus[first]);
    if (last > first) append(out, "-{}", cpus[last]);
  }
  return out;
}

bool has_cpu(const CpuList& cpus, int cpu) { return std::binary_search(cpus.begin(), cpus.end(), cpu); }

}  // namespace pmukit
