/* Declaring, reading, writing and updating places. */
#include "compiler/eval/draft.h"

/* A run-time index into a larger tensor uses memory, and into a smaller one a chain of selects. */
enum { MAX_CHAINED_ITEMS = 16 };

static value is_chosen(evaluator *ev, const group *choice, uint32_t k)
{
    return number_binary(ev, OPERATOR_EQ, choice->items[0], make_integer(k - 1));
}

static value read_choice(evaluator *ev, const group *choice)
{
    value result = read_value(ev, choice->items[1]);
    for (uint32_t k = 2; k < choice->count; k++) {
        value item = read_value(ev, choice->items[k]);
        result = number_select(ev, is_chosen(ev, choice, k), item, result);
    }
    return result;
}

static value read_with(evaluator *ev, cursor *state, value v)
{
    switch (v.kind) {
    case VALUE_VARIABLE: return EMIT(ev, TINCT_OP_GET, v.type, v);
    case VALUE_CHOICE: return read_choice(ev, v.group);
    case VALUE_CELL:
        return access_cell(ev, state, (tinct_inst){.op = TINCT_OP_LOAD, .type = v.type}, v, NULL);
    default: break;
    }
    if (!is_compound(v) || !is_assignable(v))
        return v;
    value copy = copy_group(ev, v);
    for (uint32_t k = 0; k < v.group->count; k++)
        copy.group->items[k] = read_with(ev, state, v.group->items[k]);
    copy.group->source = ev->draft ? NULL : v.group;
    return copy;
}

void replace_item(evaluator *ev, group *compound, uint32_t k, value item)
{
    check_owner(ev, compound->owner);
    if (compound->source) {
        write_value(ev, compound->source->items[k], item);
        item = read_value(ev, compound->source->items[k]);
    }
    compound->items[k] = item;
}

value read_value(evaluator *ev, value v)
{
    if (!is_place(v) && !is_compound(v))
        return v;
    cursor state;
    state.element = NULL;
    return read_with(ev, &state, v);
}

bool is_assignable(value v)
{
    while ((is_compound(v) || is_sequence(v)) && v.group->count &&
           v.group->items[0].kind != VALUE_LIST)
        v = v.group->items[0];
    return is_place(v);
}

bool is_private(evaluator *ev, value place)
{
    if (place.kind == VALUE_CHOICE)
        return is_private(ev, place.group->items[1]);
    if (place.kind == VALUE_VARIABLE)
        return place.ref >= ev->draft->parallel;
    value storage = place.element->storage;
    return place.element->is_private ||
           (storage.kind == VALUE_SCALAR && inst_at(ev, storage.ref)->op == TINCT_OP_LOCAL &&
            storage.ref >= ev->draft->parallel);
}

/* A large tensor leaves room to become a `local`, should it ever get a run-time index: first an
 * instruction to replace, then its offset before each variable. */
static void declare_tensor(evaluator *ev, group *tensor, tinct_type type, bool in_memory)
{
    for (uint32_t k = 0; k < tensor->count; k++)
        tensor->items[k] = cast_number(ev, tensor->items[k], type);
    if (in_memory || tensor->count > MAX_CHAINED_ITEMS)
        tensor->storage = emit_bits(ev, type, 0).ref;
    for (uint32_t k = 0; k < tensor->count; k++) {
        if (tensor->storage)
            emit_integer(ev, TINCT_I64, k * tinct_type_size(type));
        tensor->items[k] = emit_variable(ev, tensor->items[k]);
    }
}

value declare_value(evaluator *ev, value v)
{
    v = read_value(ev, v);
    if (is_number(v))
        return ev->draft ? emit_variable(ev, cast_number(ev, v, number_type(ev, v))) : v;
    if (v.kind == VALUE_DICT) {
        value copy = make_dict(ev);
        copy.table->has_run_time_keys = v.table->has_run_time_keys;
        spend(ev, 1);
        for (uint32_t k = 0; k < v.table->entries.count; k++) {
            entry pair = v.table->entries.items[k];
            table_set(ev, copy.table, pair.key, declare_value(ev, pair.item));
        }
        return copy;
    }
    if (!is_compound(v) && !is_sequence(v))
        return v;
    value copy = copy_group(ev, v);
    if (v.kind == VALUE_TENSOR && ev->draft)
        declare_tensor(ev, copy.group, tensor_type(ev, v), false);
    else
        for (uint32_t k = 0; k < v.group->count; k++)
            copy.group->items[k] = declare_value(ev, v.group->items[k]);
    return copy;
}

