pmukit_guest_program(chores)
if(PMUKIT_SANITIZE)
  # A sanitizer's own page faults would be counted, and its debug information would name inlined functions.
  set_source_files_properties(chores.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              COMPILE_OPTIONS "-fno-sanitize=all;-g0")
endif()
