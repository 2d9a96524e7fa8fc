# Where the catalog finds the names of libpfm4 and PAPI and, in Debian's newer sources, those for newer CPUs.

set(PMUKIT_NEWER_NAMES "$ENV{PMUKIT_NEWER_NAMES}" CACHE STRING
    "A folder that cmake/fetch-newer-names made, or OFF. Empty to run that script")

if(PMUKIT_NEWER_NAMES STREQUAL "")
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/fetch-newer-names
                  OUTPUT_VARIABLE PMUKIT_NAMES_FOLDER OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
  if(failed)
    message(WARNING "The catalog will have only the names of the installed libpfm4 and PAPI.")
  endif()
elseif(PMUKIT_NEWER_NAMES)
  set(PMUKIT_NAMES_FOLDER ${PMUKIT_NEWER_NAMES})
endif()

file(GLOB papi_tables /usr/share/papi/*/papi_events.csv)
list(POP_BACK papi_tables PMUKIT_PAPI_TABLE)
