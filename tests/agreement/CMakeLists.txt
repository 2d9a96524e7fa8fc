pmukit_test(agreement pmukit_api pmukit_scripted)
add_dependencies(agreement_test pmukit_app pmukit-record pmukit-serve)
