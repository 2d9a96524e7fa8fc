pmukit_module(html pmukit_base)
