# The kinds of target that folders declare, and the flags that they share.
# The build tree has the layout of an installed one (bin, lib, libexec, share), so programs find their
# catalog and helpers in the same way in both.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT DEFINED CMAKE_UNITY_BUILD)
  # Each folder is one unit, so its headers are parsed once.
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(PMUKIT_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG") # Quicker to compile, and nearly as quick to run.
endif()

set(PMUKIT_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(PMUKIT_HELPER_DIR ${PROJECT_BINARY_DIR}/libexec/pmukit)
set(PMUKIT_CATALOG_FILE ${PROJECT_BINARY_DIR}/share/pmukit/pmukit.catalog)

# fmt, tl-expected and CLI11 are used as headers only, so a cross build takes the host's copies.
foreach(header fmt/core.h tl/expected.hpp CLI/CLI.hpp nlohmann/json.hpp toml++/toml.h)
  string(MAKE_C_IDENTIFIER "PMUKIT_HEADER_${header}" variable)
  find_path(${variable} ${header} PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH)
  if(NOT ${variable})
    message(FATAL_ERROR "<${header}> is missing. Run ./dev build, or install what tools/packages.txt lists.")
  endif()
  list(APPEND PMUKIT_HEADER_DIRS ${${variable}})
endforeach()
list(REMOVE_DUPLICATES PMUKIT_HEADER_DIRS)
list(TRANSFORM PMUKIT_HEADER_DIRS PREPEND "-idirafter")

add_library(pmukit_flags INTERFACE)
target_include_directories(pmukit_flags INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(pmukit_flags INTERFACE
  ${PMUKIT_HEADER_DIRS} -ffunction-sections -fdata-sections
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wimplicit-fallthrough
  -Wno-missing-field-initializers # designated initialisers name only what differs from the default
  $<$<COMPILE_LANGUAGE:CXX>:-Wold-style-cast -Wnon-virtual-dtor -Woverloaded-virtual>
  $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi -Wno-restrict> # GCC 12 misreports std::string's operator+
  $<$<CXX_COMPILER_ID:Clang>:-Wno-sign-conversion -Wno-gnu-statement-expression>
  $<$<BOOL:${PMUKIT_WERROR}>:-Werror>)
target_link_options(pmukit_flags INTERFACE -Wl,--gc-sections -Wl,--as-needed)
if(PMUKIT_SANITIZE)
  target_compile_options(pmukit_flags INTERFACE -fsanitize=${PMUKIT_SANITIZE} -fno-sanitize-recover=all -g1)
  target_link_options(pmukit_flags INTERFACE -fsanitize=${PMUKIT_SANITIZE})
endif()
if(PMUKIT_FUZZ)
  target_compile_options(pmukit_flags INTERFACE -fsanitize=fuzzer-no-link)
endif()

# Adds every folder under src/ that has a CMakeLists.txt.
function(pmukit_add_modules)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*/CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Adds each folder under `parent` that has a CMakeLists.txt.
function(pmukit_add_folders parent)
  file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Sets `variable` to the folder under src/ that declares the module `name`.
function(pmukit_folder_of name variable)
  file(GLOB_RECURSE lists ${PROJECT_SOURCE_DIR}/src/*/CMakeLists.txt)
  foreach(list ${lists})
    file(STRINGS ${list} declaration REGEX "^pmukit_module\\(${name}[ )]")
    if(declaration)
      cmake_path(GET list PARENT_PATH folder)
      set(${variable} ${folder} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Adds the folder under src/ of each module that the targets link, directly or not.
function(pmukit_add_modules_of)
  foreach(target ${ARGN})
    if(NOT TARGET ${target})
      continue()
    endif()
    get_target_property(libraries ${target} LINK_LIBRARIES)
    foreach(library ${libraries})
      if(NOT TARGET ${library} AND library MATCHES "^pmukit_(.+)")
        pmukit_folder_of(${CMAKE_MATCH_1} folder)
        add_subdirectory(${folder} EXCLUDE_FROM_ALL)
        pmukit_add_modules_of(${library})
      endif()
    endforeach()
  endforeach()
endfunction()

# pmukit_module(NAME LIBRARY...): the static library pmukit_NAME, from this folder's sources.
function(pmukit_module name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(pmukit_${name} STATIC ${sources})
  target_link_libraries(pmukit_${name} PUBLIC pmukit_flags ${ARGN})
  # Optimising takes half of a sanitized build's time, which only the modules with long loops win back.
  if(PMUKIT_SANITIZE AND NOT CMAKE_CURRENT_SOURCE_DIR MATCHES "/src/(base|events|profile|compat/libpfm|tools/import)")
    target_compile_options(pmukit_${name} PRIVATE -O0)
  endif()
endfunction()

# pmukit_helper(NAME LIBRARY...): the executable libexec/pmukit/pmukit-NAME, which `pmukit` execs.
function(pmukit_helper name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(pmukit-${name} ${sources})
  target_link_libraries(pmukit-${name} PRIVATE pmukit_flags ${ARGN})
  set_target_properties(pmukit-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PMUKIT_HELPER_DIR})
  set_property(GLOBAL APPEND PROPERTY PMUKIT_HELPERS pmukit-${name})
endfunction()

# pmukit_test(NAME LIBRARY...): the GoogleTest executable tests/NAME_test, from this folder's *_test.cpp.
# Each *_fuzzer.cpp beside them is a fuzz target: always compiled, and linked under PMUKIT_FUZZ.
function(pmukit_test name)
  find_package(GTest REQUIRED)
  include(GoogleTest)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE pmukit_test_support ${ARGN} GTest::gtest_main)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 600)

  file(GLOB fuzzers CONFIGURE_DEPENDS *_fuzzer.cpp)
  foreach(source ${fuzzers})
    cmake_path(GET source STEM fuzzer)
    if(PMUKIT_FUZZ)
      add_executable(${fuzzer} ${source})
      target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
      set_target_properties(${fuzzer} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
    else()
      add_library(${fuzzer} OBJECT ${source})
    endif()
    target_link_libraries(${fuzzer} PRIVATE pmukit_test_support ${ARGN})
  endforeach()
endfunction()
