pmukit_test(compare pmukit_compare pmukit_workload pmukit_guest_harness)

# These two take none of the project's flags, since Valgrind can't run a sanitized program.
add_executable(family programs/family.c)
add_executable(family_static programs/family.c)
target_link_options(family_static PRIVATE -static)

add_executable(marked programs/marked.cpp)
target_link_libraries(marked PRIVATE pmukit_workload pmukit::c)
target_link_options(marked PRIVATE -Wl,-z,now)

add_dependencies(compare_test pmukit_app program_chores family family_static marked)
