tinct_add_test(passes_shapes SOURCES shapes.c draft.c model.c LIBRARIES tinct_passes)
tinct_add_test(passes_random SOURCES random.c draft.c model.c LIBRARIES tinct_passes)
