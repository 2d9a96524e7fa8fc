// pmukit-pmda: the agent that pmcd runs in place of pmdaperfevent.
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <vector>

#include "agent.hpp"
#include "base/format.hpp"
#include "base/user_file.hpp"
#include "cli/shared/command.hpp"
#include "cli/shared/counting/process.hpp"
#include "tools/monitor/lock_file.hpp"
#include "tools/monitor/problem_log.hpp"

namespace pmukit::pmda {
namespace {

struct Flags {
  cli::CommonFlags common;
  std::optional<std::int64_t> domain;
  std::string folder = format("{}/perfevent", pmGetConfig("PCP_PMDAS_DIR"));
  std::optional<std::string> config;
  std::optional<std::string> lock;
  std::string lock_group;
  std::string log = "perfevent.log";
  std::string user;
  std::string socket;
  bool old_names = false;
  bool no_defaults = false;
  bool no_bpf_counters = false;

  Result<bool> parse(cli::Arguments arguments) {
    bool pipe = false;
    cli::Options options("pmda",
                         "The perfevent agent for PCP, started by a line of pmcd.conf. SIGHUP reloads.",
                         "perfevent 127 pipe binary /usr/local/libexec/pmukit/pmukit-pmda -d 127");
    options.option("-d,--domain", "NUMBER", domain, "Default 127");
    options.option("-c,--config", "FILE", config,
                   "Default $PCP_PMDAS_DIR/perfevent/perfevent.conf, if it exists");
    options.option("-l,--log", "FILE", log, "Default perfevent.log");
    options.option("-U,--username", "USER", user, "Change from root to this user; default pcp");
    options.option("--lock", "FILE", lock, "Default $PCP_PMDAS_DIR/perfevent/perflock, which perfalloc uses");
    options.option("--lock-group", "NAME", lock_group, "Who else may borrow the counters; default pmukit");
    options.flag("-C", old_names, "Replace only ':' in names, by '-', as old releases of PCP did");
    options.flag("--no-defaults", no_defaults, "Count only what the file lists");
    options.flag("--no-bpf-counters", no_bpf_counters,
                 "Count cgroups with a descriptor for each cgroup, event and CPU");
    options.flag("-p,--pipe", pipe, "Talk to pmcd on standard input and output (the default)");
    options.option("-u,--unix", "SOCKET", socket, "Wait for pmcd on this socket");
    common.add_platform(options);
    return options.parse(arguments);
  }

  [[nodiscard]] Result<perfevent::Conf> load() const {
    const std::string path = config.value_or(folder + "/perfevent.conf");
    if (!config && !exists(path)) return perfevent::Conf();
    return perfevent::parse_conf(PMUKIT_TRY(read_user_file(path, monitor::kLargestConfig)), path);
  }
};

void log_line(std::string_view text) {
  std::string line;
  cli::append_printable(line, text);
  pmNotifyErr(LOG_INFO, "%s", line.c_str());
}

/// Leaves root, keeping only what it takes to open counters again after hotplug, a release or a reload.
Result<void> become(const std::string& name, const Machine& machine, bool with_bpf) {
  if (geteuid() != 0) return {};
  char* usual = nullptr;
  pmGetUsername(&usual);
  // Linux before 5.8 has no CAP_PERFMON, and Debian's kernels refuse it at paranoid level 3.
  const bool perfmon_suffices = prctl(PR_CAPBSET_READ, CAP_PERFMON) == 1 && machine.settings().paranoid < 3;
  std::vector<unsigned> kept = {perfmon_suffices ? unsigned{CAP_PERFMON} : CAP_SYS_ADMIN};
  if (with_bpf && perfmon_suffices) kept.push_back(CAP_BPF);
  std::erase_if(kept, [](unsigned capability) { return prctl(PR_CAPBSET_READ, capability) != 1; });
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  for (const unsigned capability : kept) {
    __user_cap_data_struct& set = sets[capability / 32];
    set.effective = set.permitted |= 1U << (capability % 32);
    if (with_bpf) set.inheritable = set.permitted;
  }
  prctl(PR_SET_KEEPCAPS, 1);
  pmSetProcessIdentity(name.empty() ? usual : name.c_str());
  if (syscall(SYS_capset, &header, sets.data()) != 0) return fail_errno(errno, "drop privileges", {});
  // For pmukit-bpf, which is the only program that the agent runs.
  for (const unsigned capability : with_bpf ? kept : std::vector<unsigned>())
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0);
  return {};
}

Result<void> configure(Agent& agent, const Flags& flags) {
  return agent.configure(PMUKIT_TRY(flags.load()), !flags.no_defaults,
                         flags.no_bpf_counters ? BpfCounters::never : BpfCounters::automatic);
}

Result<int> run(cli::Arguments arguments) {
  Flags flags;
  if (!PMUKIT_TRY(flags.parse(arguments))) return 0;
  constexpr std::int64_t kLastDomain = 510;
  const std::int64_t domain = flags.domain.value_or(kPerfeventDomain);
  if (domain < 1 || domain > kLastDomain)
    return fail(ErrorKind::usage, format("a domain is from 1 to {}", kLastDomain));
  pmSetProgname("pmukit-pmda");
  pmdaInterface interface {};
  pmdaDaemon(&interface, PMDA_INTERFACE_5, pmGetProgname(), static_cast<int>(domain), flags.log.c_str(),
             nullptr);
  pmdaOpenLog(&interface);
  if (!flags.socket.empty()) {
    interface.version.any.ext->e_io = pmdaUnix;
    interface.version.any.ext->e_sockname = flags.socket.data();
  }

  cli::raise_descriptor_limit();
  const bool has_folder = access(flags.folder.c_str(), W_OK) == 0;
  monitor::LockFile lock_file = PMUKIT_TRY(monitor::LockFile::open(
      flags.lock.value_or(has_folder ? flags.folder + "/perflock" : ""), flags.lock_group));
  monitor::Collector collector({.platform = [&] { return flags.common.counting_platform(); }},
                               lock_file.is_asked());
  Agent agent(interface, collector, flags.old_names);
  PMUKIT_TRY(configure(agent, flags));
  PMUKIT_TRY(become(flags.user, collector.platform().machine(),
                    flags.load().value_or(perfevent::Conf()).cgroups && !flags.no_bpf_counters));
  monitor::ProblemLog log(log_line);
  log.update(collector, agent.faults());
  pmdaConnect(&interface);

  const cli::ServiceProcess process;
  while (true) {
    const auto [readable, signal] =
        process.wait(__pmdaInFd(&interface), monitor::LockFile::kPeriod, collector.cgroup_notices());
    const bool only_cgroups = collector.follow_cgroups() && !readable;
    if (signal == SIGHUP) {
      const Result<void> reloaded = configure(agent, flags);
      log_line(reloaded ? "reloaded" : "the old configuration stays: " + reloaded.error().message());
    } else if (signal != 0) {
      return 0;
    }
    lock_file.tend(collector);
    if (only_cgroups) continue;  // Jobs may come faster than the names can be made again.
    agent.refresh();
    log.update(collector, agent.faults());
    if (readable && __pmdaMainPDU(&interface) < 0) return 0;
  }
}

}  // namespace
}  // namespace pmukit::pmda

namespace pmukit::commands {
extern const cli::Command pmda_helper = {.name = "pmda", .run = pmda::run};
}  // namespace pmukit::commands
