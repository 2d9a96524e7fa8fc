pmukit_test(sample pmukit_record pmukit_scripted pmukit_guest_harness dw elf)
add_subdirectory(workload)
add_dependencies(sample_test pmukit_app pmukit-record pmukit-report pmukit-archive
  phased sampled sampled_bare stacks stacks_bare plugin_one plugin_two)
