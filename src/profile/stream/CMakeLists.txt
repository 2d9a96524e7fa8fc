pmukit_module(stream pmukit_symbols zstd)
