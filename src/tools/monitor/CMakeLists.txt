pmukit_module(monitor pmukit_count pmukit_toml)
