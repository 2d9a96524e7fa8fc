# These compare with the installed libpfm4.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
pmukit_test(libpfm pmukit_import_libpfm pmukit_scripted ${CMAKE_DL_LIBS})
add_dependencies(libpfm_test pmukit_libpfm pmukit_app pmukit-catalog)
