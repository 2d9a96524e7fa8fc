pmukit_module(stream pmukit_unwind pmukit_aggregate zstd)
