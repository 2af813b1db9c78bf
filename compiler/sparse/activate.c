/* Activation, and all else that connects the compiler with prelude/allocator.py. */
#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

value new_record(evaluator *ev)
{
    value record = {.kind = VALUE_MODULE, .scope = make_scope(ev, SCOPE_MODULE, NULL)};
    record.scope->name = "layout";
    return record;
}

void set_number(evaluator *ev, value record, const char *name, int64_t number)
{
    set_attribute(ev, record, name, make_integer(number));
}

static value describe_pool(evaluator *ev, const layout_node *of, uint32_t k)
{
    value pool = new_record(ev);
    set_number(ev, pool, "number", k);
    set_number(ev, pool, "shift", of->pools[k].shift);
    set_number(ev, pool, "slots", of->pools[k].slots);
    set_number(ev, pool, "stride", layout_slot_stride(of, k));
    set_number(ev, pool, "block_size", of->pools[k].block_size);
    set_number(ev, pool, "counters", of->tree->counters + of->pools[k].counters);
    return pool;
}

/* What `level` is in allocator.py. */
static value describe_level(evaluator *ev, const layout_node *of)
{
    value level = new_record(ev);
    value pools = make_group(ev, VALUE_LIST, NULL, 0);
    value children = make_group(ev, VALUE_LIST, NULL, 0);
    for (uint32_t k = 0; k < of->pool_count; k++)
        append_item(ev, pools, describe_pool(ev, of, k));
    for (uint32_t k = 0; k < of->children.count; k++) {
        const layout_node *child = of->children.items[k].node;
        if (child && child->kind != LAYOUT_BITPACKED) /* which stands for its parent */
            append_item(ev, children, node_value(child));
    }
    int64_t shape[TINCT_IR_MAX_AXES];
    set_attribute(ev, level, "node", node_value(of));
    set_attribute(ev, level, "pools", pools);
    set_attribute(ev, level, "children", children);
    set_attribute(ev, level, "index_type", make_type(data_scalar(layout_index_type(of))));
    set_attribute(ev, level, "is_sparse", make_bool(layout_is_sparse(of)));
    set_attribute(ev, level, "is_list", make_bool(of->kind == LAYOUT_DYNAMIC));
    set_number(ev, level, "ndim", layout_shape(of, shape));
    set_number(ev, level, "chunk", of->chunk);
    set_number(ev, level, "first_slot", layout_first_slot(of));
    set_number(ev, level, "entry_size", of->entry_size);
    set_number(ev, level, "granule", of->tree->granule);
    set_number(ev, level, "cursor", (int64_t)of->tree->info.cursor);
    set_number(ev, level, "heap", (int64_t)of->tree->info.size);
    return level;
}

value call_allocator(evaluator *ev, const char *name, const layout_node *of, const value *rest,
                     uint32_t count)
{
    value given = GROUP(ev, VALUE_LIST, describe_level(ev, of));
    for (uint32_t k = 0; k < count; k++)
        append_item(ev, given, rest[k]);
    return apply_to(ev, find_in_namespace(ev, "allocator.", name), given.group->items, count + 1);
}

/* A call draws a seed for its callee. Whether this one is made depends on other iterations, so it
 * must not draw from the kernel's stream. */
value call_activator(evaluator *ev, const layout_node *holder, point at)
{
    draft *out = ev->draft;
    random_stream *stream = out->parallel ? &out->parallel_random : &out->serial_random;
    random_stream kept = *stream;
    value zero = emit_bits(ev, TINCT_U32, 0);
    *stream = (random_stream){emit_variable(ev, zero), zero};
    value given[] = {node_value(holder), as_tensor(ev, index_from(ev, holder, at))};
    value block = apply_to(ev, find_in_namespace(ev, "allocator.", "activate"), given, 2);
    *stream = kept;
    return block;
}

void check_memory(evaluator *ev, value block)
{
    static const char message[] = "out of memory for the blocks of a sparse field; see limit_mb "
                                  "and headroom_mb in the config's section \"sparse\"";
    value has_room = number_binary(ev, OPERATOR_NE, block, make_integer(0));
    if (sparse_state_of(ev)->is_appending)
        check_after_loop(ev, SITE_MEMORY, has_room, message);
    else
        emit_site(ev, SITE_MEMORY, has_room, make_string(message));
}

