pmukit_module(command_verify pmukit_cli pmukit_verify)
target_compile_definitions(pmukit_command_verify PRIVATE PMUKIT_VERSION="${PROJECT_VERSION}")
