add_library(pmukit_bench_harness STATIC report.cpp timing.cpp)
target_link_libraries(pmukit_bench_harness PUBLIC pmukit_base)
target_include_directories(pmukit_bench_harness PUBLIC ${PROJECT_SOURCE_DIR}/bench)

add_executable(bench_launcher launcher.cpp)
target_link_libraries(bench_launcher PRIVATE pmukit_flags -static)
set_target_properties(bench_launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
add_dependencies(pmukit_bench_harness bench_launcher)
