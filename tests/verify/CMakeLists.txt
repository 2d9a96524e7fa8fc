pmukit_test(verify pmukit_verify pmukit_import pmukit_scripted pmukit_guest_harness)
add_dependencies(verify_test pmukit_app program_workload)
target_compile_definitions(verify_test PRIVATE $<$<BOOL:${PMUKIT_SANITIZE}>:PMUKIT_SANITIZED>)
