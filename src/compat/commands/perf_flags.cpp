#include "compat/commands/perf_flags.hpp"

#include <algorithm>

namespace pmukit::compat {
namespace {

constexpr FlagRow kPerfHelp = own("-h,--help");
constexpr std::string_view kKallsymsInstead =
    "kernel symbols come from /proc/kallsyms, or a copy named with --kallsyms";
constexpr std::string_view kNoTraces =
    "hardware traces are not decoded; -b and --call-graph lbr use branch records";
constexpr std::string_view kOwnDisassembler =
    "`pmukit annotate` disassembles by itself, and --symfs says where sources are";
constexpr std::string_view kScriptInstead =
    "`perf script` prints each sample, and `perf report --stats` counts the records";
constexpr std::string_view kTimeInstead = "choose a part of the recording with --time";

constexpr FlagRow kStatRows[] = {
    passed(
        "-a,--all-cpus -A,--no-aggr -D,--delay= -d,--detailed -e,--event= -G,--cgroup= -I,--interval-print= "
        "-i,--no-inherit -j,--json-output -M,--metrics= -n,--null -o,--output= -p,--pid= -r,--repeat= "
        "-t,--tid= "
        "-x,--field-separator= --all-kernel --all-user --append --bpf-counters --control= --for-each-cgroup= "
        "--interval-count= --log-fd= --metric-only --no-big-num --no-csv-summary --no-merge --no-scale "
        "--per-cluster --per-core --per-die --per-node --per-socket --per-thread --post= --summary "
        "--table --td-level= --timeout= --topdown"),
    passed("-C,--cpu=", "--cpus"),
    passed("--pfm-events=", "--event"),
    own("-S,--sync -v,--verbose --cputype= --interval-clear --per-cache[=] --percore-show-thread "
        "--pre= --quiet"),
    kPerfHelp,
    ignored("-B,--big-num --hybrid-merge --metric-no-group --metric-no-merge --metric-no-threshold --scale"),
    refused("-T,--transaction", "use -M transaction, on a CPU that has those metrics"),
    refused("--smi-cost", "use -M smi, on a CPU that has those metrics"),
    refused("--iostat[=]", "`pmukit list --metrics io` has this CPU's metrics of I/O"),
    refused("--filter=", "`perf record --filter` keeps the hits that pass, and says how many they are"),
    refused("--record-tpebs", "`pmukit record -W` samples latencies"),
    refused("-b,--bpf-prog= --bpf-attr-map=", "--bpf-counters counts cgroups, but not BPF programs"),
};

constexpr FlagRow kRecordRows[] = {
    passed("-a,--all-cpus -b,--branch-any -B,--no-buildid -c,--count= -d,--data -D,--delay= -e,--event= "
           "-F,--freq= "
           "-g -G,--cgroup= -i,--no-inherit -j,--branch-filter= -k,--clockid= -m,--mmap-pages= "
           "-N,--no-buildid-cache -o,--output= -p,--pid= -t,--tid= -u,--uid= -W,--weight "
           "-z,--compression-level[=] "
           "--all-kernel --all-user --call-graph= --control= --filter= --per-thread --phys-data "
           "--switch-output[=] "
           "--synth="),
    passed("-C,--cpu=", "--cpus"),
    passed("--pfm-events=", "--event"),
    own("-q,--quiet --dry-run"),
    kPerfHelp,
    ignored("-P,--period -R,--raw-samples -T,--timestamp -v,--verbose --affinity= --aio[=] --buildid-all "
            "--buildid-mmap --mmap-flush= --no-bpf-event --no-buffering --num-thread-synthesize= "
            "--proc-map-timeout= --sample-cpu --sample-identifier --strict-freq --threads[=] "
            "--timestamp-boundary"),
    refused("--off-cpu --switch-events", "`pmukit record --wall` records the time that threads wait"),
    refused("-I,--intr-regs[=] --user-regs[=]",
            "--call-graph dwarf,BYTES stores registers for unwinding alone"),
    refused("-n,--no-samples -s,--stat --running-time", "use `perf stat`, or sample a group as {a,b}:S"),
    refused("-r,--realtime=", "run it under `chrt --fifo`, or give a larger -m"),
    refused("-S,--snapshot[=] --aux-sample[=] --kcore", kNoTraces),
    refused("--all-cgroups --namespaces", "-G samples the cgroups that you name"),
    refused("--code-page-size --data-page-size --transaction",
            "-d and -W record an access's address, source and weight"),
    refused("--debuginfod[=]", "`pmukit report --debuginfod` fetches debug files"),
    refused("--exclude-perf", "give -p or a command instead of -a, or use --filter"),
    refused("--kernel-callchains --user-callchains", "--all-kernel and --all-user sample one mode"),
    refused("--max-size= --overwrite --switch-max-files= --switch-output-event= --tail-synthesize "
            "--timestamp-filename",
            "--switch-output starts a new file at a signal, a size or a time, and names each by its time"),
    refused("--setup-filter=", "--filter takes the kernel's filters of tracepoints"),
    refused("--vmlinux=", kKallsymsInstead),
};

constexpr FlagRow kListRows[] = {
    own("-j,--json -o,--output= -v,--long-desc --deprecated --no-desc --raw-dump --unit="),
    kPerfHelp,
    ignored("-d,--desc --debug"),
    refused("--details", "`pmukit explain EVENT` shows an event's fields"),
};

constexpr FlagRow kTestRows[] = {
    own("-v,--verbose -w,--workload="),
    kPerfHelp,
    ignored("-F,--dont-fork -S,--sequential"),
    refused("-s,--skip= -p,--parallel --dso= --objdump=", "`pmukit verify` tests this machine's counters"),
};

constexpr FlagRow kTopRows[] = {
    passed("-e,--event= -F,--freq= -g -G,--cgroup= -p,--pid= -t,--tid="),
    passed("-C,--cpu=", "--cpus"),
    passed("--stdio", "--batch"),
    own("-d,--delay="),
    kPerfHelp,
    ignored("-a,--all-cpus -v,--verbose -z,--zero --no-bpf-event --num-thread-synthesize= "
            "--proc-map-timeout= --tui"),
    refused(
        "-b,--branch-any -c,--count= -D,--dump-symtab -E,--entries= -f,--count-filter= -H,--hierarchy "
        "-i,--no-inherit -j,--branch-filter= -K,--hide_kernel_symbols -k,--vmlinux= -M,--disassembler-style= "
        "-m,--mmap-pages= -n,--show-nr-samples -r,--realtime= -s,--sort= -U,--hide_user_symbols -u,--uid= "
        "-w,--column-widths= --call-graph= --children --no-children --comms= --dsos= --fields= --filter= "
        "--percent-limit= --symbols= --sym-annotate= --addr2line= --all-cgroups --asm-raw --branch-history "
        "--demangle-kernel --force --group-sort-idx= --ignore-callees= --ignore-vmlinux --kallsyms= "
        "--max-stack= "
        "--namespaces --objdump= --overwrite --percentage= --prefix= --prefix-strip= --raw-trace "
        "--show-on-off-events --show-total-period --source --stitch-lbr --switch-off= --switch-on=",
        "see `pmukit top --help`, or use `perf record` and `perf report`"),
};

constexpr FlagRow kReportRows[] = {
    passed("-c,--comms= -C,--cpu= -d,--dsos= -f,--force -i,--input= -S,--symbols= --kallsyms= --no-demangle "
           "--pid= "
           "--symfs= --tid= --time="),
    own("-b,--branch-stack -F,--fields= -g,--call-graph[_] -G,--inverted -n,--show-nr-samples -q,--quiet "
        "-s,--sort= "
        "-t,--field-separator= -U,--hide-unresolved --children --no-children --full-source-path --group "
        "--header "
        "--header-only --inline --mem-mode --percent-limit= --percentage= --show-total-period --stats "
        "--symbol-filter= --tasks"),
    kPerfHelp,
    ignored("-m,--modules -v,--verbose -I,--show-info --demangle --demangle-kernel --disable-order "
            "--ignore-vmlinux "
            "--no-branch-history --no-group --no-inline --skip-empty --stdio --stdio2 --stdio-color[_]"),
    refused("-D,--dump-raw-trace --mmaps --raw-trace --samples=", kScriptInstead),
    refused("--max-stack=", "`perf script --max-stack` cuts stacks, and -g takes a threshold"),
    refused("-H,--hierarchy --tui --gtk", "`pmukit report --format html` makes a page to explore"),
    refused("-k,--vmlinux=", kKallsymsInstead),
    refused("-M,--disassembler-style= --addr2line= --asm-raw --objdump= --percent-type= --prefix= "
            "--prefix-strip= "
            "--source --no-source",
            kOwnDisassembler),
    refused("-p,--parent= -x,--exclude-other --ignore-callees=",
            "use `pmukit report --callers` or `--callees`"),
    refused("-T,--threads --pretty= --show-cpu-utilization --socket-filter=",
            "use --sort with pid, tid, cpu or dso"),
    refused("-w,--column-widths=", "-t separates the columns, and none is cut short"),
    refused("--branch-history --stitch-lbr --total-cycles",
            "`pmukit report -b` shows branches, with their cycles"),
    refused("--group-sort-idx= --show-ref-call-graph", "`pmukit report --event NAME` shows one event"),
    refused("--itrace[=]", kNoTraces),
    refused("--ns --time-quantum=", "use `pmukit report --sort time`"),
    refused("--show-on-off-events --switch-off= --switch-on=", kTimeInstead),
};

constexpr FlagRow kScriptRows[] = {
    passed("-c,--comms= -C,--cpu= -F,--fields= -f,--force -G,--hide-call-graph -i,--input= -S,--symbols= "
           "--dsos= "
           "--header --inline --kallsyms= --max-stack= --no-demangle --no-inline --ns --pid= "
           "--show-switch-events "
           "--symfs= --tid= --time="),
    own("--header-only"),
    kPerfHelp,
    ignored("-I,--show-info -v,--verbose --demangle --demangle-kernel --full-source-path"),
    refused("-g,--gen-script= -l,--list -s,--script= --dlarg= --dlfilter= --list-dlfilters",
            "pmukit's Python package and <pmukit/samples.hpp> give a program each sample"),
    refused("-a,--all-cpus", "record with `perf record -a` first"),
    refused("-d,--debug-mode -D,--dump-raw-trace --dump-unsorted-raw-trace --show-bpf-events "
            "--show-cgroup-events "
            "--show-lost-events --show-mmap-events --show-namespace-events --show-round-events "
            "--show-task-events "
            "--show-text-poke-events",
            "`perf report --stats` counts the records, and `perf report --tasks` lists the threads"),
    refused("-k,--vmlinux= --show-kernel-path --guest-code --guestkallsyms= --guestmodules= --guestmount= "
            "--guestvmlinux=",
            kKallsymsInstead),
    refused("-L,--Latency --deltatime --reltime", "times are the recording's own, in nanoseconds with --ns"),
    refused("--addr-range= --call-ret-trace[=] --call-trace[=] --graph-function= --insn-trace[=] --itrace[=] "
            "--max-blocks= --stitch-lbr --xed[=]",
            kNoTraces),
    refused("--addr2line=", "-F +srcline needs no other program"),
    refused("--per-event-dump", "-F event starts each sample with its event"),
    refused("--stop-bt=", "--max-stack limits the depth"),
    refused("--show-on-off-events --switch-off= --switch-on=", kTimeInstead),
};

constexpr FlagRow kDiffRows[] = {
    passed(
        "-C,--comms= -d,--dsos= -f,--force -S,--symbols= --cpu= --kallsyms= --pid= --symfs= --tid= --time="),
    own("-b,--baseline-only -c,--compute= -o,--order= -p,--period -q,--quiet -s,--sort= "
        "-t,--field-separator="),
    kPerfHelp,
    ignored("-m,--modules -v,--verbose"),
    refused("-D,--dump-raw-trace", kScriptInstead),
    refused("-F,--formula --percentage=", "-p shows the periods, and shares are of each whole recording"),
    refused("--cycles-hist --stream", "`pmukit report -b --diff OLD` compares branches"),
};

constexpr FlagRow kEvlistRows[] = {
    passed("-f,--force -i,--input="),
    own("-F,--freq -v,--verbose"),
    kPerfHelp,
    refused("--trace-fields", "`perf script` prints the fields of tracepoints"),
    refused("-g,--group", "`perf report --header-only` has the command line, with its groups"),
};

constexpr FlagRow kInjectRows[] = {
    passed("-f,--force -i,--input= --kallsyms="),
    own("-b,--build-ids -B,--mmap2-buildids -o,--output= --buildid-all --mmap2-buildid-all"),
    kPerfHelp,
    // Our readers take a JIT compiler's names from its jitdump itself.
    ignored("-j,--jit -v,--verbose --ignore-vmlinux"),
    refused("-s,--sched-stat", "`pmukit record --wall` records the time that threads wait"),
    refused("-k,--vmlinux= --guest-data[=] --guestmount=", kKallsymsInstead),
    refused("--itrace[=] --strip --vm-time-correlation[=]", kNoTraces),
    refused("--known-build-ids=", "-b takes each build id from its binary"),
};

constexpr FlagRow kAnnotateRows[] = {
    passed("-C,--cpu= -d,--dsos= -f,--force -i,--input= -q,--quiet -s,--symbol= --no-demangle --no-source "
           "--percent-limit= --symfs="),
    kPerfHelp,
    ignored("-l,--print-line -m,--modules -n,--show-nr-samples -v,--verbose --demangle --demangle-kernel "
            "--ignore-vmlinux --skip-empty --skip-missing --source --stdio --stdio2 --stdio-color[_]"),
    refused("-M,--disassembler-style= --addr2line= --asm-raw --objdump= --prefix= --prefix-strip= --tui",
            kOwnDisassembler),
    refused("-P,--full-paths --group --percent-type= --show-total-period",
            "`pmukit annotate --format json` has each instruction's path, samples and period"),
    refused("--data-type[=] --insn-stat --type-stat",
            "`pmukit mem report` names the variables that are accessed"),
    refused("-D,--dump-raw-trace", kScriptInstead),
    refused("-k,--vmlinux=", "the kernel's code is not disassembled; `perf report` names its functions"),
    refused("--itrace[=]", kNoTraces),
};

constexpr FlagRow kBuildIdListRows[] = {
    passed("-H,--with-hits -i,--input= -k,--kernel"),
    kPerfHelp,
    ignored("-f,--force -v,--verbose"),
    refused("-m,--kernel-maps", "-k gives the build id of a recording's kernel"),
};

constexpr std::pair<std::string_view, std::string_view> kLackedCommands[] = {
    {"bench", "`pmukit compare` times commands, and `pmukit verify` runs known workloads"},
    {"buildid-cache", "`record` keeps copies of binaries by itself, and `pmukit archive` packs them"},
    {"c2c", "use `pmukit mem record`, and then `pmukit report --contention`"},
    {"check", "`pmukit doctor` says what works here"},
    {"config", "there are no settings: give flags"},
    {"daemon", "use `pmukit serve`, or `perf record --switch-output` under systemd"},
    {"data", "`pmukit report --format` writes JSON, pprof and others"},
    {"ftrace", "use trace-cmd, or record tracepoints with `perf record -e`"},
    {"iostat", "`pmukit list --metrics io` has this CPU's metrics of I/O"},
    {"kallsyms", "search /proc/kallsyms"},
    {"kmem", "use `perf record -g -e 'kmem:*'`"},
    {"kvm", "use `perf stat -e 'kvm:*'`, or the modifier :G"},
    {"kwork", "use `perf record -e 'irq:*,workqueue:*'`"},
    {"lock", "`pmukit record --wall` shows where threads wait for locks"},
    {"probe", "uprobe:PATH:SYMBOL is an event as it stands"},
    {"sched", "`pmukit record --wall` shows where threads wait, and how long for a CPU"},
    {"timechart", "use `pmukit record --wall`, and then `pmukit report --format html`"},
    {"trace", "use strace, or `perf record -e 'syscalls:*'` and `perf script`"},
};

}  // namespace

const FlagTable kPerfStat = {"perf stat", "[record | report] [COMMAND...]", kStatRows, true};
const FlagTable kPerfRecord = {"perf record", "[COMMAND...]", kRecordRows, true};
const FlagTable kPerfList = {
    "perf list", "[hw | sw | cache | tracepoint | pmu | metric | metricgroup | GLOB]...", kListRows};
const FlagTable kPerfTest = {"perf test", "Symbols | -w noploop [SECONDS] | -w thloop [SECONDS]", kTestRows};
const FlagTable kPerfTop = {"perf top", "", kTopRows};
const FlagTable kPerfReport = {"perf report", "[PART OF A SYMBOL]", kReportRows};
const FlagTable kPerfScript = {"perf script", "", kScriptRows};
const FlagTable kPerfDiff = {"perf diff", "[BASELINE] [FILE...]", kDiffRows};
const FlagTable kPerfEvlist = {"perf evlist", "", kEvlistRows};
const FlagTable kPerfInject = {"perf inject", "", kInjectRows};
const FlagTable kPerfAnnotate = {"perf annotate", "[SYMBOL]", kAnnotateRows};
const FlagTable kPerfBuildIdList = {"perf buildid-list", "", kBuildIdListRows};

std::string_view nearest_to_perf_command(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kLackedCommands, [&](const auto& row) { return row.first == name; });
  return found == std::end(kLackedCommands) ? std::string_view() : found->second;
}

}  // namespace pmukit::compat
