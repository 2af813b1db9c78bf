/*
 * ti.random. The seed, the launch, the loop and the iteration are hashed into a counter and a key
 * of 32 bits each. A draw steps the counter and scrambles it under the key, with 32-bit multiplies
 * alone, so that it vectorises.
 */
#include "compiler/eval/draft.h"

static value with(evaluator *ev, tinct_op op, value a, uint64_t bits)
{
    value b = emit_bits(ev, a.type, bits);
    return EMIT(ev, op, a.type, a, b);
}

static value fold_high(evaluator *ev, value x, uint32_t shift)
{
    value high = with(ev, TINCT_OP_SHR, x, shift);
    return EMIT(ev, TINCT_OP_XOR, x.type, x, high);
}

/* Bijections in which each bit of the input flips each bit of the output half the time. */
static value scramble32(evaluator *ev, value x)
{
    x = with(ev, TINCT_OP_MUL, fold_high(ev, x, 16), 0x7FEB352D);
    x = with(ev, TINCT_OP_MUL, fold_high(ev, x, 15), 0x846CA68B);
    return fold_high(ev, x, 16);
}

static value scramble64(evaluator *ev, value x)
{
    x = with(ev, TINCT_OP_ADD, x, UINT64_C(0x9E3779B97F4A7C15));
    x = with(ev, TINCT_OP_MUL, fold_high(ev, x, 30), UINT64_C(0xBF58476D1CE4E5B9));
    x = with(ev, TINCT_OP_MUL, fold_high(ev, x, 27), UINT64_C(0x94D049BB133111EB));
    return fold_high(ev, x, 31);
}

static value half_of(evaluator *ev, value x, uint32_t half)
{
    return cast_number(ev, half ? with(ev, TINCT_OP_SHR, x, 32) : x, TINCT_U32);
}

/* Sets the stream up at the start of the iteration, or of the kernel. */
static random_stream open_stream(evaluator *ev)
{
    tinct_ref parallel = ev->draft->parallel;
    tinct_ref first = next_ref(ev);
    value launch =
        scramble64(ev, cast_number(ev, emit_plain(ev, TINCT_OP_SEED, TINCT_I64), TINCT_U64));
    value count = emit_plain(ev, TINCT_OP_COUNTER, TINCT_I64);
    launch = scramble64(ev, number_binary(ev, OPERATOR_ADD, launch, count));
    launch =
        scramble64(ev, with(ev, TINCT_OP_ADD, launch, parallel ? ev->draft->parallel_count : 0));
    value counter = half_of(ev, launch, 0);
    value key = half_of(ev, launch, 1);
    iteration own = parallel ? ev->draft->iteration : (iteration){.known_at = 1};
    for (uint32_t axis = 0; axis < own.ndim; axis++) {
        value index = own.index[axis];
        for (uint32_t half = 0; half < tinct_type_size(index.type) / 4; half++) {
            value word = half_of(ev, index, half);
            counter = scramble32(ev, number_binary(ev, OPERATOR_BIT_XOR, counter, word));
            key = scramble32(ev, number_binary(ev, OPERATOR_ADD, key, counter));
        }
    }
    random_stream stream = {emit_variable(ev, counter), key};
    hoist_before(ev, first, own.known_at);
    return stream;
}

static value draw32(evaluator *ev)
{
    draft *out = ev->draft;
    random_stream *stream = out->parallel ? &out->parallel_random : &out->serial_random;
    if (!stream->counter.kind)
        *stream = open_stream(ev);
    value counter = update_value(ev, TINCT_OP_ADD, stream->counter, make_integer(0x9E3779B9));
    return scramble32(ev,
                      number_binary(ev, OPERATOR_BIT_XOR, scramble32(ev, counter), stream->key));
}

value draw_random(evaluator *ev, tinct_type type)
{
    value bits = draw32(ev);
    ev->draft->draws++;
    if (tinct_type_size(type) == 8) {
        value high = with(ev, TINCT_OP_SHL, cast_number(ev, bits, TINCT_U64), 32);
        bits = number_binary(ev, OPERATOR_BIT_OR, high, draw32(ev));
    }
    if (!tinct_type_is_float(type))
        return cast_number(ev, type == TINCT_U1 ? with(ev, TINCT_OP_AND, bits, 1) : bits, type);
    /* Only as many bits as the type holds exactly, so that the result stays below 1. */
    uint32_t kept = type == TINCT_F64 ? 53 : type == TINCT_F32 ? 24 : 11;
    bits = with(ev, TINCT_OP_SHR, bits, 8 * tinct_type_size(bits.type) - kept);
    bits = cast_number(ev, bits, type == TINCT_F64 ? TINCT_I64 : TINCT_I32);
    uint64_t unit = tinct_bits_from_float(type, 1.0 / (double)(UINT64_C(1) << kept));
    return with(ev, TINCT_OP_MUL, cast_number(ev, bits, type), unit);
}
