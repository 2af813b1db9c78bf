add_library(tinct_passes STATIC
    atomics.c cells.c dead.c defer.c fold.c forward.c nest.c passes.c ranges.c reuse.c rewrite.c
    share.c sides.c split.c unroll.c)
target_include_directories(tinct_passes PUBLIC ..)
target_link_libraries(tinct_passes PUBLIC tinct_abi)
