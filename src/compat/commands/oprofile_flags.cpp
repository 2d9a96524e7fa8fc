#include "compat/commands/oprofile_flags.hpp"

namespace pmukit::compat {
namespace {

constexpr std::string_view kSymfsInstead =
    "--root names a folder that has the binaries and sources at their own paths";

constexpr FlagRow kOcountRows[] = {
    passed("-e,--events=", "--event"),
    passed("-s,--system-wide", "--all-cpus"),
    passed("-C,--cpu-list=", "--cpus"),
    passed("-p,--process-list=", "--pid"),
    passed("-r,--thread-list=", "--tid"),
    passed("-c,--separate-cpu", "--per-cpu"),
    passed("-t,--separate-thread", "--per-thread"),
    own("-b,--brief-format -f,--output-file= -i,--time-interval= -h,--help -u,--usage -v,--version"),
    ignored("-V,--verbose"),
};

constexpr FlagRow kOperfRows[] = {
    passed("-e,--events=", "--event"),
    passed("-s,--system-wide", "--all-cpus"),
    passed("-p,--pid="),
    passed("-g,--callgraph", "-g"),
    own("-a,--append -d,--session-dir= -h,--help -u,--usage -v,--version"),
    // Each sample has its thread and CPU, and the kernel's symbols come from /proc/kallsyms.
    ignored("-c,--separate-cpu -t,--separate-thread -k,--vmlinux= -l,--lazy-conversion -V,--verbose="),
};

constexpr FlagRow kOphelpRows[] = {
    own("-c,--cpu-type= -d,--get-default-event -e,--check-events -i,--ignore-count -r,--get-cpu-type "
        ""
        "-u,--unit-mask -?,--help --usage -v,--version"),
    ignored("--callgraph="),
    refused("-E,--extra-mask", "`pmukit explain EVENT` shows every field"),
    refused("-X,--xml", "use `pmukit list --format json`"),
};

constexpr FlagRow kOpreportRows[] = {
    passed("-o,--output-file=", "--output"),
    passed("-R,--root=", "--symfs"),
    own("-a,--accumulated -c,--callgraph -D,--demangle= -e,--exclude-symbols= -f,--long-filenames "
        "-i,--include-symbols= -l,--symbols -n,--no-header -r,--reverse-sort -s,--sort= -t,--threshold= "
        "-x,--exclude-dependent -%,--global-percent --session-dir= -?,--help --usage -v,--version"),
    ignored("-m,--merge= -V,--verbose="),
    refused("-d,--details -w,--show-address", "`opannotate --assembly` has each address"),
    refused("-g,--debug-info", "use `opannotate --source`, or `pmukit report --sort srcline`"),
    refused("-p,--image-path=", kSymfsInstead),
    refused("-X,--xml", "use `pmukit report --format json`"),
};

constexpr FlagRow kOpannotateRows[] = {
    passed("-R,--root=", "--symfs"),
    own("-a,--assembly -D,--demangle= -e,--exclude-symbols= -i,--include-symbols= -o,--output-dir= "
        "-s,--source "
        "-t,--threshold= -x,--exclude-dependent --exclude-file= --include-file= --session-dir= -?,--help "
        "--usage "
        "-v,--version"),
    ignored("-m,--merge= -V,--verbose="),
    refused("-b,--base-dirs= -d,--search-dirs= -p,--image-path=", kSymfsInstead),
    refused("--objdump-params=", "objdump is not run; `pmukit annotate --format json` has each instruction"),
};

}  // namespace

const FlagTable kOcount = {"ocount", "[COMMAND...]", kOcountRows, true};
const FlagTable kOperf = {"operf", "[COMMAND...]", kOperfRows, true};
const FlagTable kOphelp = {"ophelp", "[EVENT...]", kOphelpRows};
const FlagTable kOpreport = {"opreport", "[PROFILE SPECIFICATION]", kOpreportRows};
const FlagTable kOpannotate = {"opannotate", "[PROFILE SPECIFICATION]", kOpannotateRows};

std::string samples_folder(const CommandLine& line) {
  const std::optional<std::string> given = line.value("--session-dir");
  return given.value_or("oprofile_data") + "/samples";
}

}  // namespace pmukit::compat
