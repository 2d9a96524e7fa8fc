pmukit_test(report pmukit_export pmukit_annotate pmukit_samples)
add_dependencies(report_test pmukit_app pmukit-record pmukit-report pmukit-diff pmukit-viewer pmukit-script pmukit-annotate pmukit-buildid-list example_read_samples)
