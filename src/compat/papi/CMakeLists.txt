# Runs during the build.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
pmukit_module(import_papi pmukit_import pmukit_encode pmukit_libpfm_dialect)
