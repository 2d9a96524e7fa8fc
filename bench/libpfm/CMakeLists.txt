include(../harness/Benchmark.cmake)
pmukit_benchmark(libpfm pmukit_encode pfm ${CMAKE_DL_LIBS})
target_include_directories(libpfm_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
add_dependencies(libpfm_bench pmukit_libpfm catalog)
