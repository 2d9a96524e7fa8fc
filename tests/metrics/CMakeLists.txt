pmukit_test(metrics pmukit_metrics)
