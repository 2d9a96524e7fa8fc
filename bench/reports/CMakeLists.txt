include(../harness/Benchmark.cmake)
pmukit_benchmark(reports pmukit_perfdata)
add_dependencies(reports_bench pmukit_app pmukit-report pmukit-script pmukit-annotate sampling_floor sampling_workload)
