foreach(backend interp cpu cc)
    add_test(NAME sparse_${backend}
        COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
            ${CMAKE_CURRENT_SOURCE_DIR} --tinct $<TARGET_FILE:tinct_cli> --backend ${backend}
            --check-tags)
endforeach()
