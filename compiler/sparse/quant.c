/* Quantised types, and how their fields share words. */
#include <math.h>

#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

enum { F32_EXPONENT = 8, F32_FRACTION = 23 };

static uint32_t read_bits(evaluator *ev, value v, const char *name, uint32_t least, uint32_t most)
{
    int64_t bits = need_integer(ev, v, name);
    if (bits < least || bits > most)
        fail_with(ev, ERROR_VALUE, "%s must be from %u to %u here, not %lld", name, least, most,
                  (long long)bits);
    return (uint32_t)bits;
}

static tinct_type read_compute(evaluator *ev, value given, const quant_type *of)
{
    bool is_int = of->kind == QUANT_INT;
    tinct_type type = is_int ? ev->compiler->options.default_ip : ev->compiler->options.default_fp;
    if (is_int && !of->is_signed && tinct_type_is_signed(type))
        type += TINCT_U8 - TINCT_I8;
    type = is_given(given) ? need_scalar_type(ev, given) : type;
    if (is_int ? !tinct_type_is_integer(type) : !tinct_type_is_float(type))
        fail_with(ev, ERROR_TYPE, "compute must be %s type", is_int ? "an integer" : "a float");
    return type;
}

const data_type *type_of_leaf(evaluator *ev, data_leaf leaf)
{
    if (!leaf.quant)
        return data_scalar(leaf.type);
    data_type *type = tinct_clone(ev->arena, data_scalar(leaf.type), 1, sizeof *type);
    leaf.offset = 0;
    type->leaves = tinct_clone(ev->arena, &leaf, 1, sizeof leaf);
    return type;
}

static value finish_type(evaluator *ev, quant_type quant)
{
    data_leaf leaf = {quant.compute, 0, tinct_clone(ev->arena, &quant, 1, sizeof quant)};
    return make_type(type_of_leaf(ev, leaf));
}

static bool is_signed(evaluator *ev, value given)
{
    return !given.kind || need_truth(ev, given);
}

static value quant_int(evaluator *ev, const builtin_call *call)
{
    quant_type quant = {.kind = QUANT_INT, .is_signed = is_signed(ev, call->args[1])};
    quant.compute = read_compute(ev, call->args[2], &quant);
    quant.bits = read_bits(ev, call->args[0], "bits", 1, 8 * tinct_type_size(quant.compute));
    return finish_type(ev, quant);
}

static value quant_fixed(evaluator *ev, const builtin_call *call)
{
    quant_type quant = {.kind = QUANT_FIXED, .is_signed = is_signed(ev, call->args[1])};
    quant.compute = read_compute(ev, call->args[3], &quant);
    quant.bits = read_bits(ev, call->args[0], "bits", 1, 62);
    double most = is_given(call->args[2]) ? need_real(ev, call->args[2], "max_value") : 1;
    quant.scale = is_given(call->args[4]) ? need_real(ev, call->args[4], "scale")
                                          : ldexp(most, quant.is_signed - (int)quant.bits);
    if (!isnormal(quant.scale) || quant.scale < 0)
        fail_with(ev, ERROR_VALUE, "scale and max_value must be positive and finite");
    return finish_type(ev, quant);
}

static value quant_float(evaluator *ev, const builtin_call *call)
{
    quant_type quant = {.kind = QUANT_FLOAT, .is_signed = is_signed(ev, call->args[2])};
    quant.compute = read_compute(ev, call->args[3], &quant);
    quant.exponent_bits = read_bits(ev, call->args[0], "exp", 2, F32_EXPONENT);
    quant.bits =
        read_bits(ev, call->args[1], "frac", 1 + quant.is_signed, F32_FRACTION + quant.is_signed);
    return finish_type(ev, quant);
}

