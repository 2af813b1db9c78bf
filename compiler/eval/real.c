/* Calling real functions, and writing their bodies. */
#include "compiler/eval/real.h"

/* A place that no other iteration can reach needs no atomics, and on a GPU allows none. */
typedef enum passing { PASS_FIXED, PASS_COPY, PASS_PRIVATE, PASS_SHARED } passing;

typedef struct argument {
    passing how;
    const data_type *type; /* unless it is fixed */
    value given;
} argument;

static void append_places(evaluator *ev, value list, value v)
{
    if (!is_compound(v) && !is_sequence(v)) {
        append_item(ev, list, v);
        return;
    }
    for (uint32_t k = 0; k < v.group->count; k++)
        append_places(ev, list, v.group->items[k]);
}

static const group *leaves_of(evaluator *ev, value v)
{
    value list = make_group(ev, VALUE_LIST, NULL, 0);
    append_places(ev, list, v);
    return list.group;
}

static argument refer_to(evaluator *ev, value place)
{
    const group *leaves = leaves_of(ev, place);
    argument passed = {PASS_PRIVATE, type_of(ev, place), place};
    for (uint32_t k = 0; k < leaves->count; k++)
        passed.how = is_private(ev, leaves->items[k]) ? passed.how : PASS_SHARED;
    return passed;
}

/* A template is fixed if it can be. Else it refers to its argument, as in a @ti.func. */
static argument pass_template(evaluator *ev, value v)
{
    v = as_literal(ev, v);
    if (!is_number(v) && !is_compound(v))
        return (argument){.how = PASS_FIXED, .given = v};
    if (is_assignable(v))
        return refer_to(ev, v);
    const group *leaves = leaves_of(ev, v);
    for (uint32_t k = 0; k < leaves->count; k++)
        if (!is_literal(leaves->items[k]))
            return (argument){PASS_COPY, type_of(ev, v), convert_value(ev, v, type_of(ev, v))};
    return (argument){.how = PASS_FIXED, .given = v};
}

void check_reference(evaluator *ev, const function *callee, uint32_t parameter, value given)
{
    const data_type *type = callee->annotations[parameter].annotation->element;
    if (is_sequence(given) || !is_assignable(given) || !data_equal(type_of(ev, given), type))
        fail_with(ev, ERROR_TYPE, "'%s' refers to a variable or an element of type %s, not to %s%s",
                  callee->definition->items.items[parameter]->text, data_name(ev->arena, type),
                  is_assignable(given) ? "" : "a value, ", describe_value(ev, given));
}

static argument choose_passing(evaluator *ev, const function *callee, uint32_t k, value v)
{
    const char *name = callee->definition->items.items[k]->text;
    value wanted = callee->annotations[k];
    if (wanted.kind == VALUE_ANNOTATION && !is_template(callee, k)) {
        check_array(ev, name, wanted.annotation, v);
        return (argument){.how = PASS_FIXED, .given = v};
    }
    if (!is_template(callee, k)) {
        const data_type *type = need_type(ev, wanted);
        return (argument){PASS_COPY, type, convert_value(ev, v, type)};
    }
    if (!wanted.kind || !wanted.annotation->element)
        return pass_template(ev, bind_template(ev, callee, k, v));
    check_reference(ev, callee, k, v);
    return refer_to(ev, v);
}

/* The body. */

static value add_parameter(evaluator *ev, tinct_type type)
{
    tinct_params *params = &ev->draft->real->open->code.params;
    TINCT_PUSH(ev->arena, *params, (tinct_param){.type = type});
    tinct_op op = type == TINCT_VOID ? TINCT_OP_REF : TINCT_OP_ARG;
    return emit_inst(ev, (tinct_inst){.op = op, .type = type, .index = params->count - 1}, NULL, 0);
}

static value receive_leaf(evaluator *ev, data_leaf at, uint32_t number, const void *passed)
{
    (void)number;
    passing how = ((const argument *)passed)->how;
    if (how == PASS_COPY)
        return add_parameter(ev, at.type);
    element *referred = TINCT_NEW(ev->arena, element, 1);
    referred->storage = add_parameter(ev, TINCT_VOID);
    referred->shift = add_parameter(ev, TINCT_I64);
    referred->is_private = how == PASS_PRIVATE;
    uint32_t tag = tag_for(ev, 0, referred->storage.ref);
    TINCT_PUSH(ev->arena, ev->draft->real->open->tags, tag);
    return (value){.kind = VALUE_CELL, .type = at.type, .element = referred};
}

static value receive(evaluator *ev, const argument *passed)
{
    if (passed->how == PASS_FIXED)
        return passed->given;
    value v = build_value(ev, passed->type, receive_leaf, passed);
    return passed->how == PASS_COPY ? declare_value(ev, v) : v;
}

