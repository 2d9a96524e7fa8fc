pmukit_test(report pmukit_export)
add_dependencies(report_test pmukit_app pmukit-report)
