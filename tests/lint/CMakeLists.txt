pmukit_test(lint pmukit_lint)
add_dependencies(lint_test pmukit_app pmukit-lint pmukit-catalog)
