# These are about the tree and the build, so a sanitizer would add nothing.
if(TINCT_SANITIZE OR NOT PROJECT_IS_TOP_LEVEL OR NOT TARGET tinct-cpu)
    return()
endif()
find_program(TINCT_PYTEST_PYTHON python3 HINTS /usr/bin REQUIRED)

foreach(name shape packages)
    add_test(NAME ${name} COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
        ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()
set(includes ${TINCT_LLVM_INCLUDE_DIR})
if(TARGET tinct_mpi)
    list(APPEND includes $<JOIN:$<TARGET_PROPERTY:tinct_mpi,INCLUDE_DIRECTORIES>,:>)
endif()
list(JOIN includes : includes)
set_property(TEST packages PROPERTY ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} INCLUDES=${includes})
