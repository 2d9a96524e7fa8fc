pmukit_test(api pmukit_api pmukit_scripted pmukit_guest_harness)

add_executable(marking marking/marking.cpp)
target_link_libraries(marking PRIVATE pmukit_api)
add_dependencies(api_test marking pmukit_app pmukit-report pmukit_shared_c)
