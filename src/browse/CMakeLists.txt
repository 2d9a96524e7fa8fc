pmukit_module(browse pmukit_encode)
