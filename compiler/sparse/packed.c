/* Reading and changing a quantised field within its word. prelude/quant.py does the arithmetic. */
#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

/* The latest stores to the fields of one ti.BitpackedFields. */
typedef struct recent_stores {
    tinct_ref end;
    value *offsets, *stored; /* for each of its fields; or absent */
} recent_stores;

static value describe_bits(evaluator *ev, const placement *bits, value shift)
{
    static const char *const kinds[] = {
        [QUANT_INT] = "int", [QUANT_FIXED] = "fixed", [QUANT_FLOAT] = "float"};
    const quant_type *quant = bits->quant;
    value spec = new_record(ev);
    set_attribute(ev, spec, "kind", make_string(bits->sharing ? "shared" : kinds[quant->kind]));
    set_attribute(ev, spec, "signed", make_bool(quant->is_signed));
    set_attribute(ev, spec, "compute", make_type(data_scalar(quant->compute)));
    set_attribute(ev, spec, "scale", make_float(quant->scale));
    set_attribute(ev, spec, "shift", shift);
    set_number(ev, spec, "bits", quant->bits);
    set_number(ev, spec, "exponent_bits", quant->exponent_bits);
    set_number(ev, spec, "exponent_shift", bits->exponent_shift);
    return spec;
}

#define CALL_CODEC(ev, name, ...)                                                                  \
    apply_to(ev, find_in_namespace(ev, "quant.", name), (value[]){__VA_ARGS__},                    \
             sizeof((value[]){__VA_ARGS__}) / sizeof(value))

/* Whether the code since `from` has run straight on, so that its values still hold. */
static bool runs_on(evaluator *ev, tinct_ref from)
{
    int depth = 0;
    for (tinct_ref at = from; at < next_ref(ev); at++) {
        const tinct_inst *inst = inst_at(ev, at);
        bool is_mark = inst->op == TINCT_OP_CONST && inst->type == TINCT_VOID;
        bool closes = tinct_ops[inst->op].effect == TINCT_EFFECT_CLOSES;
        if (!depth && (closes || is_mark || inst->op == TINCT_OP_CALL))
            return false;
        depth += (tinct_ops[inst->op].effect == TINCT_EFFECT_OPENS) - (inst->op == TINCT_OP_END);
    }
    return !depth;
}

static recent_stores *recall_stores(evaluator *ev, const layout_node *pack)
{
    table *known = &sparse_state_of(ev)->stores;
    if (!table_find(ev, known, node_value(pack)))
        table_set(ev, known, node_value(pack),
                  (value){.kind = VALUE_HOST, .pointer = TINCT_NEW(ev->arena, recent_stores, 1)});
    recent_stores *recent = table_find(ev, known, node_value(pack))->pointer;
    if (!recent->end || !runs_on(ev, recent->end))
        *recent = (recent_stores){0, TINCT_NEW(ev->arena, value, pack->children.count),
                                  TINCT_NEW(ev->arena, value, pack->children.count)};
    return recent;
}

typedef struct packed_access {
    const placement *bits;
    value spec, offset;
    tinct_inst access;
    const value *operands;
    recent_stores *recent;
} packed_access;

/* Fields that share an exponent are written together. One that was stored just before is taken
 * from what was stored, or the old size of this one would have cost it its digits. */
static value encode_together(evaluator *ev, const packed_access *job, value word, value number)
{
    const layout_node *pack = job->bits->node;
    value pairs = make_group(ev, VALUE_LIST, NULL, 0);
    for (uint32_t k = 0; k < pack->children.count; k++) {
        const placement *other = pack->children.items[k].placement;
        if (other->sharing != job->bits->sharing)
            continue;
        value spec = describe_bits(ev, other, make_integer(other->shift));
        value kept = other == job->bits ? number : CALL_CODEC(ev, "decode", spec, word);
        if (other != job->bits && job->recent->offsets[k].kind)
            kept = number_select(
                ev, number_binary(ev, OPERATOR_EQ, job->recent->offsets[k], job->offset),
                job->recent->stored[k], kept);
        if (other == job->bits) {
            job->recent->offsets[k] = job->access.op == TINCT_OP_STORE ? job->offset : ABSENT;
            job->recent->stored[k] = number;
        }
        append_item(ev, pairs, GROUP(ev, VALUE_TUPLE, spec, kept));
    }
    return CALL_CODEC(ev, "encode_together", pairs, word);
}

static value changed_word(evaluator *ev, const packed_access *job, value word)
{
    tinct_inst access = job->access;
    value number = job->operands[access.op == TINCT_OP_CAS];
    if (access.op == TINCT_OP_ATOMIC && access.update == TINCT_OP_ADD &&
        job->bits->quant->kind == QUANT_FIXED)
        return CALL_CODEC(ev, "add_fixed", job->spec, word, number);
    if (access.op != TINCT_OP_STORE) {
        value old = CALL_CODEC(ev, "decode", job->spec, word);
        number = access.op == TINCT_OP_ATOMIC
                     ? EMIT(ev, access.update, old.type, old, number)
                     : number_select(ev, number_binary(ev, OPERATOR_EQ, old, *job->operands),
                                     number, old);
    }
    return job->bits->sharing ? encode_together(ev, job, word, number)
                              : CALL_CODEC(ev, "encode", job->spec, word, number);
}

/* Tries until nothing has come between the read and the write. Gives the old word. */
static value replace_word(evaluator *ev, const packed_access *job, const group *address)
{
    tinct_type type = job->bits->node->word;
    tinct_inst load = {.op = TINCT_OP_LOAD, .type = type, .tag = job->access.tag};
    tinct_inst swap = {
        .op = TINCT_OP_CAS, .type = type, .tag = job->access.tag, .order = TINCT_ORDER_RELAXED};
    value seen = emit_variable(ev, emit_bits(ev, type, 0));
    emit_plain(ev, TINCT_OP_LOOP, TINCT_VOID);
    value old = emit_access(ev, load, address, NULL);
    value found = emit_access(ev, swap, address, (value[]){old, changed_word(ev, job, old)});
    write_value(ev, seen, old);
    emit_break_if(ev, number_binary(ev, OPERATOR_EQ, found, old));
    emit_plain(ev, TINCT_OP_END, TINCT_VOID);
    return read_value(ev, seen);
}

value access_packed(evaluator *ev, const cursor *state, const placement *bits, tinct_inst access,
                    const group *address, const value *operands)
{
    const layout_node *of = bits->node;
    if (ev->draft->deriving)
        fail_unsupported(ev, "differentiating a kernel that uses a quantised field");
    value shift = make_integer(bits->shift);
    if (of->kind == LAYOUT_QUANT_ARRAY)
        shift = number_binary(ev, OPERATOR_MUL, cast_number(ev, state->number, TINCT_I32),
                              make_integer(bits->quant->bits));
    packed_access job = {bits, describe_bits(ev, bits, shift), address->items[1], access, operands,
                         NULL};
    if (access.op == TINCT_OP_LOAD) {
        access.type = of->word;
        return CALL_CODEC(ev, "decode", job.spec, emit_access(ev, access, address, NULL));
    }
    job.recent = recall_stores(ev, of);
    if (access.op == TINCT_OP_STORE && of->children.count == 1 && of->cells == 1) {
        value word = changed_word(ev, &job, emit_bits(ev, of->word, 0));
        return emit_access(ev, access, address, &word);
    }
    value old = replace_word(ev, &job, address);
    job.recent->end = next_ref(ev);
    return CALL_CODEC(ev, "decode", job.spec, old);
}
