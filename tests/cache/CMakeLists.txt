add_library(cache_fixture OBJECT fixture.c)
target_include_directories(cache_fixture PUBLIC ${PROJECT_SOURCE_DIR}/cache)
target_link_libraries(cache_fixture PUBLIC Tinct::cache PkgConfig::CMOCKA Threads::Threads)
target_link_options(cache_fixture INTERFACE LINKER:--wrap=write,--wrap=readdir)

tinct_add_test(cache_faults SOURCES faults.c LIBRARIES cache_fixture)
tinct_add_test(cache_upkeep SOURCES upkeep.c LIBRARIES cache_fixture)

add_executable(measure_cache EXCLUDE_FROM_ALL measure.c)
target_link_libraries(measure_cache PRIVATE cache_fixture)
