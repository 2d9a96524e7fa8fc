pmukit_test(base pmukit_base)
