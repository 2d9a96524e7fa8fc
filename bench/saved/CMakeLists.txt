include(../harness/Benchmark.cmake)
pmukit_benchmark(saved)
add_dependencies(saved_bench pmukit_app pmukit-record pmukit-report)
