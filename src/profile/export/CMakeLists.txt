pmukit_module(export pmukit_aggregate deflate)
