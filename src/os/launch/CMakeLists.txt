pmukit_module(launch pmukit_base)
