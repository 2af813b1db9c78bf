# The samples are built as a reader would, with no sanitizer.
if(TINCT_SANITIZE OR NOT TARGET tinct_python OR NOT TARGET tinct-cpu)
    return()
endif()
get_target_property(python tinct_python INTERPRETER)

add_test(NAME docs COMMAND ${python} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST docs PROPERTY ENVIRONMENT
    BUILD=${PROJECT_BINARY_DIR} TINCT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