/* Each call draws the seed of its own stream from its caller's. */
static random_stream receive_stream(evaluator *ev)
{
    value seed = add_parameter(ev, TINCT_U64);
    value high = number_binary(ev, OPERATOR_SHR, seed, make_integer(32));
    return (random_stream){emit_variable(ev, cast_number(ev, seed, TINCT_U32)),
                           cast_number(ev, high, TINCT_U32)};
}

static void write_body(evaluator *ev, instance *of, const argument *passed, uint32_t count)
{
    const node *definition = of->callee->definition;
    value *values = TINCT_NEW(ev->arena, value, count);
    for (uint32_t k = 0; k < count; k++)
        values[k] = receive(ev, &passed[k]);
    of->result = count > definition->items.count ? values[count - 1] : ABSENT;
    ev->draft->serial_random = receive_stream(ev);

    /* The body serves every caller, so its messages name none. */
    evaluator outer = *ev;
    frame root = {.scope = ev->frame->scope, .depth = ev->frame->depth, .emits = true};
    ev->frame = &root;
    ev->at = (position){0};
    run_function(ev, of->callee, values, true);
    ev->at = definition->at;
    if (of->code.result || of->result.kind)
        emit_site(ev, SITE_ASSERT, emit_bits(ev, TINCT_U1, 0),
                  make_string(tinct_format(ev->arena, "%s ended without returning a value",
                                           definition->text)));
    ev->frame = outer.frame;
    ev->at = outer.at;
}

/* Sets aside what the draft knows of the place of the call. A body counts as a region, so that its
 * loops are serial. */
static void define(evaluator *ev, instance *of, const argument *passed, uint32_t count)
{
    draft *out = ev->draft;
    const draft outer = *out;
    instance *caller = out->real->open;
    out->real->open = of;
    out->regions = 1;
    out->branches = out->parallel = out->local_bytes = out->draws = 0;
    out->next_loop = (loop_options){0};
    of->start = emit_mark(ev, of);
    write_body(ev, of, passed, count);
    emit_mark(ev, NULL);
    out->real->draws |= out->draws > 0;
    out->real->open = caller;
    out->regions = outer.regions;
    out->branches = outer.branches;
    out->parallel = outer.parallel;
    out->local_bytes = outer.local_bytes;
    out->draws = outer.draws;
    out->next_loop = outer.next_loop;
    out->serial_random = outer.serial_random;
}

void emit_real_return(evaluator *ev, value result)
{
    const instance *open = ev->draft->real->open;
    if (open->result.kind)
        write_value(ev, open->result, result);
    emit_inst(ev, (tinct_inst){.op = TINCT_OP_RETURN}, &result, open->code.result != TINCT_VOID);
}

static const instance *find_instance(evaluator *ev, const function *callee, tinct_type result,
                                     const argument *passed, uint32_t count)
{
    real_functions *all = ev->draft->real;
    value key = make_group(ev, VALUE_LIST, NULL, 0);
    for (uint32_t k = 0; k < count; k++) {
        append_item(ev, key, make_integer(passed[k].how));
        append_item(ev, key, passed[k].type ? make_type(passed[k].type) : passed[k].given);
    }
    spend(ev, all->instances.count);
    for (uint32_t k = 0; k < all->instances.count; k++) {
        const instance *known = all->instances.items[k];
        if (known->callee == callee && values_equal(ev, known->key, key, true))
            return known;
    }
    instance *made = TINCT_NEW(ev->arena, instance, 1);
    *made = (instance){callee, key, all->instances.count, .code.result = result};
    TINCT_PUSH(ev->arena, all->instances, made);
    define(ev, made, passed, count);
    return made;
}

/* The call. */

typedef struct call_site {
    const instance *of;
    value operands;
    uint32_t referred; /* leaves so far */
    value copied_back; /* pairs of a place and the variable that stands in for it */
} call_site;

static void lend_variable(evaluator *ev, call_site *call, value variable, uint32_t tag)
{
    draft *out = ev->draft;
    if (!table_find(ev, &out->real->counted, variable)) {
        table_set(ev, &out->real->counted, variable, NONE);
        out->local_bytes += tinct_type_size(variable.type);
    }
    if (out->local_bytes > TINCT_IR_MAX_LOCAL_BYTES)
        fail_with(ev, ERROR_LIMIT,
                  "the references and results of these calls take more than the limit of %d bytes",
                  TINCT_IR_MAX_LOCAL_BYTES);
    tinct_ref home = out->real->open ? out->real->open->start : 0;
    home = out->parallel && is_private(ev, variable) ? out->parallel : home;
    lent_variable lent = {variable.ref, home, 0, call->operands.group->count, tag};
    TINCT_PUSH(ev->arena, out->real->lent, lent);
    append_item(ev, call->operands, variable);
    append_item(ev, call->operands, variable);
}

