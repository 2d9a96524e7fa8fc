// pmukit-bpf: loads the BPF program for cgroups, and passes its descriptors to the process that started it.
// libbpf and the kernel's BTF take megabytes, which are thus never the counting process's own.
#pragma once

namespace pmukit::bpf {

/// Reads a BpfSizes from the socket on standard input. The answer has a descriptor for each BpfPart, or else
/// an errno. Returns the exit status.
int run_loader();

}  // namespace pmukit::bpf
