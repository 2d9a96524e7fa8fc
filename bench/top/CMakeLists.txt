include(../harness/Benchmark.cmake)
pmukit_benchmark(top pmukit_launch pmukit_machine)
add_dependencies(top_bench pmukit_app pmukit-top sampling_workload)
