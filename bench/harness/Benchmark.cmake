include_guard(GLOBAL)

# pmukit_benchmark(NAME LIBRARY...): the executable bench/NAME_bench, from this folder's *_bench.cpp.
# Programs that it times, such as a floor, are declared with pmukit_benchmark_program.
function(pmukit_benchmark name)
  file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
  add_executable(${name}_bench ${sources})
  target_link_libraries(${name}_bench PRIVATE pmukit_bench_harness ${ARGN})
  set_target_properties(${name}_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endfunction()

# pmukit_benchmark_program(NAME PROGRAM SOURCE LIBRARY...): bench/PROGRAM, built along with benchmark NAME.
function(pmukit_benchmark_program name program source)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE pmukit_flags ${ARGN})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  add_dependencies(${name}_bench ${program})
endfunction()
