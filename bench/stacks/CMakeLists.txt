include(../harness/Benchmark.cmake)
pmukit_benchmark(stacks pmukit_record dw)
add_dependencies(stacks_bench pmukit_app pmukit-record)
