pmukit_module(export pmukit_aggregate deflate)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS flame.html)
file(READ flame.html page)
file(CONFIGURE OUTPUT flame_page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)
target_include_directories(pmukit_export PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
