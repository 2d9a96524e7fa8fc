# Without a BPF compiler or libbpf there is no loader, and cgroups are counted with descriptors.
option(PMUKIT_BPF "Build the BPF program for cgroups, if clang and libbpf are found" ON)
find_program(PMUKIT_BPF_COMPILER NAMES clang NO_CMAKE_FIND_ROOT_PATH)
find_path(PMUKIT_LIBBPF_HEADERS bpf/libbpf.h HINTS ${PMUKIT_LIBBPF_PREFIX}/include)
set(libraries bpf)
if(CMAKE_CROSSCOMPILING)
  list(APPEND libraries elf z) # Guests' programs are static.
endif()
set(needed PMUKIT_BPF PMUKIT_BPF_COMPILER PMUKIT_LIBBPF_HEADERS)
foreach(library ${libraries})
  find_library(PMUKIT_BPF_LIB_${library} ${library} HINTS ${PMUKIT_LIBBPF_PREFIX}/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
  list(APPEND needed PMUKIT_BPF_LIB_${library})
  list(APPEND files ${PMUKIT_BPF_LIB_${library}})
endforeach()
foreach(variable ${needed})
  if(NOT ${variable})
    message(STATUS "Cgroups will be counted without BPF: ${variable} is ${${variable}}")
    return()
  endif()
endforeach()

# The program is the same for every little-endian machine, so it takes the host's <asm/types.h>.
execute_process(COMMAND ${PMUKIT_BPF_COMPILER} -print-multiarch OUTPUT_VARIABLE host OUTPUT_STRIP_TRAILING_WHITESPACE
                ERROR_QUIET)
add_custom_command(
  OUTPUT cgroups.bpf.inc
  COMMAND ${PMUKIT_BPF_COMPILER} -target bpf -O2 -g -Wall -ffile-prefix-map=${PROJECT_SOURCE_DIR}=.
          -fdebug-compilation-dir=. -I${PROJECT_SOURCE_DIR}/src -idirafter ${PMUKIT_LIBBPF_HEADERS}
          -idirafter /usr/include/${host} -c ${CMAKE_CURRENT_SOURCE_DIR}/cgroups.bpf.c -o cgroups.bpf.o
  COMMAND ${CMAKE_COMMAND} -DINPUT=cgroups.bpf.o -DOUTPUT=cgroups.bpf.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
  DEPENDS cgroups.bpf.c ../maps.h Embed.cmake
  COMMENT "Compiling the BPF program for cgroups"
  VERBATIM)

pmukit_module(bpf_loader pmukit_bpf ${files})
target_sources(pmukit_bpf_loader PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cgroups.bpf.inc)
target_include_directories(pmukit_bpf_loader SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${PMUKIT_LIBBPF_HEADERS})
