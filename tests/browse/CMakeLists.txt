pmukit_test(browse pmukit_cli)
add_dependencies(browse_test pmukit_app pmukit-catalog pmukit-lint pmukit-archive pmukit-record pmukit-report pmukit-serve)
