pmukit_helper(lint pmukit_lint pmukit_cli)
