foreach(name viewer firefox plot)
  add_test(NAME viewer.${name}
           COMMAND ${CMAKE_COMMAND} -E env PMUKIT=${PMUKIT_BIN_DIR}/pmukit python3 -B ${name}_test.py -v
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(viewer.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped" TIMEOUT 600)
endforeach()
