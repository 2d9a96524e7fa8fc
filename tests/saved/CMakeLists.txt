pmukit_test(saved pmukit_saved pmukit_scripted)
add_dependencies(saved_test pmukit_app pmukit-record pmukit-report program_chores)
