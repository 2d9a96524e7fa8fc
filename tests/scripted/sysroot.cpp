#include "scripted/sysroot.hpp"

#include "base/format.hpp"
#include "support/probe.hpp"

namespace pmukit::test {

std::string MadeUpSysroot::obstacle() { return test::obstacle(Need::two_cpus); }

void MadeUpSysroot::write_pmu_file(std::string_view pmu, std::string_view file, std::string_view text) const {
  folder_.write(format("sys/bus/event_source/devices/{}/{}", pmu, file), format("{}\n", text));
}

void MadeUpSysroot::write_cpus(int model, int sockets) const {
  folder_.write("proc/cpuinfo",
                format("vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {}\nstepping\t: 1\n", model));
  folder_.write("proc/sys/kernel/perf_event_paranoid", "0\n");
  folder_.write("sys/devices/system/cpu/online", "0-1\n");
  for (const int cpu : {0, 1}) {
    const std::string topology = format("sys/devices/system/cpu/cpu{}/topology/", cpu);
    folder_.write(topology + "physical_package_id", format("{}\n", cpu % sockets));
    folder_.write(topology + "core_id", format("{}\n", cpu / sockets));
    folder_.write(format("sys/devices/system/node/node{}/cpulist", cpu % sockets),
                  sockets == 1 ? "0-1\n" : format("{}\n", cpu));
  }
  write_pmu_file("software", "type", "1");
}

void MadeUpSysroot::write_pmu(std::string_view pmu, std::string_view cpus_file, std::string_view cpus) const {
  write_pmu_file(pmu, "type", "1");
  if (!cpus_file.empty()) write_pmu_file(pmu, cpus_file, cpus);
  const auto field = [&](std::string_view name, std::string_view bits) {
    write_pmu_file(pmu, format("format/{}", name), bits);
  };
  field("event", "config1:0-7");
  field("umask", "config1:8-15");
  field("edge", "config1:18");
  field("inv", "config1:23");
  field("software", "config:0-7");
  if (cpus_file == "cpumask") return field("thresh", "config1:24-31");
  field("any", "config1:21");
  field("cmask", "config1:24-31");
  field("offcore_rsp", "config2:0-63");
  field("ldlat", "config2:0-15");
  field("frontend", "config2:0-23");
}

void MadeUpSysroot::make_broadwell_ep() {
  write_cpus(0x4f, 2);
  write_pmu("cpu", "", "");
  for (int box = 0; box < kMemoryBoxes; ++box) {
    const std::string pmu = format("uncore_imc_{}", box);
    write_pmu(pmu, "cpumask", "0,1");
    write_pmu_file(pmu, "events/faults", "software=2");
    for (const auto& [alias, mask] : {std::pair("read", 0x03), std::pair("write", 0x0c)}) {
      write_pmu_file(pmu, format("events/cas_count_{}", alias), format("event=0x04,umask={:#x}", mask));
      write_pmu_file(pmu, format("events/cas_count_{}.scale", alias), "6.103515625e-5");
      write_pmu_file(pmu, format("events/cas_count_{}.unit", alias), "MiB");
    }
  }
  for (const std::string_view pmu : {"uncore_cbox_0", "uncore_cbox_1", "power"})
    write_pmu(pmu, "cpumask", "0,1");
  write_pmu_file("power", "events/energy-pkg", "event=0x02");
  write_pmu_file("power", "events/energy-pkg.scale", "1e-9");
  write_pmu_file("power", "events/energy-pkg.unit", "Joules");
}

void MadeUpSysroot::make_hybrid() {
  write_cpus(0x97, 1);
  write_pmu("cpu_core", "cpus", "0");
  write_pmu("cpu_atom", "cpus", "1");
}

}  // namespace pmukit::test
