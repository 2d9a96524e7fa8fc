pmukit_module(symbols pmukit_perfdata pmukit_machine dw elf iberty)
