pmukit_module(toml pmukit_catalog)
