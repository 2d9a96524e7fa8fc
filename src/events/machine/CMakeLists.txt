pmukit_module(machine pmukit_base)
