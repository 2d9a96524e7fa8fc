# Each folder under src/cli, apart from shared/, is one command. It defines `const cli::Command NAME_command` in the namespace
# pmukit::commands, and builds it with pmukit_module(command_NAME ...).
file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/*/CMakeLists.txt)
list(TRANSFORM lists REPLACE ".*/([^/]+)/CMakeLists.txt" "\\1" OUTPUT_VARIABLE commands)
list(REMOVE_ITEM commands shared)
list(TRANSFORM commands REPLACE ".+" "PMUKIT_COMMAND(\\0)\n" OUTPUT_VARIABLE rows)
string(JOIN "" rows ${rows})
file(CONFIGURE OUTPUT commands.inc CONTENT "${rows}")
list(JOIN commands , names)
string(REPLACE _ - names "${names}")
list(TRANSFORM commands PREPEND pmukit_command_)

add_executable(pmukit_app main.cpp)
target_include_directories(pmukit_app PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(pmukit_app PRIVATE PMUKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(pmukit_app PRIVATE ${commands} pmukit_cli)
set_target_properties(pmukit_app PROPERTIES OUTPUT_NAME pmukit RUNTIME_OUTPUT_DIRECTORY ${PMUKIT_BIN_DIR})
if(NOT PMUKIT_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  # Loading shared libraries would take as long as all the rest of `pmukit stat true`.
  target_link_options(pmukit_app PRIVATE -static-pie)
endif()

install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME pmukit)
if(NOT CMAKE_CROSSCOMPILING)
  # The pages are written as they are installed, by the built commands.
  install(CODE "set(PROGRAM \"$<TARGET_FILE:pmukit_app>\")
                set(COMMANDS ${names})
                set(FOLDER \"${PROJECT_BINARY_DIR}/share/man/man1\")
                include(\"${PROJECT_SOURCE_DIR}/cmake/WriteManuals.cmake\")")
  install(DIRECTORY ${PROJECT_BINARY_DIR}/share/man DESTINATION share)
endif()
