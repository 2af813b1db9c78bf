add_library(cache_fixture OBJECT fixture.c)
target_include_directories(cache_fixture PUBLIC ${PROJECT_SOURCE_DIR}/cache)
target_link_libraries(cache_fixture PUBLIC Tinct::cache PkgConfig::CMOCKA Threads::Threads)
target_link_options(cache_fixture INTERFACE LINKER:--wrap=write,--wrap=readdir)

tinct_add_test(cache_faults SOURCES faults.c LIBRARIES cache_fixture)
tinct_add_test(cache_upkeep SOURCES upkeep.c LIBRARIES cache_fixture)

add_executable(measure_cache EXCLUDE_FROM_ALL measure.c)
target_link_libraries(measure_cache PRIVATE cache_fixture)

if(TARGET tinct_cli)
    tinct_add_test(cache_api SOURCES api.c LIBRARIES tinct)

    find_program(TINCT_PYTEST_PYTHON python3 HINTS /usr/bin REQUIRED)
    add_test(NAME cache_runs COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
        ${CMAKE_CURRENT_SOURCE_DIR})
    set_property(TEST cache_runs PROPERTY ENVIRONMENT TINCT_PROGRAM=$<TARGET_FILE:tinct_cli>
        "TINCT_BACKENDS=cc $<$<TARGET_EXISTS:tinct-cpu>:cpu>")
endif()
