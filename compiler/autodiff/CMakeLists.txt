add_library(tinct_autodiff STATIC
    activity.c audit.c autodiff.c build.c forward.c jumps.c overlap.c prepare.c reverse.c rules.c
    saves.c slices.c structure.c sums.c)
target_include_directories(tinct_autodiff PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tinct_autodiff PUBLIC tinct_passes)
