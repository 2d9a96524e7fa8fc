# The target `python` makes the package in build/python, and `wheel` packs it. The install component `wheel` is the
# package with all that it needs inside it. An installed tree has the package where Debian's Python looks under /usr.

set(package ${PROJECT_BINARY_DIR}/python/pmukit)
set(site lib/python3/dist-packages)

# An extension module, from the folder native/NAME. It holds the modules of pmukit that it needs, and libstdc++, so
# that no other version of either can meet it in the interpreter.
function(pmukit_python_module name)
  file(GLOB sources CONFIGURE_DEPENDS native/${name}/*.cpp)
  set(map ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
  add_library(python_${name} MODULE ${sources})
  target_include_directories(python_${name} SYSTEM PRIVATE ${PMUKIT_PYTHON_HEADERS})
  target_compile_definitions(python_${name} PRIVATE Py_LIMITED_API=0x03080000 PMUKIT_VERSION="${PROJECT_VERSION}")
  # It only hands values over, and this halves the time that it takes to compile.
  target_compile_options(python_${name} PRIVATE -O1)
  target_link_libraries(python_${name} PRIVATE ${ARGN})
  target_link_options(python_${name} PRIVATE -Wl,--version-script=${map} -static-libstdc++ -static-libgcc)
  set_target_properties(python_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} SUFFIX .abi3.so LINK_DEPENDS ${map}
                        LIBRARY_OUTPUT_DIRECTORY ${package}/_lib)
  install(TARGETS python_${name} LIBRARY DESTINATION ${site}/pmukit/_lib)
  install(TARGETS python_${name} LIBRARY DESTINATION pmukit/_lib COMPONENT wheel EXCLUDE_FROM_ALL)
endfunction()

pmukit_python_module(counting pmukit_api)
pmukit_python_module(profiles pmukit_samples pmukit_aggregate)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/pmukit pmukit/*.py pmukit/*.pyi pmukit/py.typed)
foreach(source ${sources})
  add_custom_command(OUTPUT ${package}/${source} DEPENDS pmukit/${source} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/pmukit/${source} ${package}/${source})
  list(APPEND copies ${package}/${source})
endforeach()
add_custom_target(python ALL DEPENDS ${copies})
add_dependencies(python python_counting python_profiles pmukit-probe catalog)

install(DIRECTORY pmukit DESTINATION ${site} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY pmukit DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
install(FILES ${PMUKIT_CATALOG_FILE} DESTINATION pmukit/share/pmukit COMPONENT wheel EXCLUDE_FROM_ALL)
install(PROGRAMS $<TARGET_FILE:pmukit-probe> DESTINATION pmukit/libexec/pmukit COMPONENT wheel EXCLUDE_FROM_ALL)
if(TARGET pmukit_preload)
  install(FILES $<TARGET_FILE:pmukit_preload> DESTINATION pmukit/libexec/pmukit COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

add_custom_target(wheel COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/build_backend.py ${PROJECT_BINARY_DIR} VERBATIM)
add_dependencies(wheel python)
