if(TARGET pmukit_bpf_loader)
  pmukit_helper(bpf pmukit_bpf_loader)
endif()
