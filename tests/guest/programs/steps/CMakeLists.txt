pmukit_guest_program(steps)
