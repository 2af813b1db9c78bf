# Plugins that are wrong in one way each, or that pass the interpreter off as another kind of device.
foreach(flaw major short slot closed plain remote)
    add_library(odd_${flaw} MODULE odd_plugin.c)
    set_target_properties(odd_${flaw} PROPERTIES OUTPUT_NAME tinct-${flaw}
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/plugins)
    target_compile_definitions(odd_${flaw} PRIVATE
        FLAW="${flaw}" INTERP="$<TARGET_FILE:tinct-interp>")
    target_link_libraries(odd_${flaw} PRIVATE tinct_abi ${CMAKE_DL_LIBS})
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/plugins/libtinct-text.so "This is no library.\n")

set(odd_plugins ${CMAKE_CURRENT_BINARY_DIR}/plugins)
set(cache TINCT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

tinct_add_test(core_runtime SOURCES runtime.c LIBRARIES tinct)
target_compile_definitions(test_core_runtime PRIVATE ODD_PLUGINS="${odd_plugins}")
set_tests_properties(core_runtime PROPERTIES ENVIRONMENT ${cache})

foreach(name launch arrays)
    tinct_add_test(core_${name} SOURCES ${name}.c LIBRARIES tinct Threads::Threads)
    set_tests_properties(core_${name} PROPERTIES ENVIRONMENT "${cache};TINCT_BACKEND=cpu")
    add_test(NAME core_${name}_remote COMMAND test_core_${name})
    set_tests_properties(core_${name}_remote PROPERTIES
        ENVIRONMENT "${cache};TINCT_BACKEND=remote;TINCT_PLUGIN_PATH=${odd_plugins}")
endforeach()

if(TINCT_SANITIZE)
    set(sanitize -fsanitize=${TINCT_SANITIZE})
endif()
add_test(NAME installed_example COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/installed.sh
    ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${CMAKE_C_COMPILER}
    "${sanitize}")

tinct_add_test(core_external SOURCES external.c LIBRARIES tinct)
set_tests_properties(core_external PROPERTIES ENVIRONMENT "${cache};TINCT_BACKEND=cpu")
