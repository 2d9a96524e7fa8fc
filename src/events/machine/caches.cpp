#include "events/machine/caches.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "events/machine/sysfs.hpp"

namespace pmukit {

std::vector<std::size_t> data_cache_sizes(const Machine& machine, int cpu) {
  std::vector<std::size_t> sizes;
  for (int index = 0; machine.root(); ++index) {
    const auto read = [&](std::string_view file) {
      return sysfs::read_value(
                 format("{}{}/cpu{}/cache/index{}/{}", *machine.root(), sysfs::kCpuFolder, cpu, index, file))
          .value_or("");
    };
    if (read("type") == "Instruction") continue;
    const auto kibibytes = parse_unsigned(cut(read("size"), 'K').first);
    if (!kibibytes || parse_unsigned(read("level")) != sizes.size() + 1) break;
    sizes.push_back(*kibibytes * 1024);
  }
  return sizes;
}

}  // namespace pmukit
