if(NOT TARGET tinct_python)
    return()
endif()

# tinct_add_python_test(NAME ENVIRONMENT name=value... ARGUMENTS for pytest...) tests the package.
function(tinct_add_python_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" "" "ENVIRONMENT;ARGUMENTS")
    get_target_property(python tinct_python INTERPRETER)
    set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python TINCT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

    # Python itself has no sanitizer, so the library must come first; and it never frees all that it holds.
    if(TINCT_SANITIZE MATCHES address)
        execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
            OUTPUT_VARIABLE sanitizer OUTPUT_STRIP_TRAILING_WHITESPACE)
        list(APPEND environment LD_PRELOAD=${sanitizer} ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
            PYTHONMALLOC=malloc)
    endif()
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E env ${environment} ${test_ENVIRONMENT}
        ${python} -B -m pytest -q -p no:cacheprovider ${test_ARGUMENTS})
endfunction()

add_executable(test_python_host host.c)
set_target_properties(test_python_host PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(test_python_host PRIVATE tinct)

tinct_add_python_test(python ENVIRONMENT BUNDLE_HOST=$<TARGET_FILE:test_python_host>
    ARGUMENTS ${CMAKE_CURRENT_SOURCE_DIR})
