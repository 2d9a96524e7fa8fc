pmukit_test(stat pmukit_run pmukit_scripted pmukit_guest_harness)
add_dependencies(stat_test pmukit_app program_chores)

add_executable(spawner spawner/spawner.cpp)
target_link_libraries(spawner PRIVATE pmukit_flags)
add_dependencies(stat_test spawner)
