pmukit_module(regions pmukit_run)
