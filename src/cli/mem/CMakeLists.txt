pmukit_module(command_mem pmukit_cli)
