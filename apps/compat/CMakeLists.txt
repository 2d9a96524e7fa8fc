# One program under the names of other tools, in a folder that is on no PATH unless the user puts it there.
set(folder lib/pmukit/compat)
add_executable(pmukit_compat main.cpp)
target_link_libraries(pmukit_compat PRIVATE pmukit_compat_counting)
set_target_properties(pmukit_compat PROPERTIES OUTPUT_NAME perf RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
# The functions of `perf test -w` keep their names when the program is stripped.
target_link_options(pmukit_compat PRIVATE LINKER:--export-dynamic-symbol=noploop,--export-dynamic-symbol=test_loop)
if(NOT PMUKIT_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  target_link_options(pmukit_compat PRIVATE -static-pie)
endif()
install(TARGETS pmukit_compat RUNTIME DESTINATION ${folder})

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
foreach(name pmcstat ocount operf opreport opannotate ophelp)
  file(CREATE_LINK perf ${PROJECT_BINARY_DIR}/${folder}/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${folder}/${name} DESTINATION ${folder})
endforeach()
