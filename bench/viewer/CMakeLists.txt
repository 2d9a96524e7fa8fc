include(../harness/Benchmark.cmake)
pmukit_benchmark(viewer)
target_compile_definitions(viewer_bench PRIVATE PMUKIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(viewer_bench pmukit_app pmukit-record pmukit-report pmukit-viewer)