static _Noreturn void refuse_assignment(evaluator *ev, value place, value v)
{
    fail_with(ev, ERROR_TYPE, "cannot assign %s to %s", describe_value(ev, v),
              is_number(place) ? tinct_type_name(place.type) : describe_value(ev, place));
}

/* Gives `v` the shape and the types of `place`. A number fills a tensor. A fraction that
 * multiplies an integer stays a float. */
static value conform(evaluator *ev, tinct_op op, value place, value v)
{
    v = read_value(ev, v);
    if (is_place(place)) {
        if (!is_number(v))
            refuse_assignment(ev, place, v);
        bool scales = op == TINCT_OP_MUL && tinct_type_is_integer(place.type) &&
                      tinct_type_is_float(number_type(ev, v));
        return cast_number(ev, v, scales ? number_type(ev, v) : place.type);
    }
    if (!is_compound(place) && !is_sequence(place))
        fail_with(ev, ERROR_SYNTAX, "cannot assign to %s, which is not a variable",
                  describe_value(ev, place));
    if (place.kind == VALUE_STRUCT && !is_number(v))
        return convert_value(ev, v, type_of(ev, place));
    v = place.kind == VALUE_TENSOR ? as_tensor(ev, v) : v;
    bool fits = place.kind == VALUE_TENSOR
                    ? v.kind == VALUE_TENSOR && v.group->rows == place.group->rows
                    : is_sequence(v) || v.kind == VALUE_TENSOR;
    if (!is_number(v) && (!fits || v.group->count != place.group->count))
        refuse_assignment(ev, place, v);
    value result = copy_group(ev, place);
    for (uint32_t k = 0; k < place.group->count; k++)
        result.group->items[k] =
            conform(ev, op, place.group->items[k], is_number(v) ? v : v.group->items[k]);
    return result;
}

/* In the functions below, the op STORE is a plain write and gives nothing. */
static value change(evaluator *ev, cursor *state, tinct_op op, value place, value v);

static value change_variable(evaluator *ev, tinct_op op, value variable, value v)
{
    if (op == TINCT_OP_STORE)
        return EMIT(ev, TINCT_OP_SET, TINCT_VOID, variable, v);
    tinct_inst atomic = {
        .op = TINCT_OP_ATOMIC, .type = v.type, .update = op, .order = TINCT_ORDER_RELAXED};
    return emit_inst(ev, atomic, (value[]){variable, emit_integer(ev, TINCT_I64, 0), v}, 3);
}

static value change_choice(evaluator *ev, tinct_op op, const group *choice, value v)
{
    value old = emit_variable(ev, emit_bits(ev, choice->items[1].type, 0));
    for (uint32_t k = 1; k < choice->count; k++) {
        emit_if(ev, is_chosen(ev, choice, k));
        value was = change(ev, &(cursor){0}, op, choice->items[k], v);
        if (op != TINCT_OP_STORE)
            write_value(ev, old, was);
        emit_end_if(ev);
    }
    return read_value(ev, old);
}

static value scaled(evaluator *ev, value integer, value factor)
{
    return cast_number(ev, number_binary(ev, OPERATOR_MUL, integer, factor), integer.type);
}

/* No atomic multiplies an integer by a float, so it tries until nothing comes between. */
static value scale_integer(evaluator *ev, value place, value factor)
{
    value guess = emit_variable(ev, emit_bits(ev, place.type, 0));
    emit_plain(ev, TINCT_OP_LOOP, TINCT_VOID);
    value expected = read_value(ev, guess);
    tinct_inst swap = {.op = TINCT_OP_CAS, .type = place.type, .order = TINCT_ORDER_RELAXED};
    value operands[] = {place, emit_integer(ev, TINCT_I64, 0), expected,
                        scaled(ev, expected, factor)};
    value found = place.kind == VALUE_VARIABLE
                      ? emit_inst(ev, swap, operands, TINCT_COUNT(operands))
                      : access_cell(ev, &(cursor){0}, swap, place, operands + 2);
    write_value(ev, guess, found);
    emit_break_if(ev, number_binary(ev, OPERATOR_EQ, found, expected));
    emit_plain(ev, TINCT_OP_END, TINCT_VOID);
    return read_value(ev, guess);
}

