# The quick forms. scripts/stress runs the long ones, and ThreadSanitizer.
add_library(stress_story OBJECT story.c)
target_link_libraries(stress_story PUBLIC tinct Threads::Threads ${CMAKE_DL_LIBS})

add_executable(stress_allocations allocations.c resources.c)
add_executable(stress_flat flat.c resources.c)
add_executable(stress_threads threads.c)

set(environment TINCT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache
    GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1)
foreach(name allocations flat threads)
    set_target_properties(stress_${name} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(stress_${name} PRIVATE stress_story)
    add_test(NAME stress_${name} COMMAND stress_${name} ${CMAKE_CURRENT_SOURCE_DIR}/module.py)
    set_tests_properties(stress_${name} PROPERTIES ENVIRONMENT "${environment};TINCT_BACKEND=cpu")
endforeach()

tinct_add_test(stress_many SOURCES many.c LIBRARIES tinct)
set_tests_properties(stress_many PROPERTIES ENVIRONMENT TINCT_BACKEND=interp)
if(TARGET tinct_python)
    tinct_add_python_test(stress_many_python ENVIRONMENT TINCT_BACKEND=interp TINCT=$<TARGET_FILE:tinct_cli>
        ARGUMENTS ${CMAKE_CURRENT_SOURCE_DIR}/test_many.py)
endif()
