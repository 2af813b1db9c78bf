/* The steps of building a layout, which a field that is made with a shape takes for itself. */
#ifndef TINCT_NODES_H
#define TINCT_NODES_H

#include "compiler/eval/eval.h"

void need_top_level(evaluator *ev);

/* An integer or a sequence of them, as a new array of TINCT_IR_MAX_AXES. No offset gives NULL. */
int64_t *read_shape(evaluator *ev, value v, uint32_t *ndim);
const int64_t *read_origin(evaluator *ev, value offset, uint32_t ndim);

/* These check what layout_add_dense and layout_place take on trust. */
layout_node *add_dense(evaluator *ev, layout_node *parent, const int64_t *extents);
void place_leaf(evaluator *ev, layout_node *cells, field *placed, uint32_t leaf,
                const int64_t *origin);

#endif
