include(../harness/Benchmark.cmake)
pmukit_benchmark(compat)
add_dependencies(compat_bench pmukit_compat pmukit-compat-report catalog)
