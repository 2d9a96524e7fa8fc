pmukit_test(encode pmukit_encode)
