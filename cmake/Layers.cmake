# The target `layers` fails the build if a folder under src/ or apps/ includes a module that it doesn't link,
# or links or includes one of a higher layer.

# Lowest first. Each is a folder under src/, apart from apps.
set(layers base events os count profile tools api compat cli apps)
# events/encode declares libpfm4's dialect, and calls it without including any of it.
set(manifest "upward events/encode compat/libpfm/dialect\n")

function(pmukit_folder_name folder variable)
  file(RELATIVE_PATH relative ${PROJECT_SOURCE_DIR} ${folder})
  string(REGEX REPLACE "^src/" "" relative "${relative}")
  set(${variable} "${relative}" PARENT_SCOPE)
endfunction()

foreach(layer ${layers})
  string(APPEND manifest "layer ${layer}\n")
endforeach()
foreach(target ${PMUKIT_PRODUCT_TARGETS})
  get_target_property(folder ${target} SOURCE_DIR)
  pmukit_folder_name(${folder} from)
  string(APPEND manifest "module ${from}\n")
  get_target_property(libraries ${target} LINK_LIBRARIES)
  foreach(library ${libraries})
    if(library IN_LIST PMUKIT_PRODUCT_TARGETS)
      get_target_property(folder ${library} SOURCE_DIR)
      pmukit_folder_name(${folder} to)
      string(APPEND manifest "link ${from} ${to}\n")
    endif()
  endforeach()
endforeach()
file(CONFIGURE OUTPUT layers.txt CONTENT "${manifest}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.[ch]pp apps/*.[ch]pp)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/layers.checked
  COMMAND find src apps -name *.[ch]pp -exec awk -f cmake/check-layers.awk ${PROJECT_BINARY_DIR}/layers.txt {} +
  COMMAND ${CMAKE_COMMAND} -E touch ${PROJECT_BINARY_DIR}/layers.checked
  DEPENDS ${sources} cmake/check-layers.awk ${PROJECT_BINARY_DIR}/layers.txt
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Checking the layers"
  VERBATIM)
add_custom_target(layers ALL DEPENDS ${PROJECT_BINARY_DIR}/layers.checked)
add_dependencies(pmukit_app layers)
