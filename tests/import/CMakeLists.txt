pmukit_test(import pmukit_import pmukit_plan)
add_dependencies(import_test pmukit_app pmukit-catalog)
