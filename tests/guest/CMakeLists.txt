add_subdirectory(harness)
add_subdirectory(programs EXCLUDE_FROM_ALL)
# An x86 guest runs the host's builds.
add_dependencies(pmukit_guest_harness program_loop program_open_groups)
pmukit_test(guest pmukit_guest_harness)

# The long builds go first and alone, so that no test spends its time limit waiting for them.
add_test(NAME guest.prepare
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/prepare ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/prepared
          arm64 aarch64-linux-gnu linux-image-cloud-arm64 pmukit)
add_test(NAME guest.kernel COMMAND ${PROJECT_SOURCE_DIR}/tests/x86/kernel/build)
set_tests_properties(guest.prepare guest.kernel PROPERTIES RUN_SERIAL ON COST 1000 TIMEOUT 1800 SKIP_RETURN_CODE 77)
