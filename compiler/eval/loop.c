/* Loops: run at compile time, serial, or parallel. */
#include "compiler/eval/draft.h"
#include "compiler/sparse/hooks.h"

/* The points that a run-time loop visits. */
typedef struct box {
    uint32_t ndim;
    value bounds[2 * TINCT_IR_MAX_AXES]; /* a start and a stop for each axis */
    uint32_t order[TINCT_IR_MAX_AXES];   /* the axes, outermost first */
    value index[TINCT_IR_MAX_AXES];
    bool grouped;
    value visit;         /* makes what the loop binds from the index; or absent */
    active_loop *active; /* if not NULL, the box is that of blocks and their cells */
} box;

static loop *enter_loop(evaluator *ev, int kind)
{
    loop *entered = TINCT_NEW(ev->arena, loop, 1);
    *entered = (loop){ev->frame->loop, kind, .regions = ev->draft ? ev->draft->regions : 0};
    return ev->frame->loop = entered;
}

static flow leave_static_loop(evaluator *ev, const node *statement, flow outcome)
{
    ev->frame->loop = ev->frame->loop->outer;
    if (outcome == FLOW_BREAK || outcome == FLOW_RETURN)
        return outcome == FLOW_RETURN ? FLOW_RETURN : FLOW_NEXT;
    return execute_all(ev, &statement->orelse);
}

static _Noreturn void refuse_unrolling(evaluator *ev)
{
    fail_with(ev, ERROR_LIMIT, "ti.static unrolls past the limit of %d iterations", MAX_UNROLLED);
}

static flow run_for(evaluator *ev, const node *statement, value iterable)
{
    frame *in = ev->frame;
    scope *outer = in->scope;
    flow outcome = FLOW_NEXT;
    iterable = as_iterable(ev, iterable);
    if (in->emits && length_of(ev, iterable) > MAX_UNROLLED)
        refuse_unrolling(ev);
    enter_loop(ev, LOOP_STATIC);
    for (int64_t k = 0;
         outcome != FLOW_BREAK && outcome != FLOW_RETURN && k < length_of(ev, iterable); k++) {
        ev->at = statement->at;
        value item = item_at(ev, iterable, k);
        if (in->emits) {
            if (++ev->draft->unrolled > MAX_UNROLLED)
                refuse_unrolling(ev);
            in->scope = make_scope(ev, SCOPE_BLOCK, outer);
        }
        bind_loop_target(ev, statement->target, item);
        outcome = execute_block(ev, &statement->body);
        in->scope = outer;
    }
    return leave_static_loop(ev, statement, outcome);
}

/* Outermost is the axis whose neighbours lie furthest apart. */
static void follow_memory(box *points, const plane_info *plane)
{
    uint32_t count = 0;
    for (uint32_t k = 0; k < plane->digit_count; k++)
        if (plane->digits[k].divisor == 1)
            points->order[count++] = plane->digits[k].axis;
}

static void cover_storage(evaluator *ev, box *points, value storage)
{
    points->active = cover_active(ev, storage, points->bounds, &points->ndim);
    if (points->active)
        return;
    const group *shape = storage_shape(ev, storage).group;
    const field_info *info =
        storage.kind == VALUE_FIELD ? need_field(ev, storage.field, true) : NULL;
    points->ndim = shape->count;
    for (uint32_t axis = 0; axis < shape->count; axis++) {
        value start = points->bounds[2 * axis] = make_integer(info ? info->origin[axis] : 0);
        points->bounds[2 * axis + 1] =
            info ? literal_binary(ev, OPERATOR_ADD, start, shape->items[axis]) : shape->items[axis];
    }
    if (info)
        follow_memory(points, &info->planes[0]);
}

static box *find_box(evaluator *ev, value iterable)
{
    box *points = TINCT_NEW(ev->arena, box, 1);
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        points->order[axis] = axis;
    points->grouped = iterable.kind == VALUE_GROUPED;
    iterable = points->grouped ? iterable.group->items[0] : iterable;
    if (iterable.kind == VALUE_OBJECT && find_attribute(ev, iterable, "__domain__").kind) {
        points->visit = find_attribute(ev, iterable, "__visit__");
        iterable = call_special(ev, iterable, "__domain__", NULL, 0);
    }
    if (iterable.kind == VALUE_RANGE &&
        !values_equal(ev, iterable.group->items[2], make_integer(1), false))
        fail_with(ev, ERROR_SYNTAX, "a range with a step works only within ti.static");
    if (iterable.kind == VALUE_RANGE || iterable.kind == VALUE_BOX) {
        points->ndim = iterable.group->count / 2;
        memcpy(points->bounds, iterable.group->items, 2 * sizeof(value) * points->ndim);
    } else if (iterable.kind == VALUE_FIELD || iterable.kind == VALUE_ARRAY ||
               iterable.kind == VALUE_NODE) {
        cover_storage(ev, points, iterable);
    } else {
        fail_with(ev, ERROR_TYPE,
                  "a kernel loops over a range, an ndrange, a field or an ndarray; for %s use "
                  "ti.static",
                  describe_value(ev, iterable));
    }
    return points;
}

