# Builds alone against an installed pmukit, and as part of pmukit's own tests.
cmake_minimum_required(VERSION 3.25)
project(pmukit_examples LANGUAGES C CXX)
if(NOT TARGET pmukit::pmukit)
  # Before find_package, which makes pmukit::fortran only for a project that has the language.
  include(CheckLanguage)
  check_language(Fortran)
  if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
  endif()
  find_package(OpenMP)
  find_package(pmukit REQUIRED)
endif()
enable_testing()

# The example's test passes if it prints `expected`.
function(add_example name source expected)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ${ARGN})
  add_test(NAME examples.${name} COMMAND example_${name})
  set_tests_properties(examples.${name} PROPERTIES PASS_REGULAR_EXPRESSION ${expected}
                       SKIP_REGULAR_EXPRESSION "<unsupported>[ a-z]*page-faults")
endfunction()

add_example(region region.cpp "[1-9][0-9,]* +page-faults" pmukit::pmukit)
add_example(threads threads.cpp "  sort: 12 calls on 4 threads" pmukit::pmukit)
add_example(per_cpu per_cpu.cpp "page-faults [1-9][0-9]* exact" pmukit::pmukit)
add_example(from_c from_c.c "page-faults = [1-9].*L2_RQSTS.MISS is 0x3f24" pmukit::c)

if(TARGET OpenMP::OpenMP_C)
  add_example(marked marked.c "filled 1100 pages" pmukit::c OpenMP::OpenMP_C)
endif()
if(TARGET pmukit::fortran AND TARGET OpenMP::OpenMP_Fortran)
  add_example(from_fortran from_fortran.f90 "page-faults = [1-9].*  relax: 4 calls on 2 threads" pmukit::fortran
              OpenMP::OpenMP_Fortran)
endif()

if(TARGET pmukit::samples)
  add_executable(example_read_samples read_samples.cpp)
  target_link_libraries(example_read_samples PRIVATE pmukit::samples)
endif()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_example(benchmark in_benchmark.cpp "task-clock=[1-9]" pmukit::pmukit benchmark::benchmark_main)
endif()
