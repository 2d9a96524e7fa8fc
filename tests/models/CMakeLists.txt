# No test may depend on the host's CPU model. Those that count on the live machine run again as other CPUs:
# a Zen 3, a Sapphire Rapids, a hybrid Alder Lake, and one that no catalog has.
set(as_cpu ${PROJECT_SOURCE_DIR}/tests/support/as-cpu)
set(slow *Guest*:*Stress*:*Valgrind*:*SingleStepped*:*Scripted*)
foreach(id AuthenticAMD-25-1 GenuineIntel-6-8F GenuineIntel-6-97 Nobody-1-1)
  add_test(NAME models.${id}.docs COMMAND ${as_cpu} ${id} ${PROJECT_SOURCE_DIR}/tests/docs/examples ${PROJECT_BINARY_DIR})
  foreach(suite api browse doctor golden scan stat)
    add_test(NAME models.${id}.${suite} COMMAND ${as_cpu} ${id} $<TARGET_FILE:${suite}_test> --gtest_filter=-${slow})
  endforeach()
endforeach()
get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
