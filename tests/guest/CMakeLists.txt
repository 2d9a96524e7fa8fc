add_subdirectory(harness)
add_subdirectory(programs EXCLUDE_FROM_ALL)
pmukit_test(guest pmukit_guest_harness)

# The long cross build goes first and alone, so that no test spends its time limit waiting for it.
add_test(NAME guest.prepare
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/prepare ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/prepared
          arm64 aarch64-linux-gnu linux-image-cloud-arm64 pmukit)
set_tests_properties(guest.prepare PROPERTIES RUN_SERIAL ON COST 1000 TIMEOUT 1800 SKIP_RETURN_CODE 77)