/* Writes a store, for its check and its address, and takes it back. */
static void lend_cell(evaluator *ev, call_site *call, value cell, uint32_t tag)
{
    value zero = emit_bits(ev, cell.type, 0);
    access_cell(ev, &(cursor){0}, (tinct_inst){.op = TINCT_OP_STORE}, cell, &zero);
    tinct_inst *store = inst_at(ev, next_ref(ev) - 1);
    if (store->op != TINCT_OP_STORE || store->args[2] != zero.ref)
        fail_unsupported(ev, "a reference to an element of this layout");
    share_tags(ev, store->tag, tag);
    for (uint32_t k = 0; k < 2; k++)
        append_item(ev, call->operands, (value){.kind = VALUE_SCALAR, .ref = store->args[k]});
    ev->draft->task.body.count--;
}

static void lend(evaluator *ev, call_site *call, value place)
{
    uint32_t tag = call->of->tags.items[call->referred++];
    if (place.kind == VALUE_CHOICE) {
        if (!is_private(ev, place))
            fail_unsupported(ev, "a reference to a shared component that a run-time index chooses");
        append_item(ev, call->copied_back, place);
        place = declare_value(ev, place);
        append_item(ev, call->copied_back, place);
    }
    if (place.kind == VALUE_VARIABLE)
        lend_variable(ev, call, place, tag);
    else
        lend_cell(ev, call, place, tag);
}

static value emit_call(evaluator *ev, const instance *of, const argument *passed, uint32_t count)
{
    draft *out = ev->draft;
    call_site call = {of, make_group(ev, VALUE_LIST, NULL, 0),
                      .copied_back = make_group(ev, VALUE_LIST, NULL, 0)};
    uint32_t first_lent = out->real->lent.count;
    for (uint32_t k = 0; k < count; k++) {
        if (passed[k].how == PASS_COPY)
            append_leaves(ev, call.operands, passed[k].given);
        const group *places = passed[k].how > PASS_COPY ? leaves_of(ev, passed[k].given) : NULL;
        for (uint32_t leaf = 0; places && leaf < places->count; leaf++)
            lend(ev, &call, places->items[leaf]);
    }
    uint32_t draws = out->draws;
    append_item(ev, call.operands, draw_random(ev, TINCT_U64));
    out->draws = draws;

    const char *too_deep = tinct_format(
        ev->arena, "the calls of %s nest past the limit of %d, or past what the stack holds",
        of->callee->definition->text, TINCT_IR_MAX_CALL_DEPTH);
    tinct_inst inst = {.op = TINCT_OP_CALL, .type = of->code.result, .index = of->number};
    inst.site = add_site(ev, SITE_ASSERT, too_deep);
    value result = emit_inst(ev, inst, call.operands.group->items, call.operands.group->count);
    for (uint32_t k = first_lent; k < out->real->lent.count; k++)
        out->real->lent.items[k].call = result.ref;
    const group *pairs = call.copied_back.group;
    for (uint32_t k = 0; k < pairs->count; k += 2)
        write_value(ev, pairs->items[k], pairs->items[k + 1]);
    return result;
}

static value zero_variable(evaluator *ev, data_leaf at, uint32_t number, const void *unused)
{
    (void)number;
    (void)unused;
    return emit_variable(ev, emit_bits(ev, at.type, 0));
}

static value read_result(evaluator *ev, value places)
{
    if (!is_sequence(places))
        return read_value(ev, places);
    value result = copy_group(ev, places);
    for (uint32_t k = 0; k < result.group->count; k++)
        result.group->items[k] = read_result(ev, places.group->items[k]);
    return result;
}

value call_real(evaluator *ev, const function *callee, const value *values)
{
    if (!ev->draft->real)
        ev->draft->real = TINCT_NEW(ev->arena, real_functions, 1);
    if (callee->external)
        return call_external(ev, callee, values);
    uint32_t count = callee->definition->items.count;
    argument *passed = TINCT_NEW(ev->arena, argument, count + 1);
    for (uint32_t k = 0; k < count; k++)
        passed[k] = choose_passing(ev, callee, k, values[k]);

    /* A result that is no single number comes back through one more reference. */
    value wanted = callee->annotations[count];
    const data_type *type = is_given(wanted) ? need_type(ev, wanted) : NULL;
    tinct_type scalar = type && type->kind == DATA_SCALAR ? type->scalar : TINCT_VOID;
    if (type && !scalar)
        passed[count++] =
            (argument){PASS_PRIVATE, type, build_value(ev, type, zero_variable, NULL)};
    value result = emit_call(ev, find_instance(ev, callee, scalar, passed, count), passed, count);
    return scalar ? result : type ? read_result(ev, passed[count - 1].given) : NONE;
}
