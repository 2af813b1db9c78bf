tinct_add_test(ir SOURCES ir.c layout.c LIBRARIES tinct_abi)
# A locale with a decimal comma. localedef fails on the categories left out, but still writes it.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/comma.def
    "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n")
execute_process(COMMAND localedef -c -i comma.def ./comma
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} OUTPUT_QUIET ERROR_QUIET)
target_compile_definitions(test_ir PRIVATE LOCALES="${CMAKE_CURRENT_BINARY_DIR}")

add_test(NAME interp_oracle
    COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/oracle.sh $<TARGET_FILE:tinct_cli>)

set(plugins ${CMAKE_CURRENT_BINARY_DIR}/plugins)
tinct_add_test(abi_loading SOURCES loading.c LIBRARIES Tinct::tinct)
target_compile_definitions(test_abi_loading PRIVATE PLUGINS="${plugins}")
file(WRITE ${plugins}/libtinct-text.so "This is no library.\n")
foreach(variant frozen later major short slotless asleep)
    add_library(tinct-${variant} MODULE variant.c)
    set_target_properties(tinct-${variant} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${plugins})
    target_compile_definitions(tinct-${variant} PRIVATE VARIANT="${variant}")
    target_link_libraries(tinct-${variant} PRIVATE inner_interp)
endforeach()

add_test(NAME abi_exports COMMAND sh -c "sh \"$0\" \"$1\" \"$2\" \"$3\"/libtinct-*.so"
    ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh $<TARGET_FILE:Tinct::tinct>
    ${PROJECT_SOURCE_DIR}/core/include $<TARGET_FILE_DIR:tinct-interp>)

tinct_add_test(os SOURCES os.c LIBRARIES tinct_abi)
