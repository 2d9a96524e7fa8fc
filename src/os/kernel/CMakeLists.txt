pmukit_module(kernel pmukit_encode)
