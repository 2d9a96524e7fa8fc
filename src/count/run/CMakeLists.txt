pmukit_module(run pmukit_count pmukit_launch)
