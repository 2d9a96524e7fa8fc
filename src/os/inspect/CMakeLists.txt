pmukit_module(inspect pmukit_base)
