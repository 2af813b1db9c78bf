pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# tinct_add_test(NAME SOURCES file... [LIBRARIES target...]) builds and registers a cmocka program.
function(tinct_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
    add_executable(test_${name} ${test_SOURCES})
    set_target_properties(test_${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(test_${name} PRIVATE PkgConfig::CMOCKA ${test_LIBRARIES})
    add_test(NAME ${name} COMMAND test_${name})
endfunction()

add_subdirectory(cache)
add_subdirectory(cc)
add_subdirectory(cli)
add_subdirectory(common)
add_subdirectory(core)
add_subdirectory(abi)
add_subdirectory(conform)
add_subdirectory(differential)
add_subdirectory(kit)
add_subdirectory(language)
add_subdirectory(passes)
add_subdirectory(syntax)
