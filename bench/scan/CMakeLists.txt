include(../harness/Benchmark.cmake)
pmukit_benchmark(scan)
pmukit_benchmark_program(scan scan_floor floor.cpp)
add_dependencies(scan_bench pmukit_app)
