# Runs during the build, and isn't installed.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
add_executable(catalog-build main.cpp)
target_compile_definitions(catalog-build PRIVATE PMUKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(catalog-build PRIVATE pmukit_lint pmukit_import_libpfm pmukit_import_papi)
