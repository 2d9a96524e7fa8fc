pmukit_module(compare pmukit_saved)
