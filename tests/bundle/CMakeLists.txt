find_program(TINCT_PYTEST_PYTHON python3 HINTS /usr/bin REQUIRED)

set(environment TINCT=$<TARGET_FILE:tinct_cli> TINCT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache
    TINCT_BACKEND=cpu)

foreach(name bundles workloads)
    add_test(NAME bundle_${name} COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
        ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()

add_library(tinct-gated MODULE gated.c)
set_target_properties(tinct-gated PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tinct-gated PRIVATE inner_interp)

tinct_add_test(bundle_api SOURCES api.c LIBRARIES tinct)
tinct_add_test(bundle_ahead SOURCES ahead.c LIBRARIES tinct Threads::Threads)
set_tests_properties(bundle_bundles bundle_workloads bundle_api bundle_ahead PROPERTIES
    ENVIRONMENT "${environment};TINCT_PLUGIN_PATH=${CMAKE_CURRENT_BINARY_DIR}" TIMEOUT 600)
