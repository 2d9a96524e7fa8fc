pmukit_module(report pmukit_perfdata pmukit_machine dw elf zstd z iberty)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS flame.html)
file(READ flame.html page)
file(CONFIGURE OUTPUT flame_page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)
target_include_directories(pmukit_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
