// Linux's uncore drivers, behind MSRs and PCI, on two sockets of which the second counts twice as fast.
#include "collect/tools.hpp"
#include "script.hpp"

namespace pmukit::x86 {
namespace {

constexpr double kLineBytes = 64, kClose = 2e-3;
constexpr std::uint64_t kCasRead = 0x304, kCasWrite = 0xc04;
constexpr int kBroadwellChannels = 4;

Script two_sockets(const std::string& model) { return Script(model, 4, {.sockets = 2}); }

/// `first` is the value for the first socket.
void expect_sockets(const Output& output, const std::string& name, double first, double tolerance = kClose) {
  const std::vector<Record> sockets = output.all(name);
  ASSERT_EQ(sockets.size(), 2U) << name;
  for (const Record& socket : sockets)
    expect_value(socket, first * (1 + socket.at("socket").get<int>()), tolerance);
}

void add_bandwidth(Script& script, double lines_a_tick) {
  const double megabytes = lines_a_tick * kTicksASecond * kLineBytes / 1e6;
  script.run("$STAT -a --per-socket -M memory_bandwidth,power sleep 10", [=](const Output& output) {
    expect_sockets(output, "memory_bandwidth", megabytes);
    expect_sockets(output, "power", 62.5);
  });
  script.run("$STAT -M memory_bandwidth sleep 10", [=](const Output& output) {
    expect_exact(output.only("memory_bandwidth"), 3 * megabytes, kClose);
  });
}

/// Two values of one filter must take turns, and a third event has another filter.
void add_filters(Script& script, const std::string& box, const std::string& opcode_field, int shift,
                 int boxes) {
  const auto inserts = [=](int opcode) {
    return format("{}/event=0x35,umask=0x1,{}={:#x}/", box, opcode_field, opcode);
  };
  const std::string lookups = box + "/event=0x34,umask=0x11,filter_state=0x11/";
  script.run(format("$STAT -a --per-socket -e {},{},{} sleep 1", inserts(0x182), inserts(0x190), lookups),
             [=](const Output& output) {
               const double ticks = boxes * kTicksASecond;
               for (const int opcode : {0x182, 0x190}) {
                 const auto filter = static_cast<std::uint64_t>(opcode) << shift;
                 expect_sockets(output, inserts(opcode), ticks * box_rate(0x135, filter), 0.01);
                 EXPECT_EQ(output.all(inserts(opcode)).at(0)["status"], "estimated");
               }
               expect_sockets(output, lookups, ticks * box_rate(0x1134, 0x11 << 17), 0.01);
             });
}

TEST(GuestUncore, BroadwellEpCountsMemoryTrafficAndFilters) {
  Script script = two_sockets("broadwellx");
  script.install({"pmukit-serve"});
  add_bandwidth(script, kBroadwellChannels * (box_rate(kCasRead) + box_rate(kCasWrite)));
  add_filters(script, "uncore_cbox", "filter_opc", 20, 2);
  script.run(scrapes_around("", "sleep 20"), [](const Output& output) {
    for (const int socket : {0, 1}) {
      const auto grown = [&](std::string_view series, std::string_view metric) {
        return growth(output.out,
                      format(R"(pmukit_metric_{}_total{{metric="{}",socket="{}")", series, metric, socket));
      };
      const double seconds = 20.0 * (1 + socket);
      const double bytes = seconds * kTicksASecond * kBroadwellChannels * kLineBytes;
      expect_near(grown("bytes", "memory_read_bytes"), bytes * box_rate(kCasRead), kClose);
      expect_near(grown("bytes", "memory_write_bytes"), bytes * box_rate(kCasWrite), kClose);
      expect_near(grown("joules", "package_energy"), seconds * 62.5, kClose);
    }
  });
  script.play();
}

TEST(GuestUncore, SkylakeSpCountsMemoryTrafficAndFilters) {
  PMUKIT_NEEDS_ALL_MODELS();
  Script script = two_sockets("skylakex");
  add_bandwidth(script, 2 * (box_rate(kCasRead) + box_rate(kCasWrite)));
  add_filters(script, "uncore_cha", "filter_opc0", 9, 2);
  script.play();
}

TEST(GuestUncore, Zen4CountsMemoryTraffic) {
  Script script = two_sockets("amdzen4");
  add_bandwidth(script, 2 * (box_rate(0x10a) + box_rate(0x20a)));
  script.play();
}

TEST(GuestUncore, ThePcpAgentCountsBroadwellEpsMemoryTraffic) {
  const std::string pcp = monitor::unpacked("pcp");
  if (pcp.empty()) GTEST_SKIP() << "Debian's pcp can't be downloaded";
  Script script = two_sockets("broadwellx");
  script.install({"pmukit-pmda", pcp + "/usr/lib/pcp/bin/pmcd", pcp + "/usr/lib/pcp/bin/pmcpp",
                  pcp + "/usr/bin/pminfo"});
  std::string settings = "PCP_BINADM_DIR=/bin\n";
  for (const char* name : {"PMDAS", "RUN", "LOG", "TMP", "VAR", "SYSCONF"})
    append(settings, "PCP_{}_DIR=/tmp\n", name);
  script.write("etc/pcp.conf", settings);
  script.write("etc/hosts", "127.0.0.1 localhost\n");
  script.write("tmp/perfevent/perfevent.conf", "[bdx_unc_imc0]\nbdx_unc_imc0::UNC_M_CAS_COUNT:RD node\n");
  script.write("tmp/pmcd.conf", "perfevent 127 pipe binary /libexec/pmukit/pmukit-pmda -d 127 -U root\n");
  script.write("tmp/names", "root { perfevent }\nperfevent {\nhwcounters 127:*:*\nderived 127:*:*\n}\n");
  script.run(R"sh(
    hostname localhost
    export PCP_DERIVED_CONFIG=
    PMCD_ROOT_AGENT=0 pmcd -f -A -i 127.0.0.1 -s /tmp/socket -c pmcd.conf -n names -l pmcd.log -U root &
    fetch() {
      pminfo -h unix:/tmp/socket -f perfevent.hwcounters.bdx_unc_imc0__UNC_M_CAS_COUNT_RD.value | sed 's/.*"\(.*\)".* /\1 /'
    }
    sleep 2; fetch; echo --; sleep 60; fetch; cat *.log >&2)sh",
             [](const Output& output) {
               const double reads = 60 * kTicksASecond * box_rate(kCasRead);
               expect_near(growth(output.out, "cpu0 "), reads, kClose);
               expect_near(growth(output.out, "cpu2 "), 2 * reads, kClose);
             });
  script.play();
}

}  // namespace
}  // namespace pmukit::x86
