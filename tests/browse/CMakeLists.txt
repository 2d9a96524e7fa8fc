pmukit_test(browse)
add_dependencies(browse_test pmukit_app pmukit-catalog pmukit-lint pmukit-report pmukit-serve)