static value cast_bound(evaluator *ev, value bound, tinct_type type)
{
    static const char advice[] = "a loop's bound is too large for its index; set default_ip=ti.i64 "
                                 "in ti.init";
    if (is_integer(bound) && !integer_fits(integer_of(bound), type))
        fail_with(ev, ERROR_TYPE, "%s", advice);
    value cast = cast_number(ev, bound, type);
    if (bound.kind == VALUE_SCALAR && tinct_type_is_integer(bound.type) &&
        promote(bound.type, type) != type)
        emit_site(ev, SITE_INDEX, number_binary(ev, OPERATOR_GE, cast, make_integer(0)),
                  make_string(advice));
    return cast;
}

/* Indices are 64-bit if the default integer or any bound is. */
static tinct_type cast_bounds(evaluator *ev, box *points)
{
    tinct_type type = default_index_type(ev);
    for (uint32_t k = 0; k < 2 * points->ndim; k++)
        if (points->bounds[k].type == TINCT_I64 || points->bounds[k].type == TINCT_U64)
            type = TINCT_I64;
    for (uint32_t k = 0; k < 2 * points->ndim; k++)
        points->bounds[k] = cast_bound(ev, points->bounds[k], type);
    return type;
}

/* Ends one of the IR's loops that stand for one of the source's, other than the outermost. */
static void end_inner(evaluator *ev, const loop *whole)
{
    emit_plain(ev, TINCT_OP_END, TINCT_VOID);
    if (whole->has_break)
        emit_break_if(ev, read_value(ev, whole->stopped));
}

static void emit_body(evaluator *ev, const node *statement, box *points)
{
    if (points->active)
        enter_active(ev, points->active, points->index, &points->ndim);
    const node *target = statement->target;
    uint32_t names = target->kind == NODE_NAME ? 1 : target->items.count;
    ev->at = target->at;
    if (names != (points->grouped ? 1 : points->ndim))
        fail_with(ev, ERROR_SYNTAX, "this loop takes %u variables, not %u",
                  points->grouped ? 1 : points->ndim, names);
    value outer = ev->draft->visited;
    value point = make_group(ev, VALUE_TUPLE, points->index, points->ndim);
    if (points->grouped)
        point = GROUP(ev, VALUE_TUPLE, as_tensor(ev, point));
    ev->frame->scope = make_scope(ev, SCOPE_BLOCK, ev->frame->scope);
    for (uint32_t k = 0; k < names; k++) {
        const node *name = target->kind == NODE_NAME ? target : target->items.items[k];
        if (name->kind != NODE_NAME)
            fail_with(ev, ERROR_SYNTAX, "a loop's variables must be names");
        value item = point.group->items[k];
        if (points->visit.kind)
            item = apply_to(ev, points->visit, &item, 1);
        else if (!points->active) /* whose index must not change, if it is to be recognised */
            item = declare_value(ev, item);
        bind_name(ev, name->text, item);
        ev->draft->visited = points->visit.kind && !outer.kind ? item : outer;
    }
    execute_all(ev, &statement->body);
    if (ev->frame->loop->has_inner)
        end_inner(ev, ev->frame->loop);
    if (points->active)
        leave_active(ev, points->active);
    ev->draft->visited = outer;
    ev->frame->scope = ev->frame->scope->parent;
    ev->frame->loop = ev->frame->loop->outer;
}

static void emit_parallel(evaluator *ev, const node *statement, box *points, loop_options options)
{
    draft *out = ev->draft;
    tinct_type type = cast_bounds(ev, points);
    value bounds[2 * TINCT_IR_MAX_AXES];
    for (uint32_t k = 0; k < 2 * points->ndim; k++)
        bounds[k] = points->bounds[2 * points->order[k / 2] + k % 2];
    tinct_inst parallel = {
        .op = TINCT_OP_PARALLEL, .threads = options.threads, .block = options.block};
    out->parallel = emit_inst(ev, parallel, bounds, 2 * points->ndim).ref;
    out->parallel_count++;
    out->parallel_random = (random_stream){0};
    out->block_use = (block_use){0};
    value *index = TINCT_NEW(ev->arena, value, points->ndim);
    for (uint32_t k = 0; k < points->ndim; k++)
        index[k] = points->index[points->order[k]] =
            emit_inst(ev, (tinct_inst){.op = TINCT_OP_INDEX, .type = type, .index = k}, NULL, 0);
    out->iteration = (iteration){index, points->ndim, emit_bits(ev, TINCT_U1, 0).ref};
    enter_loop(ev, LOOP_PARALLEL);
    emit_body(ev, statement, points);
    emit_plain(ev, TINCT_OP_END, TINCT_VOID);
    out->parallel = 0;
    raise_postponed(ev);
}

