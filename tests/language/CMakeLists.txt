# The system's Python comes first: the one on the path may be an environment without its packages.
find_program(TINCT_PYTEST_PYTHON python3 HINTS /usr/bin REQUIRED
    DOC "A Python that has pytest and NumPy")

foreach(backend interp cpu)
    add_test(NAME language_${backend}
        COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
            ${CMAKE_CURRENT_SOURCE_DIR} --tinct $<TARGET_FILE:tinct_cli> --backend ${backend}
            --check-tags)
endforeach()
