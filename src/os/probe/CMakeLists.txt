pmukit_module(probe pmukit_launch pmukit_spec)
