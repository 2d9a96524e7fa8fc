include_guard(GLOBAL)

# pmukit_embed(TARGET NAME FILE...): the target's sources can include NAME.inc, which has the text of each file
# as a string literal and a comma. One literal for all could pass the length that compilers accept.
function(pmukit_embed target name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  foreach(file ${ARGN})
    file(READ ${file} text)
    string(APPEND literals "R\"page(${text})page\",\n")
  endforeach()
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "@literals@" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
