# The target `catalog` compiles data/ and the vendors' tables into PMUKIT_CATALOG_FILE.

set(PMUKIT_PMU_EVENTS "$ENV{PMUKIT_PMU_EVENTS}" CACHE STRING
    "Linux's event tables: a tree, a tarball or a URL. Empty for the newest linux-source package of Debian's backports")

# PMUKIT_LINUX_TABLES is the folder that holds them. It is looked for again only when it is gone, or when the source or
# the script changes.
set(fetcher ${CMAKE_CURRENT_LIST_DIR}/fetch-pmu-events)
file(SHA256 ${fetcher} fetcher_hash)
if(NOT IS_DIRECTORY "${PMUKIT_LINUX_TABLES}" OR NOT "${PMUKIT_PMU_EVENTS} ${fetcher_hash}" STREQUAL "${PMUKIT_LINUX_TABLES_FROM}")
  execute_process(COMMAND ${fetcher} "${PMUKIT_PMU_EVENTS}"
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE tables OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "Linux's event tables are missing; the lines above say what to do.")
  endif()
  set(PMUKIT_LINUX_TABLES "${tables}" CACHE INTERNAL "")
  set(PMUKIT_LINUX_TABLES_FROM "${PMUKIT_PMU_EVENTS} ${fetcher_hash}" CACHE INTERNAL "")
endif()

# `pmukit catalog update` runs the same script.
configure_file(${fetcher} ${PMUKIT_HELPER_DIR}/fetch-pmu-events COPYONLY)
if(PMUKIT_PROGRAMS)
  install(PROGRAMS ${fetcher} DESTINATION libexec/pmukit)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Names.cmake)

file(GLOB_RECURSE own_tables CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/*.toml)
file(GLOB_RECURSE linux_tables ${PMUKIT_LINUX_TABLES}/tools/perf/pmu-events/arch/*.json
                               ${PMUKIT_LINUX_TABLES}/tools/perf/pmu-events/arch/*.csv)
cmake_path(GET PMUKIT_CATALOG_FILE PARENT_PATH catalog_folder)
add_custom_command(
  OUTPUT ${PMUKIT_CATALOG_FILE}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${catalog_folder}/papi
  COMMAND catalog-build ${PMUKIT_CATALOG_FILE} ${PMUKIT_LINUX_TABLES} ${PROJECT_SOURCE_DIR} "${PMUKIT_NAMES_FOLDER}" "${PMUKIT_PAPI_TABLE}" ${own_tables}
  DEPENDS catalog-build ${own_tables} ${linux_tables}
  COMMENT "Compiling the event catalog"
  VERBATIM)
add_custom_target(catalog ALL DEPENDS ${PMUKIT_CATALOG_FILE})

if(PMUKIT_TESTS)
  cmake_language(DEFER CALL add_dependencies pmukit_test_support catalog)
endif()
