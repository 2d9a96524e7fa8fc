add_test(NAME docs.examples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR})
set_tests_properties(docs.examples PROPERTIES TIMEOUT 600)
