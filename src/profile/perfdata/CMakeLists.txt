pmukit_module(perfdata pmukit_base)
