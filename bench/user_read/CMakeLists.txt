if(PMUKIT_TESTS)
  include(../harness/Benchmark.cmake)
  pmukit_benchmark(user_read pmukit_guest_harness)
endif()
