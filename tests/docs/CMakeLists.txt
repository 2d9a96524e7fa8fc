add_test(NAME docs.examples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR})
set_tests_properties(docs.examples PROPERTIES TIMEOUT 600)

foreach(recipe cpp rust java node python postgresql lock gate mpi monitor)
  add_test(NAME recipes.${recipe} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/recipe ${PROJECT_BINARY_DIR} ${recipe})
  set(names recipes.${recipe})
  if(NOT recipe STREQUAL monitor)
    add_test(NAME recipes.${recipe}.nobody COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/recipe ${PROJECT_BINARY_DIR} ${recipe} nobody)
    list(APPEND names recipes.${recipe}.nobody)
  endif()
  set_tests_properties(${names} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()

# The recipes compile these themselves. Here they get our warnings, and clang-tidy.
add_library(recipe_programs OBJECT programs/app.cpp programs/server.cpp)
target_link_libraries(recipe_programs PRIVATE pmukit_flags)
set_target_properties(recipe_programs PROPERTIES UNITY_BUILD OFF)
