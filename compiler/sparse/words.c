/*
 * A loop over single bits first gets a body that goes through a word cell by cell. If that does
 * nothing but integer arithmetic on single bits near its own, this writes it again to take the
 * whole word at once. The first body stays for the words whose neighbours are out of range:
 *
 *     if some access is out of range: for each cell ...
 *     else: the same on planes, with a mask in place of each branch
 */
#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

enum { MAX_INSTS = 20000 }; /* that the first body may have, and that the second may reach */

/* What the first body emitted for one access to a bit. */
typedef struct bit_access {
    tinct_ref first, end;
    tinct_inst access;
    value cell, operand, result;
    int64_t distances[TINCT_IR_MAX_AXES]; /* from the loop's position, on ti.i, ti.j and so on */
} bit_access;

typedef struct word_loop {
    tinct_ref guard, first; /* the `if` around the first body, and the start of that */
    point start;            /* the first cell of the word */
    uint32_t axis;          /* along which a word lies */
    TINCT_LIST(bit_access) accesses;

    tinct_ref end;
    planes *numbers;          /* for each value and variable of the first body, if it has any */
    TINCT_LIST(planes) masks; /* for the body and each open branch, the cells that are in it */
} word_loop;

/* Whether a word is a row of single bits, with none to spare. */
static bool is_row_of_bits(const layout_node *of, uint32_t axis)
{
    return of->kind == LAYOUT_QUANT_ARRAY && of->extents[axis] == of->cells &&
           of->cells == 8 * (int64_t)tinct_type_size(of->word);
}

void begin_word(evaluator *ev, active_loop *in, point start, uint32_t axis)
{
    if (ev->frame->loop->kind != LOOP_PARALLEL || !is_row_of_bits(in->node, axis))
        return;
    in->word = TINCT_NEW(ev->arena, word_loop, 1);
    value guard = EMIT(ev, TINCT_OP_IF, TINCT_VOID, emit_bits(ev, TINCT_U1, 1));
    *in->word = (word_loop){guard.ref, next_ref(ev) + 1, start, .axis = axis};
}

void note_packed(evaluator *ev, const cursor *state, tinct_ref first, tinct_inst access, value cell,
                 const value *operands, value result)
{
    active_loop *in = ev->draft->sparse ? ev->draft->sparse->loop : NULL;
    const layout_node *of = cell.element->storage.field->placements[cell.leaf].node;
    if (!in || !in->word || !has_same_words(of, in->node) || of->word != in->node->word ||
        access.op == TINCT_OP_CAS || tinct_type_is_float(cell.type))
        return;
    bit_access noted = {first,           next_ref(ev), access, cell, operands ? *operands : ABSENT,
                        .result = result};
    const value *relative = state->relative;
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (layout_extent(of, axis) &&
            (!follow_index(ev, in, *relative++, axis, &noted.distances[axis]) ||
             (operands && noted.distances[axis])))
            return;
    TINCT_PUSH(ev->arena, in->word->accesses, noted);
}

static const placement *placement_of(const bit_access *bit)
{
    return &bit->cell.element->storage.field->placements[bit->cell.leaf];
}

/* The word of the accessed field that starts `along` cells after the loop's own, in its row. */
static value word_near(evaluator *ev, const active_loop *in, const bit_access *bit, int64_t along)
{
    element *near = tinct_clone(ev->arena, bit->cell.element, 1, sizeof *near);
    value *index = TINCT_NEW(ev->arena, value, near->ndim);
    const int64_t *origin = near->storage.field->info.origin;
    *near = (element){near->storage,        index, near->ndim, .at = near->at, .frame = ev->frame,
                      .is_whole_word = true};
    for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++)
        if (in->position[axis].kind)
            *index++ = number_binary(
                ev, OPERATOR_ADD, in->position[axis],
                make_integer(*origin++ + (axis == in->word->axis ? along : bit->distances[axis])));
    return (value){VALUE_CELL, .type = in->node->word, .leaf = bit->cell.leaf, .element = near};
}

static value read_plane(evaluator *ev, const active_loop *in, const bit_access *bit)
{
    int64_t cells = in->node->cells;
    int64_t shift = bit->distances[in->word->axis] & (cells - 1);
    int64_t along = bit->distances[in->word->axis] - shift;
    value low = read_value(ev, word_near(ev, in, bit, along));
    if (!shift)
        return low;
    value high = read_value(ev, word_near(ev, in, bit, along + cells));
    return number_binary(ev, OPERATOR_BIT_OR, by_constant(ev, OPERATOR_SHR, low, shift),
                         by_constant(ev, OPERATOR_SHL, high, cells - shift));
}

static planes planes_at(evaluator *ev, const active_loop *in, tinct_ref at)
{
    const tinct_inst *inst = inst_at(ev, at);
    if (inst->op == TINCT_OP_CONST && inst->type && !tinct_type_is_float(inst->type))
        return constant_planes(ev, in->node->word, inst->type, inst->bits);
    return at < in->word->first ? (planes){0} : in->word->numbers[at - in->word->first];
}

static planes present_mask(const word_loop *word)
{
    return word->masks.items[word->masks.count - 1];
}

