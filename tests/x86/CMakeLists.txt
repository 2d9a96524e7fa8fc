pmukit_test(x86 pmukit_encode pmukit_guest_harness)
target_compile_definitions(x86_test PRIVATE PMUKIT_LINUX_TABLES="${PMUKIT_LINUX_TABLES}")
add_dependencies(x86_test product program_steps program_region)
