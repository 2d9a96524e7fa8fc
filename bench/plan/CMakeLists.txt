include(../harness/Benchmark.cmake)
pmukit_benchmark(plan pmukit_plan pmukit_metrics)
