pmukit_helper(top pmukit_top_helper)
