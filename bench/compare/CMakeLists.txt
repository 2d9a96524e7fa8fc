include(../harness/Benchmark.cmake)
pmukit_benchmark(compare)
add_dependencies(compare_bench pmukit_app)
