# What find_package(pmukit) reads, in an installed tree.
include(${CMAKE_CURRENT_LIST_DIR}/pmukitTargets.cmake)
get_filename_component(PMUKIT_FORTRAN_SOURCE ${CMAKE_CURRENT_LIST_DIR}/../../../include/pmukit/pmukit.f90 ABSOLUTE)
include(${CMAKE_CURRENT_LIST_DIR}/Fortran.cmake)
