if(NOT TARGET tinct_mpi)
    return()
endif()
find_program(TINCT_PYTEST_PYTHON python3 HINTS /usr/bin REQUIRED)

add_executable(mpi_ranks ranks.c)
set_target_properties(mpi_ranks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(mpi_ranks PRIVATE tinct_mpi)

add_test(NAME mpi COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR})
# MPI never frees all that it holds.
set_property(TEST mpi PROPERTY ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE} ASAN_OPTIONS=detect_leaks=0
    PLATE=$<TARGET_FILE:plate> RANKS=$<TARGET_FILE:mpi_ranks>
    TINCT_PLUGIN_PATH=$<TARGET_FILE_DIR:odd_remote>)
if(TARGET tinct_python AND NOT TINCT_SANITIZE)
    set_property(TEST mpi APPEND PROPERTY ENVIRONMENT PACKAGE=${PROJECT_BINARY_DIR}/python)
endif()
