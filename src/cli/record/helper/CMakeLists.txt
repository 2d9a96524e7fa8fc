pmukit_module(record_helper pmukit_record pmukit_cli_counting)
if(NOT CMAKE_CROSSCOMPILING)
  # Guests are built without the libraries of their architectures, and so have no -z.
  target_link_libraries(pmukit_record_helper PUBLIC zstd)
  target_compile_definitions(pmukit_record_helper PRIVATE PMUKIT_HAS_ZSTD)
endif()
