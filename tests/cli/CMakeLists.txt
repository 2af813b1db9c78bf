find_program(TINCT_PYTEST_PYTHON python3 HINTS /usr/bin REQUIRED)

add_test(NAME cli
    COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(cli PROPERTIES ENVIRONMENT
    "TINCT=$<TARGET_FILE:tinct_cli>;TINCT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
