pmukit_test(stat pmukit_run pmukit_scripted pmukit_guest_harness)
add_dependencies(stat_test pmukit_app program_chores)

add_executable(spawner spawner/spawner.cpp)
target_link_libraries(spawner PRIVATE pmukit_flags)
add_dependencies(stat_test spawner)

add_executable(stat_phases phases/phases.cpp)
target_link_libraries(stat_phases PRIVATE pmukit_flags pmukit::c)
set_target_properties(stat_phases PROPERTIES OUTPUT_NAME phases)
add_dependencies(stat_test stat_phases)

add_executable(probed probed/probed.cpp)
target_link_libraries(probed PRIVATE pmukit_flags)
# Optimised, GCC would make copies of its functions for constant arguments, and drop stores.
target_compile_options(probed PRIVATE -O0)
add_dependencies(stat_test probed pmukit-probe pmukit-record pmukit-script)
