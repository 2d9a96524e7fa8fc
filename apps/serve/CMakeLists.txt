if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_library(PMUKIT_MICROHTTPD microhttpd REQUIRED)
pmukit_helper(serve pmukit_collect pmukit_cli ${PMUKIT_MICROHTTPD})
if(NOT PMUKIT_SANITIZE)
  # The shared ones would add a fifth to the resident set.
  target_link_options(pmukit-serve PRIVATE -static-libstdc++ -static-libgcc)
endif()

set(monitoring ${PROJECT_SOURCE_DIR}/monitoring)
install(FILES ${monitoring}/rules.yml ${monitoring}/dashboard.json ${monitoring}/serve.toml
        DESTINATION share/pmukit/monitoring)
# The unit names the command by its full path, which `cmake --install --prefix` may change.
install(CODE "configure_file([[${monitoring}/pmukit.service.in]] [[${CMAKE_CURRENT_BINARY_DIR}/pmukit.service]] @ONLY)")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pmukit.service DESTINATION lib/systemd/system)
