# These compare with the installed libpfm4.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
pmukit_test(libpfm pmukit_import_libpfm pmukit_import_papi pmukit_metrics pmukit_scripted ${CMAKE_DL_LIBS})
add_dependencies(libpfm_test pmukit_libpfm pmukit_app pmukit-catalog)
target_compile_definitions(libpfm_test PRIVATE PMUKIT_NAMES_FOLDER="${PMUKIT_NAMES_FOLDER}"
                           PMUKIT_PAPI_TABLE="${PMUKIT_PAPI_TABLE}")
