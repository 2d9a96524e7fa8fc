# Has PROGRAM print the manual page of each of COMMANDS ("a,b") into FOLDER.
file(MAKE_DIRECTORY ${FOLDER})
execute_process(COMMAND ${PROGRAM} --help=man OUTPUT_FILE ${FOLDER}/pmukit.1 COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "catalog" "catalog-import,catalog-sources,catalog-update" pages ${COMMANDS})
string(REPLACE "," ";" pages ${pages})
foreach(page ${pages})
  string(REPLACE "catalog-" "catalog;" words ${page})
  execute_process(COMMAND ${PROGRAM} ${words} --help=man OUTPUT_FILE ${FOLDER}/pmukit-${page}.1
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()
