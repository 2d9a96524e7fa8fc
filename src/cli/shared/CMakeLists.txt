pmukit_module(cli pmukit_encode)
