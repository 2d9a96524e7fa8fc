pmukit_helper(report pmukit_report pmukit_cli)
