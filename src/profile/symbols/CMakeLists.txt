pmukit_module(symbols pmukit_unwind pmukit_machine dw elf iberty deflate zstd)
