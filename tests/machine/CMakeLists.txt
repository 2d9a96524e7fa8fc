pmukit_test(machine pmukit_platform)
