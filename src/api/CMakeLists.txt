pmukit_module(api pmukit_browse pmukit_regions)
if(CMAKE_PROJECT_NAME STREQUAL "pmukit_guest")
  return() # Guests' programs are static.
endif()

# A shared library of the API and all that it needs, which exports only what `map` names.
function(pmukit_shared_library target file alias map)
  add_library(${target} SHARED $<TARGET_OBJECTS:pmukit_api>)
  add_library(pmukit::${alias} ALIAS ${target})
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:pmukit_api>)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  # A thread's exit runs the library's code, so dlclose must leave it loaded.
  target_link_options(${target} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map} -Wl,-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} EXPORT_NAME ${alias}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${map}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

pmukit_shared_library(pmukit_shared pmukit pmukit exports.map)
target_compile_features(pmukit_shared INTERFACE cxx_std_17)

# The C API alone. Loading libstdc++ would take longer than all the rest of a C program's start.
pmukit_shared_library(pmukit_shared_c pmukit-c c exports_c.map)
if(NOT PMUKIT_SANITIZE)
  target_link_options(pmukit_shared_c PRIVATE -static-libstdc++ -static-libgcc)
endif()
