pmukit_test(report pmukit_report)
add_dependencies(report_test pmukit_app pmukit-report)