/* A call's result differs from lane to lane for all that a backend knows, and a lookup's does not.
 * If another iteration has deactivated the cell in between, the write is dropped. */
static value look_again(evaluator *ev, const layout_node *holder, point at)
{
    value block = find_block(ev, &(route){.fresh = true}, holder, at);
    value dump = emit_integer(ev, TINCT_I32, holder->tree->dump / holder->tree->granule);
    return number_select(ev, number_binary(ev, OPERATOR_GT, block, make_integer(CLAIMED)), block,
                         dump);
}

value need_block(evaluator *ev, const layout_node *holder, point at, bool is_uniform)
{
    if (!holder)
        return ABSENT;
    route by = {.listed = emit_bits(ev, TINCT_U1, 1)};
    value found = find_block(ev, &by, holder, at);
    value block = emit_variable(ev, found);
    emit_if(ev, number_binary(ev, OPERATOR_BIT_OR, number_unary(ev, OPERATOR_NOT, by.listed),
                              number_binary(ev, OPERATOR_LE, found, make_integer(CLAIMED))));
    value made = call_activator(ev, holder, at);
    check_memory(ev, made);
    write_value(ev, block, is_uniform ? look_again(ev, holder, at) : made);
    emit_end_if(ev);
    return read_value(ev, block);
}

/* The intrinsics of the allocator. */

static point point_of(evaluator *ev, const builtin_call *call)
{
    return point_from(ev, call->args[0].node, as_list(ev, call->args[1]).group->items);
}

static value level(evaluator *ev, const builtin_call *call)
{
    return describe_level(ev, need_node(ev, call->args[0]));
}

static value word(evaluator *ev, const builtin_call *call)
{
    tinct_type type = call->args[2].kind ? need_scalar_type(ev, call->args[2]) : TINCT_I32;
    const layout_node *of = call->args[0].node;
    return word_at(ev, call->variant == PART_CURSOR ? of->tree->root : of, call->variant,
                   call->args[1], type);
}

static value set(evaluator *ev, const builtin_call *call)
{
    write_value(ev, call->args[0], call->args[1]);
    return NONE;
}

static value compare_and_swap(evaluator *ev, const builtin_call *call)
{
    value place = call->args[0];
    value operands[2];
    for (uint32_t k = 0; k < 2; k++)
        operands[k] = cast_number(ev, read_value(ev, call->args[k + 1]), place.type);
    tinct_inst swap = {.op = TINCT_OP_CAS, .type = place.type, .order = TINCT_ORDER_RELAXED};
    return access_cell(ev, &(cursor){0}, swap, place, operands);
}

static value home(evaluator *ev, const builtin_call *call)
{
    return find_home(ev, &(route){0}, call->args[0].node, point_of(ev, call), &(value){0});
}

/* The holder above a node or None, its cell, the node's home in it, and a block's number. */
static value above(evaluator *ev, const builtin_call *call)
{
    value number;
    spot found = find_above(ev, call->args[0].node, point_of(ev, call), &number);
    const layout_node *outer = found.node->holder;
    return GROUP(ev, VALUE_TUPLE, outer ? node_value(outer) : NONE,
                 as_tensor(ev, index_from(ev, outer, found.at)), found.inner, number);
}

static value slot(evaluator *ev, const builtin_call *call)
{
    uint32_t pool = (uint32_t)need_integer(ev, call->args[2], "a pool");
    return find_slot(ev, &(route){0}, call->args[0].node, point_of(ev, call), pool);
}

static value usable_bytes(evaluator *ev, const builtin_call *call)
{
    const tree_info *tree = &call->args[0].node->tree->info;
    return EMIT(ev, TINCT_OP_SIZE, TINCT_I64, tree_memory(ev, tree, false));
}

const builtin allocator_builtins[] = {
    {"ti._level", "node", level, 0},
    {"ti._slot_word", "node offset", word, PART_SLOTS},
    {"ti._length_word", "node offset", word, PART_LENGTH},
    {"ti._register_word", "node offset dtype?", word, PART_REGISTER},
    {"ti._cursor_word", "node offset dtype", word, PART_CURSOR},
    {"ti._set", "&place value", set, 0},
    {"ti._cas", "&place expected new", compare_and_swap, 0},
    {"ti._home", "node index", home, 0},
    {"ti._above", "node index", above, 0},
    {"ti._slot", "node index pool", slot, 0},
    {"ti._usable_bytes", "node", usable_bytes, 0},
    {0},
};
