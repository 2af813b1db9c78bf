tinct_add_test(cc_hosts SOURCES hosts.c harness.c LIBRARIES Tinct::cache ${CMAKE_DL_LIBS})
target_compile_definitions(test_cc_hosts PRIVATE CC_PLUGIN="$<TARGET_FILE:tinct-cc>")
add_dependencies(test_cc_hosts tinct-cc)
