pmukit_guest_program(api pmukit_api)
