# pmukit_guest_program(NAME LIBRARY...): /bin/NAME in a guest, from this folder's sources.
# An x86 guest takes the host's build, so a test that boots one depends on program_NAME.
function(pmukit_guest_program name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(program_${name} ${sources})
  target_link_libraries(program_${name} PRIVATE pmukit_flags ${ARGN})
  target_compile_options(program_${name} PRIVATE -fno-omit-frame-pointer)
  set_target_properties(program_${name} PROPERTIES OUTPUT_NAME ${name})
  if(COMMAND pmukit_stage)
    pmukit_stage(${name} program_${name} bin)
  endif()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
