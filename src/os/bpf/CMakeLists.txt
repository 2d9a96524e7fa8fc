pmukit_module(bpf pmukit_base)
