# Runs during the build, and is the only code that links libpfm4.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_library(PMUKIT_LIBPFM pfm REQUIRED)
file(REAL_PATH ${PMUKIT_LIBPFM} library)
string(REGEX MATCH "[0-9]+(\\.[0-9]+)+$" version ${library})
pmukit_module(import_libpfm pmukit_import pmukit_encode ${PMUKIT_LIBPFM} ${CMAKE_DL_LIBS})
target_compile_definitions(pmukit_import_libpfm PRIVATE PMUKIT_LIBPFM_VERSION="${version}")
