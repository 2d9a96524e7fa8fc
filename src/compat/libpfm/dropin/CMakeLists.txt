# The drop-in libpfm.so.4. It stays in a folder of its own, so only LD_LIBRARY_PATH ever selects it.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(pmukit_libpfm SHARED ${sources})
target_link_libraries(pmukit_libpfm PRIVATE pmukit_plan)
target_link_options(pmukit_libpfm PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map -Wl,-z,nodelete)
if(NOT PMUKIT_SANITIZE)
  target_link_options(pmukit_libpfm PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(pmukit_libpfm PROPERTIES PREFIX "" OUTPUT_NAME libpfm SUFFIX .so.4
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/pmukit/libpfm)
install(TARGETS pmukit_libpfm LIBRARY DESTINATION lib/pmukit/libpfm)
