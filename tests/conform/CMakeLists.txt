set(interp ${PROJECT_SOURCE_DIR}/plugins/interp)
add_library(inner_interp STATIC ${interp}/foreign.c ${interp}/ops.c ${interp}/plugin.c ${interp}/run.c
    ${interp}/tags.c)
target_compile_definitions(inner_interp PRIVATE
    BACKEND_NAME="inner" tinct_plugin_entry=inner_entry)
pkg_check_modules(FFI REQUIRED IMPORTED_TARGET libffi)
target_link_libraries(inner_interp PUBLIC tinct_runtime PkgConfig::FFI)

foreach(name flawed queued)
    add_library(tinct-${name} MODULE ${name}.c)
    set_target_properties(tinct-${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(tinct-${name} PRIVATE inner_interp)
endforeach()

foreach(backend interp cpu cc)
    if(TARGET tinct-${backend})
        add_test(NAME conform_${backend} COMMAND tinct_cli conform ${backend})
    endif()
endforeach()
add_test(NAME conform_queued COMMAND tinct_cli conform $<TARGET_FILE:tinct-queued>)

foreach(script catches skips)
    add_test(NAME conform_${script} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh
        $<TARGET_FILE:tinct_cli> $<TARGET_FILE:tinct-flawed>)
endforeach()
