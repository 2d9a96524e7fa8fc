if(CMAKE_CROSSCOMPILING)
  return()
endif()
pmukit_helper(pmda pmukit_pmda_helper)
if(NOT PMUKIT_SANITIZE)
  # The shared ones would add a fifth to the resident set.
  target_link_options(pmukit-pmda PRIVATE -static-libstdc++ -static-libgcc)
endif()
