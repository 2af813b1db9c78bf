add_library(cc_harness OBJECT harness.c)
target_compile_definitions(cc_harness PRIVATE CC_PLUGIN="$<TARGET_FILE:tinct-cc>")
target_link_libraries(cc_harness PUBLIC Tinct::cache PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
add_dependencies(cc_harness tinct-cc)

tinct_add_test(cc_hosts SOURCES hosts.c LIBRARIES cc_harness)
tinct_add_test(cc_shortcuts SOURCES shortcuts.c LIBRARIES cc_harness)

if(TARGET tinct_cli)
    add_test(NAME cc_export COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
        ${CMAKE_CURRENT_SOURCE_DIR})
    set_property(TEST cc_export PROPERTY ENVIRONMENT TINCT_PROGRAM=$<TARGET_FILE:tinct_cli>)
endif()