static bool redo_access(evaluator *ev, const active_loop *in, const bit_access *bit)
{
    word_loop *word = in->word;
    bool is_signed = placement_of(bit)->quant->is_signed;
    planes old = planes_of_bit(ev, read_plane(ev, in, bit), bit->cell.type, is_signed);
    word->numbers[bit->result.ref - word->first] = old;
    if (bit->access.op == TINCT_OP_LOAD)
        return true;
    planes stored = planes_at(ev, in, bit->operand.ref);
    if (stored.of && bit->access.op == TINCT_OP_ATOMIC)
        stored = compute_planes(ev, bit->access.update, old.type, (planes[]){old, stored});
    if (!stored.of)
        return false;
    value mask = *present_mask(word).of;
    emit_if(ev, by_constant(ev, OPERATOR_NE, mask, 0)); /* or it would activate a block */
    write_value(ev, word_near(ev, in, bit, 0), *choose_planes(ev, mask, stored, old).of);
    emit_end_if(ev);
    return true;
}

static planes combine_masks(evaluator *ev, tinct_op op, planes a, planes b)
{
    return compute_planes(ev, op, TINCT_U1, (planes[]){a, b});
}

/* An index, say, has no planes. That matters only if something with an effect needs them. */
static bool redo_inst(evaluator *ev, const active_loop *in, tinct_ref at)
{
    word_loop *word = in->word;
    tinct_inst inst = *inst_at(ev, at);
    planes args[3] = {0}, mask = present_mask(word);
    bool known = inst.arg_count && inst.arg_count <= TINCT_COUNT(args);
    for (uint32_t k = 0; known && k < inst.arg_count; k++)
        known = (args[k] = planes_at(ev, in, inst.args[k])).of != NULL;
    planes *result = &word->numbers[at - word->first];
    switch (inst.op) {
    case TINCT_OP_VAR:
    case TINCT_OP_GET: *result = args[0]; return true;
    case TINCT_OP_SET:
        if (known)
            word->numbers[inst.args[0] - word->first] =
                choose_planes(ev, *mask.of, args[1], args[0]);
        return known;
    case TINCT_OP_IF:
        if (known)
            TINCT_PUSH(ev->arena, word->masks, combine_masks(ev, TINCT_OP_AND, mask, args[0]));
        return known;
    case TINCT_OP_ELSE:
        word->masks.count--;
        mask = combine_masks(ev, TINCT_OP_XOR, mask, present_mask(word));
        TINCT_PUSH(ev->arena, word->masks, mask);
        return true;
    case TINCT_OP_END: word->masks.count--; return true;
    default:
        if (known)
            *result = compute_planes(ev, inst.op, inst.type, args);
        return tinct_ops[inst.op].effect == TINCT_EFFECT_PURE;
    }
}

static bool redo_body(evaluator *ev, const active_loop *in)
{
    word_loop *word = in->word;
    word->numbers = TINCT_NEW(ev->arena, planes, word->end - word->first);
    TINCT_PUSH(ev->arena, word->masks, constant_planes(ev, in->node->word, TINCT_U1, 1));
    uint32_t done = 0;
    for (tinct_ref at = word->first; at < word->end; at++) {
        const bit_access *bit = done < word->accesses.count ? &word->accesses.items[done] : NULL;
        bool is_access = bit && bit->first == at;
        if (next_ref(ev) - word->end > MAX_INSTS ||
            !(is_access ? redo_access(ev, in, bit) : redo_inst(ev, in, at)))
            return false;
        if (is_access)
            at = word->accesses.items[done++].end - 1;
    }
    return true;
}

static value is_inside(evaluator *ev, coordinate from, int64_t distance, int64_t extent)
{
    value at = number_binary(ev, OPERATOR_ADD, whole_coordinate(ev, from), make_integer(distance));
    return EMIT(ev, TINCT_OP_INSIDE, TINCT_U1, at, emit_integer(ev, at.type, extent));
}

static value has_all_in_range(evaluator *ev, const active_loop *in)
{
    const word_loop *word = in->word;
    value all = emit_bits(ev, TINCT_U1, 1);
    for (uint32_t k = 0; k < word->accesses.count; k++)
        for (uint32_t axis = 0; axis < TINCT_IR_MAX_AXES; axis++) {
            const bit_access *bit = &word->accesses.items[k];
            int64_t extent = layout_extent(placement_of(bit)->node, axis);
            int64_t more = axis == word->axis ? in->node->cells - 1 : 0;
            if (extent)
                all =
                    EMIT(ev, TINCT_OP_AND, TINCT_U1, all,
                         is_inside(ev, word->start.on[axis], bit->distances[axis], extent - more));
        }
    return all;
}

void end_word(evaluator *ev, active_loop *in)
{
    word_loop *word = in->word;
    word->end = next_ref(ev) - 1;
    emit_plain(ev, TINCT_OP_ELSE, TINCT_VOID);
    move_to(ev, in, word->start);
    bool is_redone = word->accesses.count && redo_body(ev, in);
    emit_plain(ev, TINCT_OP_END, TINCT_VOID);
    if (!is_redone)
        return; /* the guard stays true, and the passes drop the other side */
    tinct_ref first = next_ref(ev);
    value is_at_edge = number_unary(ev, OPERATOR_NOT, has_all_in_range(ev, in));
    hoist_before(ev, first, word->guard);
    inst_at(ev, word->guard)->args[0] = is_at_edge.ref;
}
