pmukit_module(stream pmukit_symbols pmukit_encode zstd)
