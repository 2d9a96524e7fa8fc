pmukit_module(spec pmukit_base)
