#include "os/bpf/loader/loader.hpp"

int main() { return pmukit::bpf::run_loader(); }
