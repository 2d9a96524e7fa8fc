# Whether to build the Python package, and with whose headers. Any Python 3's will do, from 3.8.

file(GLOB python_folders /usr/include/python3* /usr/local/include/python3*)
find_path(PMUKIT_PYTHON_HEADERS Python.h PATHS ${python_folders} NO_DEFAULT_PATH DOC "The folder of Python.h")

# The interpreter can't load a sanitized module.
if(PMUKIT_PYTHON_HEADERS AND PMUKIT_PROGRAMS AND PROJECT_IS_TOP_LEVEL AND NOT PMUKIT_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  set(builds_python ON)
else()
  set(builds_python OFF)
endif()
set(PMUKIT_PYTHON AUTO CACHE STRING "Build the Python package: ON, OFF, or AUTO for with the programs, if Python.h is there")
if(NOT PMUKIT_PYTHON STREQUAL "AUTO")
  set(builds_python ${PMUKIT_PYTHON})
endif()

if(builds_python)
  if(NOT PMUKIT_PYTHON_HEADERS)
    message(FATAL_ERROR "Python.h is missing. Install libpython3-dev, or name its folder in PMUKIT_PYTHON_HEADERS.")
  endif()
  if(NOT PMUKIT_PROGRAMS)
    add_subdirectory(apps/probe)
  endif()
  add_subdirectory(python)
  pmukit_add_modules_of(python_counting python_profiles pmukit-probe)
endif()
