pmukit_module(plan pmukit_encode)
