pmukit_module(unwind pmukit_perfdata)