static void emit_serial(evaluator *ev, const node *statement, box *points)
{
    /* A box with no axes has one point. */
    uint32_t ndim = points->ndim;
    points->ndim = ndim ? ndim : 1;
    if (!ndim) {
        points->bounds[0] = make_integer(0);
        points->bounds[1] = make_integer(1);
    }
    strips pieces = ndim == 1 ? cover_strips(ev, points->bounds) : (strips){0};
    tinct_type type = cast_bounds(ev, points);
    loop *serial = enter_loop(ev, LOOP_SERIAL);
    if (ndim > 1 || points->active || pieces.width)
        serial->stopped = emit_variable(ev, emit_bits(ev, TINCT_U1, 0));
    for (uint32_t axis = 0; axis < points->ndim; axis++)
        points->index[axis] =
            EMIT(ev, TINCT_OP_FOR, type, points->bounds[2 * axis], points->bounds[2 * axis + 1]);
    if (pieces.width)
        points->index[0] = enter_strip(ev, pieces, points->index[0]);
    points->ndim = ndim;
    emit_body(ev, statement, points);
    for (uint32_t axis = 1; axis < ndim; axis++)
        end_inner(ev, serial);
    emit_plain(ev, TINCT_OP_END, TINCT_VOID);
}

static void refuse_else(evaluator *ev, const node *statement)
{
    if (ev->frame->emits && statement->orelse.count)
        fail_with(ev, ERROR_SYNTAX, "a loop in a kernel cannot have an `else`");
}

flow execute_for(evaluator *ev, const node *statement)
{
    refuse_else(ev, statement);
    value iterable = evaluate_place(ev, statement->value);
    if (!ev->frame->emits || ev->static_call == statement->value)
        return run_for(ev, statement, ev->frame->emits ? iterable : read_value(ev, iterable));
    sweep_blocks(ev);
    box *points = find_box(ev, iterable);
    loop_options options = ev->draft->next_loop;
    ev->draft->next_loop = (loop_options){0};
    if (ev->draft->regions || options.serial || !points->ndim)
        emit_serial(ev, statement, points);
    else
        emit_parallel(ev, statement, points, options);
    return FLOW_NEXT;
}

flow execute_while(evaluator *ev, const node *statement)
{
    refuse_else(ev, statement);
    if (!ev->frame->emits) {
        flow outcome = FLOW_NEXT;
        enter_loop(ev, LOOP_STATIC);
        while (outcome != FLOW_BREAK && outcome != FLOW_RETURN &&
               need_truth(ev, evaluate(ev, statement->test)))
            outcome = execute_all(ev, &statement->body);
        return leave_static_loop(ev, statement, outcome);
    }
    frame *in = ev->frame;
    enter_loop(ev, LOOP_SERIAL);
    in->scope = make_scope(ev, SCOPE_BLOCK, in->scope);
    emit_plain(ev, TINCT_OP_LOOP, TINCT_VOID);
    emit_break_if(ev,
                  apply_unary(ev, OPERATOR_NOT, as_condition(ev, evaluate(ev, statement->test))));
    execute_all(ev, &statement->body);
    emit_plain(ev, TINCT_OP_END, TINCT_VOID);
    in->scope = in->scope->parent;
    in->loop = in->loop->outer;
    return FLOW_NEXT;
}

tinct_op continue_op(const loop *nearest)
{
    return nearest->kind == LOOP_PARALLEL && !nearest->has_inner ? TINCT_OP_RETURN
                                                                 : TINCT_OP_CONTINUE;
}

flow execute_jump(evaluator *ev, const node *statement)
{
    bool breaks = statement->kind == NODE_BREAK;
    const char *word = breaks ? "break" : "continue";
    loop *nearest = ev->frame->loop;
    if (!nearest)
        fail_with(ev, ERROR_SYNTAX, "'%s' is outside a loop", word);
    if (nearest->kind == LOOP_STATIC) {
        if (ev->draft && ev->draft->regions > nearest->regions)
            fail_with(ev, ERROR_SYNTAX,
                      "'%s' in a ti.static loop cannot be inside an `if` that is not ti.static",
                      word);
        return breaks ? FLOW_BREAK : FLOW_CONTINUE;
    }
    if (nearest->kind == LOOP_PARALLEL && breaks)
        fail_with(ev, ERROR_SYNTAX,
                  "'break' cannot leave a parallel loop; see ti.loop_config(serialize=True)");
    if (breaks && nearest->stopped.kind)
        write_value(ev, nearest->stopped, make_bool(true));
    nearest->has_break |= breaks;
    ev->draft->block_use.skips |= nearest->kind == LOOP_PARALLEL;
    emit_plain(ev, breaks ? TINCT_OP_BREAK : continue_op(nearest), TINCT_VOID);
    return FLOW_NEXT;
}
