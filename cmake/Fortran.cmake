# In a project that has enabled Fortran, the target pmukit::fortran is the module in PMUKIT_FORTRAN_SOURCE. It is
# compiled there, since no compiler reads another's .mod files.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET pmukit::fortran)
  add_library(pmukit_fortran STATIC EXCLUDE_FROM_ALL ${PMUKIT_FORTRAN_SOURCE})
  add_library(pmukit::fortran ALIAS pmukit_fortran)
  set_target_properties(pmukit_fortran PROPERTIES POSITION_INDEPENDENT_CODE ON
                        Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/pmukit-modules)
  target_include_directories(pmukit_fortran INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/pmukit-modules)
  target_link_libraries(pmukit_fortran PUBLIC pmukit::c)
endif()
