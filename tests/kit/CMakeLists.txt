if(TINCT_SANITIZE)
    set(sanitize -fsanitize=${TINCT_SANITIZE})
endif()
add_test(NAME kit_out_of_tree COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/out_of_tree.sh
    ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR} ${CMAKE_C_COMPILER}
    "-Werror ${sanitize}")
