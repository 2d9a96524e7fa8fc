include(../harness/Benchmark.cmake)
pmukit_benchmark(encode pmukit_encode pfm)
