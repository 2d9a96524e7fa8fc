#include "compat/commands/pmcstat_flags.hpp"

namespace pmukit::compat {
namespace {

constexpr FlagRow kPmcstatRows[] = {
    own("-p= -s= -P= -S= -c= -C -d -l= -n= -N -o= -O= -t= -w= -L -u= -R= -G= -T -i= -q -r= -z= -h"),
    // Stacks always go on from the kernel into user mode.
    ignored("-U -v"),
    refused("-a= -m= -A -I",
            "`pmukit annotate -i FILE` and `pmukit script -i FILE` have the sampled addresses"),
    refused("-D= -e -g -M= -F= -f=", "use -G, or `pmukit report -i FILE --format pprof`"),
    refused("-E -W", "`pmukit stat --per-thread` counts each thread"),
    refused("-k=", "kernel symbols come from /proc/kallsyms"),
    refused("-b", "`pmukit stat -e '{A,B}'` counts a group"),
};

}  // namespace

const FlagTable kPmcstat = {"pmcstat", "[COMMAND...]", kPmcstatRows, true};

}  // namespace pmukit::compat
