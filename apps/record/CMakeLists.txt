pmukit_helper(record pmukit_record_helper)
if(NOT PMUKIT_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  # Loading shared libraries would be a third of a short recording.
  target_link_options(pmukit-record PRIVATE -static-pie)
endif()
