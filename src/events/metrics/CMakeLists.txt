pmukit_module(metrics pmukit_plan pmukit_toml)
