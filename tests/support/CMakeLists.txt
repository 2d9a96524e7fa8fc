find_package(GTest REQUIRED)
pmukit_module(test_support pmukit_base GTest::gmock)
target_include_directories(pmukit_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
string(COMPARE NOTEQUAL "${PMUKIT_SANITIZE}" "" sanitized)
target_compile_definitions(pmukit_test_support PUBLIC PMUKIT_SANITIZED=${sanitized})
# Test code is run once and compiled often.
target_compile_options(pmukit_test_support PUBLIC -O0)
set_source_files_properties(paths.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS
  "PMUKIT_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";PMUKIT_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")
