pmukit_module(kernel pmukit_base)