static tinct_op update_for(evaluator *ev, tinct_op op, tinct_type type)
{
    if (type == TINCT_U1 && !(tinct_ops[op].types & 1 << TINCT_U1))
        return op == TINCT_OP_ADD || op == TINCT_OP_MAX ? TINCT_OP_OR
               : op == TINCT_OP_SUB                     ? TINCT_OP_XOR
                                                        : TINCT_OP_AND;
    if (!(tinct_ops[op].types >> type & 1))
        fail_with(ev, ERROR_TYPE, "a bitwise update takes integers, not %s", tinct_type_name(type));
    return op;
}

static value change(evaluator *ev, cursor *state, tinct_op op, value place, value v)
{
    if (!is_place(place)) {
        for (uint32_t k = 0; k < place.group->count; k++)
            v.group->items[k] = change(ev, state, op, place.group->items[k], v.group->items[k]);
        return v;
    }
    op = update_for(ev, op, place.type);
    if (op == TINCT_OP_SUB)
        return change(ev, state, TINCT_OP_ADD, place, number_unary(ev, OPERATOR_NEG, v));
    if (place.kind == VALUE_CHOICE)
        return change_choice(ev, op, place.group, v);
    bool scales = tinct_type_is_float(v.type) && !tinct_type_is_float(place.type);
    if (op != TINCT_OP_STORE && is_private(ev, place)) {
        value old = read_value(ev, place);
        change(ev, state, TINCT_OP_STORE, place,
               scales ? scaled(ev, old, v) : EMIT(ev, op, v.type, old, v));
        return old;
    }
    if (scales)
        return scale_integer(ev, place, v);
    if (place.kind == VALUE_VARIABLE)
        return change_variable(ev, op, place, v);
    tinct_inst store = {.op = TINCT_OP_STORE};
    tinct_inst atomic = {
        .op = TINCT_OP_ATOMIC, .type = v.type, .update = op, .order = TINCT_ORDER_RELAXED};
    return access_cell(ev, state, op == TINCT_OP_STORE ? store : atomic, place, &v);
}

value update_value(evaluator *ev, tinct_op op, value place, value v)
{
    return change(ev, &(cursor){0}, op, place, conform(ev, op, place, v));
}

void write_value(evaluator *ev, value place, value v)
{
    update_value(ev, TINCT_OP_STORE, place, v);
}

/* The cell of a tensor's `local`, which this makes if it must; absent if it can have none. */
static value choose_in_local(evaluator *ev, const group *tensor, value index)
{
    tinct_type type = tensor->items[0].type;
    uint32_t size = tinct_type_size(type);
    tinct_inst *local = inst_at(ev, tensor->storage);
    if (local->op != TINCT_OP_LOCAL) {
        if (ev->draft->deriving ||
            ev->draft->local_bytes + tensor->count * size > TINCT_IR_MAX_LOCAL_BYTES)
            return ABSENT;
        ev->draft->local_bytes += tensor->count * size;
        *local = (tinct_inst){.op = TINCT_OP_LOCAL, .type = type, .count = tensor->count};
    }
    element *chosen = TINCT_NEW(ev->arena, element, 1);
    chosen->storage = (value){.kind = VALUE_SCALAR, .ref = tensor->storage};
    chosen->shift =
        number_binary(ev, OPERATOR_MUL, cast_number(ev, index, TINCT_I64), make_integer(size));
    return (value){.kind = VALUE_CELL, .type = type, .element = chosen};
}

value declare_in_memory(evaluator *ev, value v)
{
    v = read_value(ev, v);
    value copy = is_number(v) ? as_tensor(ev, GROUP(ev, VALUE_LIST, v)) : copy_group(ev, v);
    declare_tensor(ev, copy.group, tensor_type(ev, copy), true);
    if (!choose_in_local(ev, copy.group, make_integer(0)).kind)
        fail_with(ev, ERROR_LIMIT, "the kernel's references take more than the limit of %d bytes",
                  TINCT_IR_MAX_LOCAL_BYTES);
    return copy;
}

value choose_item(evaluator *ev, value tensor, value index)
{
    const group *items = tensor.group;
    if (!items->count)
        fail_with(ev, ERROR_INDEX, "an empty vector has no element to index");
    value cell = items->storage ? choose_in_local(ev, items, index) : choose_cell(ev, items, index);
    if (cell.kind)
        return cell;
    value choice = make_group(ev, VALUE_CHOICE, NULL, items->count + 1);
    choice.type = tensor_type(ev, tensor);
    choice.group->items[0] = index;
    memcpy(choice.group->items + 1, items->items, items->count * sizeof(value));
    return is_assignable(tensor) ? choice : read_choice(ev, choice.group);
}
