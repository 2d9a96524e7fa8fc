include(../harness/Benchmark.cmake)
pmukit_benchmark(stat pmukit_run)
pmukit_benchmark_program(stat stat_floor floor.cpp)
add_dependencies(stat_bench pmukit_app)
