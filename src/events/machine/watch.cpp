#include "events/machine/watch.hpp"

#include "base/format.hpp"
#include "events/machine/sysfs.hpp"
#include "events/machine/tasks.hpp"

namespace pmukit {

std::string hotplug_stamp(const Machine& machine) {
  std::string stamp;
  if (!machine.root()) return stamp;
  // The kernel removes a CPU's topology folder when it goes offline, and makes a new one when it returns.
  for (const int cpu : sysfs::read_online(*machine.root()).value_or(CpuList())) {
    const std::string folder = format("{}{}/cpu{}/topology", *machine.root(), sysfs::kCpuFolder, cpu);
    append(stamp, "{}:{} ", cpu, tasks::folder_inode(folder).value_or(0));
  }
  return stamp;
}

}  // namespace pmukit
