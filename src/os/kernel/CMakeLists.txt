pmukit_module(kernel pmukit_encode pmukit_plan)
