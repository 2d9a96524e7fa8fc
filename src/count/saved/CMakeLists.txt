pmukit_module(saved pmukit_run)
