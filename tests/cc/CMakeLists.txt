add_library(cc_harness OBJECT harness.c)
target_compile_definitions(cc_harness PRIVATE CC_PLUGIN="$<TARGET_FILE:tinct-cc>")
target_link_libraries(cc_harness PUBLIC Tinct::cache PkgConfig::CMOCKA ${CMAKE_DL_LIBS})

foreach(name commands hosts shortcuts)
    tinct_add_test(cc_${name} SOURCES ${name}.c LIBRARIES cc_harness)
    add_dependencies(test_cc_${name} tinct-cc)
endforeach()

if(TARGET tinct_cli)
    add_test(NAME cc_export COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
        ${CMAKE_CURRENT_SOURCE_DIR})
    set_property(TEST cc_export PROPERTY ENVIRONMENT TINCT_PROGRAM=$<TARGET_FILE:tinct_cli>)
endif()
