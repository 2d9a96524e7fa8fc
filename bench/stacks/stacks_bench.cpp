// What whole stacks and waiting time cost: beside perf's copies of stacks, and beside libdw's unwinder.
#include <elfutils/libdwfl.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/format.hpp"
#include "harness/bench.hpp"
#include "os/inspect/inspect.hpp"
#include "profile/record/processes.hpp"
#include "sampling/commands.hpp"

namespace pmukit::bench {
namespace {

/// Debian's has no frame pointers.
constexpr const char* kPython = "/usr/bin/python3";
constexpr const char* kPythonWork = R"(
import json, re
def fib(n: int) -> int: return n if n < 2 else fib(n - 1) + fib(n - 2)
for _ in range(1500):
    fib(16)
    table = json.loads(json.dumps({str(i): [i, i / 2] for i in range(300)}))
    re.findall(r'\d+', ' '.join(sorted(table, key=lambda key: -int(key))))
)";

double size_of(const Recording& file) {
  struct stat status {};
  stat(file.path.c_str(), &status);
  return static_cast<double>(status.st_size);
}

void time_python() {
  const Recording our_file("stacks");
  const Recording perf_file("stacks-perf");
  const Command python = {kPython, "-c", kPythonWork};
  const auto both = [&](const Command& flags) {
    const Command rest = flags + Command{"-e", "cpu-clock", "-F", "4000", "--"} + python;
    return std::vector{ours({"record", "-N", "--strict", "-g", "-o", our_file.path}) + rest,
                       perf_record({"--call-graph", "dwarf", "-o", perf_file.path}) + rest, python};
  };
  time_commands(both({}), 1);
  report({"record -g of Python, file",
          Unit::bytes,
          size_of(our_file),
          "perf, dwarf",
          size_of(perf_file),
          {},
          times_better(20)});
  const auto cost = time_commands(both({"-z"}), 5);
  report({"record -g -z of Python, file",
          Unit::bytes,
          size_of(our_file),
          "perf -z, dwarf",
          size_of(perf_file),
          {},
          times_better(5)});
  report({"record -g -z of Python, CPU in all", Unit::seconds, cost[0].cpu, "perf -z, dwarf", cost[1].cpu,
          cost[2].cpu, times_better(1)});
}

void time_waiting() {
  constexpr int kExchanges = 200'000;
  const Recording file("wall");
  // On one CPU, each exchange is two switches.
  const Command program = {
      "taskset", "-c", "0", "perf", "bench", "sched", "pipe", "-l", std::to_string(kExchanges)};
  const Command rest = Command{"-o", file.path, "--"} + program;
  const auto cost =
      time_commands({program, ours({"record", "-N", "--wall"}) + rest,
                     perf_record({"-z", "--call-graph", "dwarf", "-e", "cs", "-c", "1"}) + rest},
                    3);
  const auto added = [&](std::size_t tool) { return (cost[tool].cpu - cost[0].cpu) / (2 * kExchanges); };
  report({"record --wall, CPU added to a switch", Unit::seconds, added(1), "perf -e cs -z, dwarf", added(2)});
}

#ifdef __x86_64__
struct Snapshot {
  std::array<Dwarf_Word, 17> registers{};  // By DWARF's numbers.
  std::string stack;
};

[[gnu::noinline]] void take_snapshot(Snapshot& snapshot, int depth) {
  if (depth > 0) {
    take_snapshot(snapshot, depth - 1);
    return keep(depth);
  }
  ucontext_t context{};
  getcontext(&context);
  std::size_t number = 0;
  for (const int index : {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                          REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP}) {
    snapshot.registers[number++] = static_cast<Dwarf_Word>(context.uc_mcontext.gregs[index]);
  }
  snapshot.stack = inspect::read_memory(getpid(), snapshot.registers[7], 32768);
}

void time_unwinders() {
  Snapshot snapshot;
  take_snapshot(snapshot, 25);

  record::Processes processes(false);
  processes.add_running(getpid(), record::Processes::Mappings::code);
  record::Process& code = *processes.find(static_cast<std::uint32_t>(getpid()));
  std::vector<unwind::Frame> frames;
  const auto own = [&] {
    unwind::Registers registers;
    for (std::size_t i = 0; i < snapshot.registers.size(); ++i) registers.set(i, snapshot.registers[i]);
    frames.clear();
    unwind::Walker(*unwind::Architecture::native(), code, registers, snapshot.stack).walk(frames);
  };

  const Dwfl_Callbacks files{.find_elf = dwfl_linux_proc_find_elf,
                             .find_debuginfo = dwfl_build_id_find_debuginfo};
  const Dwfl_Thread_Callbacks thread{
      .next_thread = [](Dwfl*, void* given,
                        void** taken) { return std::exchange(*taken, given) == nullptr ? getpid() : 0; },
      .memory_read =
          [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* given) {
            const auto& copy = *static_cast<const Snapshot*>(given);
            const unwind::Word loaded = unwind::Memory{copy.registers[7], copy.stack}.load(address);
            *word = loaded.value_or(0);
            return loaded.has_value();
          },
      .set_initial_registers =
          [](Dwfl_Thread* state, void* given) {
            const auto& registers = static_cast<const Snapshot*>(given)->registers;
            return dwfl_thread_state_registers(state, 0, static_cast<unsigned>(registers.size()),
                                               registers.data());
          }};
  Dwfl* session = dwfl_begin(&files);
  const int pid = getpid();
  dwfl_linux_proc_report(session, pid);
  dwfl_report_end(session, nullptr, nullptr);
  dwfl_attach_state(session, nullptr, pid, &thread, &snapshot);
  std::size_t their_frames = 0;
  const auto theirs = [&] {
    their_frames = 0;
    const auto count = [](Dwfl_Frame*, void* total) { return ++*static_cast<std::size_t*>(total), 0; };
    dwfl_getthread_frames(session, pid, count, &their_frames);
  };

  const std::vector<double> times = time_loops({loop(own), loop(theirs)});
  dwfl_end(session);
  if (their_frames != frames.size())
    throw std::runtime_error(format("libdw found {} frames, and pmukit {}", their_frames, frames.size()));
  report({format("unwind a stack of {} frames", frames.size()),
          Unit::seconds,
          times[0],
          "libdw",
          times[1],
          {},
          times_better(2)});
}
#else
void time_unwinders() { report_skipped("unwind a stack", "the snapshot is of x86-64's registers"); }
#endif

}  // namespace

void run() {
  time_unwinders();
  if (!has_program("perf")) return report_skipped("record -g and --wall", "perf is not installed");
  if (access(kPython, X_OK) == 0) {
    time_python();
  } else {
    report_skipped("record -g of Python", "Debian's python3 is not installed");
  }
  if (geteuid() == 0) {
    time_waiting();
  } else {
    report_skipped("record --wall", "perf needs root to sample context switches");
  }
}

}  // namespace pmukit::bench
