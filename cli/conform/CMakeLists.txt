add_library(tinct_conform STATIC
    main.c trial.c buffers.c values.c blocks.c foreign.c
    access.c atomics.c boxes.c executor.c faults.c flow.c launch.c leaks.c ops.c plugin.c threads.c)
target_include_directories(tinct_conform
    INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}
    PRIVATE ${PROJECT_SOURCE_DIR}/core/include)
target_link_libraries(tinct_conform PRIVATE tinct_abi)
