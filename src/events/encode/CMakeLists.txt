pmukit_module(encode pmukit_platform pmukit_spec pmukit_libpfm_dialect)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  # GCC clears each Result and Event with `rep stos`, whose start-up was a fifth of the time to encode a name.
  target_compile_options(pmukit_encode PRIVATE -mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign)
endif()
