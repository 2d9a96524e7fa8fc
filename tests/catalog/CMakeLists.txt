pmukit_test(catalog pmukit_catalog)
