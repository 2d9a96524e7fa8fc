pmukit_test(top pmukit_command_top pmukit_stream pmukit_scripted pmukit_guest_harness)
add_dependencies(top_test pmukit_app pmukit-top pmukit-record pmukit-report sampled stacks_bare plugin_one plugin_two)