const data_type *tensor_of(evaluator *ev, value dtype, uint32_t rank, uint32_t rows,
                           uint32_t columns)
{
    value each = make_group(ev, VALUE_LIST, NULL, 0);
    append_leaves(ev, each, dtype);
    const group *types = each.group;
    if (!types->count || (is_sequence(dtype) && types->count != rows * columns))
        fail_with(ev, ERROR_TYPE, "a list of types needs one for each component");
    tinct_type scalar = need_scalar_type(ev, types->items[0]);
    const data_type *type = data_tensor(ev->arena, scalar, rank, rows, columns);
    data_leaf *leaves = (data_leaf *)type->leaves;
    for (uint32_t k = 0; k < type->leaf_count; k++) {
        const data_type *own = need_type(ev, types->items[is_sequence(dtype) ? k : 0]);
        if (own->kind != DATA_SCALAR || own->scalar != scalar ||
            (k && !own->leaves->quant != !leaves->quant))
            fail_with(
                ev, ERROR_RUNTIME,
                "all components must be computed in one scalar type, and all or none be quantised");
        leaves[k].quant = own->leaves->quant;
    }
    return type;
}

tinct_type read_word_type(evaluator *ev, value bits)
{
    int64_t count = need_integer(ev, bits, "max_num_bits");
    for (tinct_type word = TINCT_U8; word <= TINCT_U64; word++)
        if (count == 8 * (int64_t)tinct_type_size(word))
            return word;
    fail_with(ev, ERROR_VALUE, "max_num_bits must be 8, 16, 32 or 64");
}

static value bitpacked(evaluator *ev, const builtin_call *call)
{
    if (ev->draft)
        fail_with(ev, ERROR_SYNTAX, "fields and layouts cannot be made or changed in a kernel");
    layout_node *pack = layout_new_tree(ev->arena)->root;
    pack->kind = LAYOUT_BITPACKED;
    pack->word = read_word_type(ev, call->args[0]);
    return node_value(pack);
}

/* The position of the next `count` bits of a node's word. */
static uint32_t take_bits(evaluator *ev, layout_node *word, int64_t count)
{
    uint32_t first = word->used_bits;
    uint32_t room = 8 * tinct_type_size(word->word);
    if (count > room - first)
        fail_with(ev, ERROR_VALUE, "these fields take more than the %u bits of max_num_bits", room);
    word->used_bits += (uint32_t)count;
    return first;
}

void place_bits(evaluator *ev, layout_node *word, field *placed, uint32_t leaf)
{
    const quant_type *quant = placed->info.type->leaves[leaf].quant;
    if (!quant || !word->word)
        fail_with(ev, ERROR_TYPE,
                  "a ti.BitpackedFields or a quant_array holds quantised fields, and nothing else "
                  "does");
    bool is_array = word->kind == LAYOUT_QUANT_ARRAY;
    if (is_array && (word->used_bits || quant->kind == QUANT_FLOAT))
        fail_with(ev, ERROR_TYPE, "a quant_array holds one scalar field, of int or fixed");
    placement *bits = &placed->placements[leaf];
    bits->quant = quant;
    bits->shift = take_bits(ev, word, quant->bits * word->cells);
    if (!word->shares_exponent) {
        bits->exponent_shift = take_bits(ev, word, quant->exponent_bits);
        return;
    }
    const placement *first = word->sharing ? word->sharing : bits;
    if (quant->kind != QUANT_FLOAT || quant->exponent_bits != first->quant->exponent_bits)
        fail_with(ev, ERROR_TYPE, "fields that share an exponent must be floats with one `exp`");
    bits->exponent_shift =
        first == bits ? take_bits(ev, word, quant->exponent_bits) : first->exponent_shift;
    word->sharing = bits->sharing = first;
}

const builtin quant_builtins[] = {
    {"ti.types.quant.int", "bits signed? compute?", quant_int, 0},
    {"ti.types.quant.fixed", "bits signed? max_value? compute? scale?", quant_fixed, 0},
    {"ti.types.quant.float", "exp frac signed? compute?", quant_float, 0},
    {"ti.BitpackedFields", "max_num_bits", bitpacked, 0},
    {0},
};
