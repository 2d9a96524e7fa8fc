pmukit_module(catalog pmukit_base)
