pmukit_module(workload pmukit_base)
