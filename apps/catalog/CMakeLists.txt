pmukit_helper(catalog pmukit_lint pmukit_cli)
