pmukit_module(samples pmukit_stream)
if(CMAKE_PROJECT_NAME STREQUAL "pmukit_guest")
  return() # Guests' programs are static.
endif()

add_library(pmukit_shared_samples SHARED $<TARGET_OBJECTS:pmukit_samples>)
add_library(pmukit::samples ALIAS pmukit_shared_samples)
target_link_libraries(pmukit_shared_samples PRIVATE $<BUILD_INTERFACE:pmukit_samples>)
target_include_directories(pmukit_shared_samples INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(pmukit_shared_samples INTERFACE cxx_std_17)
target_link_options(pmukit_shared_samples PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/../exports.map)
set_target_properties(pmukit_shared_samples PROPERTIES OUTPUT_NAME pmukit-samples EXPORT_NAME samples
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS pmukit_shared_samples EXPORT pmukit LIBRARY DESTINATION lib INCLUDES DESTINATION include)
