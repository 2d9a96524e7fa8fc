include(../harness/Benchmark.cmake)
pmukit_benchmark(stat pmukit_stat)
pmukit_benchmark_program(stat stat_floor floor.cpp)
add_dependencies(stat_bench pmukit_app)
