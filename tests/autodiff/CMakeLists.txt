if(NOT TARGET tinct-cpu)
    return()
endif()

add_executable(gradient_fuzz fuzz.c generator.c ../differential/expressions.c)
set_target_properties(gradient_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gradient_fuzz PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gradient_fuzz PRIVATE Tinct::tinct tinct_abi m)
add_dependencies(gradient_fuzz tinct-cpu tinct-interp)
add_test(NAME gradient_fuzz COMMAND gradient_fuzz 1 200 25)

set(cache TINCT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

tinct_add_test(gradient_api SOURCES api.c LIBRARIES tinct)
target_include_directories(test_gradient_api PRIVATE ${PROJECT_SOURCE_DIR})
set_tests_properties(gradient_api PROPERTIES ENVIRONMENT "${cache};TINCT_BACKEND=cpu")
add_test(NAME gradient_api_bundle COMMAND test_gradient_api)
set_tests_properties(gradient_api_bundle PROPERTIES
    ENVIRONMENT "${cache};TINCT_BACKEND=interp;FROM_BUNDLE=1")

add_test(NAME gradient_example COMMAND fit ${PROJECT_SOURCE_DIR}/examples/fit.py)
set_tests_properties(gradient_example PROPERTIES ENVIRONMENT "${cache};TINCT_BACKEND=cpu"
    PASS_REGULAR_EXPRESSION "round  60: [^\n]*stiffness (3.99|4.00)., damping 0.(29|30).")

if(TARGET tinct_python)
    foreach(backend interp cpu)
        tinct_add_python_test(gradients_${backend} ENVIRONMENT TINCT_PROGRAM=$<TARGET_FILE:tinct_cli>
            ARGUMENTS ${CMAKE_CURRENT_SOURCE_DIR} --backend ${backend})
    endforeach()
endif()
