# The first Python on the path may be a virtual environment without the system's packages.
function(has_test_packages found python)
    execute_process(COMMAND ${python} -c "import numpy, pytest" RESULT_VARIABLE failed ERROR_QUIET)
    if(failed)
        set(${found} FALSE PARENT_SCOPE)
    endif()
endfunction()

find_program(TINCT_PYTEST_PYTHON python3 VALIDATOR has_test_packages REQUIRED)

foreach(backend interp cpu cc)
    if(EXISTS ${PROJECT_SOURCE_DIR}/plugins/${backend})
        add_test(NAME language_${backend}
            COMMAND ${TINCT_PYTEST_PYTHON} -B -m pytest -q -p no:cacheprovider
                ${CMAKE_CURRENT_SOURCE_DIR} --tinct $<TARGET_FILE:tinct_cli> --backend ${backend})
    endif()
endforeach()
