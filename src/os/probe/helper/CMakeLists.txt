pmukit_module(probe_helper pmukit_probe pmukit_kernel pmukit_machine dw elf iberty)
