pmukit_guest_program(loop)
