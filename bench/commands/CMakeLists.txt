include(../harness/Benchmark.cmake)
pmukit_benchmark(commands pmukit_encode)
target_compile_definitions(commands_bench PRIVATE PMUKIT_LINUX_TABLES="${PMUKIT_LINUX_TABLES}")
add_dependencies(commands_bench pmukit_app pmukit-catalog pmukit-lint catalog)
