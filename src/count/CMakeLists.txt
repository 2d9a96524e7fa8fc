pmukit_module(count pmukit_diagnose)
