cmake_minimum_required(VERSION 3.25)
project(fetching LANGUAGES CXX)

set(PMUKIT_SANITIZE thread CACHE STRING "")
include(FetchContent)
FetchContent_Declare(pmukit GIT_REPOSITORY ${URL} GIT_TAG main)
FetchContent_MakeAvailable(pmukit)

find_package(GTest REQUIRED)
set(tests ${pmukit_SOURCE_DIR}/tests)
file(GLOB sources ${tests}/api/*_test.cpp)
# These two reach inside the library.
list(FILTER sources EXCLUDE REGEX "(scripted|guest)_test")
add_executable(api_test ${sources})
set_target_properties(api_test PROPERTIES UNITY_BUILD ON)
target_include_directories(api_test PRIVATE ${tests})
target_compile_features(api_test PRIVATE cxx_std_20)
target_compile_options(api_test PRIVATE -fsanitize=thread -g1)
target_link_libraries(api_test PRIVATE -fsanitize=thread pmukit::pmukit GTest::gmock GTest::gtest_main)
