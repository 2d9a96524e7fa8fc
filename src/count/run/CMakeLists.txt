pmukit_module(run pmukit_count pmukit_launch)

# What --simulate loads into the command. It takes none of the project's flags, since it must not need a sanitizer.
find_path(PMUKIT_VALGRIND_HEADERS valgrind/valgrind.h)
if(PMUKIT_VALGRIND_HEADERS AND NOT CMAKE_CROSSCOMPILING)
  add_library(pmukit_preload MODULE preload/preload.c)
  target_include_directories(pmukit_preload SYSTEM PRIVATE ${PMUKIT_VALGRIND_HEADERS})
  target_compile_options(pmukit_preload PRIVATE -Wall -Wextra -Wshadow -Wconversion)
  target_link_options(pmukit_preload PRIVATE -nostartfiles -Wl,-z,now)
  set_target_properties(pmukit_preload PROPERTIES PREFIX "" OUTPUT_NAME simulate-preload UNITY_BUILD OFF
                                                  LIBRARY_OUTPUT_DIRECTORY ${PMUKIT_HELPER_DIR})
  add_dependencies(pmukit_run pmukit_preload)
  install(TARGETS pmukit_preload LIBRARY DESTINATION libexec/pmukit)
endif()
