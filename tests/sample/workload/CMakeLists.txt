# Programs to sample. They are built alike in every kind of build, and without sanitizers, whose own page
# faults would be counted.
add_executable(sampled sampled.cpp)
add_executable(sampled_bare sampled.cpp)
add_executable(stacks stacks.cpp)
add_executable(stacks_bare stacks.cpp)
add_library(plugin_one MODULE plugin.cpp)
add_library(plugin_two MODULE plugin.cpp)
set_target_properties(sampled sampled_bare stacks stacks_bare plugin_one plugin_two PROPERTIES UNITY_BUILD OFF
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/sampled LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/sampled)
foreach(target sampled sampled_bare stacks stacks_bare plugin_one plugin_two)
  target_compile_options(${target} PRIVATE -g -fno-optimize-sibling-calls)
  target_link_options(${target} PRIVATE -Wl,--build-id)
endforeach()
target_compile_options(sampled PRIVATE -O0)
target_compile_options(sampled_bare PRIVATE -O2 -fomit-frame-pointer)
target_compile_options(stacks PRIVATE -O0)
target_compile_options(stacks_bare PRIVATE -O2 -fomit-frame-pointer)
target_compile_definitions(plugin_one PRIVATE TOUCH=touch_in_one PAGES=30)
target_compile_definitions(plugin_two PRIVATE TOUCH=touch_in_two PAGES=20)

add_executable(phased phased.cpp)
target_link_libraries(phased PRIVATE pmukit_launch)
