pmukit_module(compat_cli pmukit_cli pmukit_command_lines)
target_compile_definitions(pmukit_compat_cli PRIVATE PMUKIT_VERSION="${PROJECT_VERSION}")
