include(../harness/Benchmark.cmake)
pmukit_benchmark(lint)
add_dependencies(lint_bench pmukit_app pmukit-lint catalog)
