if(CMAKE_CROSSCOMPILING)
  return()
endif()
pmukit_helper(serve pmukit_serve_helper)
if(TARGET pmukit-bpf)
  add_dependencies(pmukit-serve pmukit-bpf)
endif()
if(NOT PMUKIT_SANITIZE)
  # The shared ones would add a fifth to the resident set.
  target_link_options(pmukit-serve PRIVATE -static-libstdc++ -static-libgcc)
endif()

set(monitoring ${PROJECT_SOURCE_DIR}/monitoring)
install(FILES ${monitoring}/rules.yml ${monitoring}/dashboard.json ${monitoring}/serve.toml
        DESTINATION share/pmukit/monitoring)
install(FILES ${monitoring}/pmukit.service DESTINATION lib/systemd/system)
