pmukit_test(stat pmukit_run pmukit_scripted pmukit_guest_harness)
add_dependencies(stat_test pmukit_app program_chores)

add_executable(spawner spawner/spawner.cpp)
target_link_libraries(spawner PRIVATE pmukit_flags)
add_dependencies(stat_test spawner)

add_executable(stat_phases phases/phases.cpp)
target_link_libraries(stat_phases PRIVATE pmukit_flags pmukit::c)
set_target_properties(stat_phases PROPERTIES OUTPUT_NAME phases)
add_dependencies(stat_test stat_phases)
