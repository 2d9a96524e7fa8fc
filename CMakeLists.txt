cmake_minimum_required(VERSION 3.25)
project(pmukit VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "CPU performance counters on Linux")

option(PMUKIT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PMUKIT_BENCHMARKS "Build the benchmarks" OFF)
option(PMUKIT_FUZZ "Build the fuzz targets with libFuzzer (needs clang)" OFF)
option(PMUKIT_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
set(PMUKIT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Targets.cmake)

pmukit_add_folders(src)
pmukit_add_folders(apps)
if(NOT CMAKE_CROSSCOMPILING)
  include(cmake/Catalog.cmake OPTIONAL)
endif()
if(PMUKIT_TESTS)
  enable_testing()
  pmukit_add_folders(tests)
endif()
if(PMUKIT_BENCHMARKS)
  pmukit_add_folders(bench)
endif()
include(cmake/Install.cmake OPTIONAL)
