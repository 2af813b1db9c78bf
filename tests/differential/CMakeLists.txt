if(NOT TARGET tinct-cpu)
    return()
endif()

add_executable(differential differential.c expressions.c features.c generator.c statements.c)
set_target_properties(differential PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(differential PRIVATE Tinct::tinct tinct_abi)
add_dependencies(differential tinct-cc tinct-cpu tinct-interp)
add_test(NAME differential COMMAND differential 1 216)
add_test(NAME differential_cc COMMAND differential 1 24)
set_tests_properties(differential_cc PROPERTIES ENVIRONMENT DIFFERENTIAL_BACKEND=cc)
add_test(NAME differential_finds COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/finds.sh
    $<TARGET_FILE:differential> $<TARGET_FILE:tinct_cli> $<TARGET_FILE:tinct-flawed>)

add_test(NAME differential_workloads COMMAND sh ${PROJECT_SOURCE_DIR}/bench/gpu/agree.sh
    $<TARGET_FILE:tinct_cli> cpu ${PROJECT_SOURCE_DIR}/bench/workloads)
set_tests_properties(differential_workloads PROPERTIES
    ENVIRONMENT TINCT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
