find_program(TINCT_PYTEST_PYTHON python3 HINTS /usr/bin REQUIRED)

add_test(NAME replay
    COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
tinct_add_test(replay_api SOURCES api.c LIBRARIES tinct)

set(environment TINCT=$<TARGET_FILE:tinct_cli> TINCT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache
    TINCT_BACKEND=cpu PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/bundle
    TINCT_PLUGIN_PATH=$<TARGET_FILE_DIR:tinct-flawed>:$<TARGET_FILE_DIR:odd_remote>)
set_tests_properties(replay replay_api PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
