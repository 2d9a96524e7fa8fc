# These compare with the installed libpfm4.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
pmukit_test(libpfm pmukit_import_libpfm)
