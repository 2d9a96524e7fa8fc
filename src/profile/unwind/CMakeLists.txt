pmukit_module(unwind pmukit_symbols)
