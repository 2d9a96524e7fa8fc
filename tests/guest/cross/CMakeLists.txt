# The build of what runs inside guests, for one architecture. ../prepare configures it.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(pmukit_guest LANGUAGES C CXX)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(PMUKIT_PROGRAMS ON)
add_link_options(-static)
add_subdirectory(../../.. pmukit EXCLUDE_FROM_ALL)

# guest_NAME puts the executable of `target` at staged/NAME/FOLDER, from where it is copied to a guest's root.
function(pmukit_stage name target folder)
  set(place ${CMAKE_BINARY_DIR}/staged/${name}/${folder})
  add_custom_target(guest_${name} DEPENDS ${target}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${place}
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:${target}> ${place})
endfunction()

pmukit_stage(pmukit pmukit_app bin)
pmukit_stage(perf pmukit_compat bin)
get_property(helpers GLOBAL PROPERTY PMUKIT_HELPERS)
foreach(helper ${helpers})
  pmukit_stage(${helper} ${helper} libexec/pmukit)
endforeach()
add_subdirectory(../programs programs)
