/* IR to text. */
#include <string.h>

#include "internal.h"

/* Deeper regions stay at this indentation, so that the text's size follows the code's. */
enum { DEEPEST_INDENT = 16 };

static void put(tinct_text *text, const char *chars)
{
    tinct_append(text, chars, strlen(chars));
}

static void put_word(tinct_text *text, const char *word)
{
    put(text, " ");
    put(text, word);
}

/* Most of the text is such numbers, and printf would take most of the time. */
static void put_number(tinct_text *text, const char *prefix, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    do
        digits[--start] = (char)('0' + number % 10);
    while (number /= 10);
    put(text, prefix);
    tinct_append(text, digits + start, sizeof digits - start);
}

static void put_unless_zero(tinct_text *text, const char *prefix, uint64_t number)
{
    if (number)
        put_number(text, prefix, number);
}

static void put_order(tinct_text *text, tinct_order order)
{
    if (order != TINCT_ORDER_PLAIN)
        put_word(text, order <= TINCT_ORDER_SEQ_CST ? tinct_order_names[order] : "?");
}

static const char *update_name(tinct_op update)
{
    if (update == TINCT_OP_STORE)
        return TINCT_EXCHANGE;
    return update < TINCT_OP_COUNT ? tinct_ops[update].name : "?";
}

static void put_leading_attribute(tinct_text *text, const tinct_inst *inst)
{
    switch (tinct_ops[inst->op].attributes) {
    case TINCT_ATTRIBUTES_BITS:
        put(text, " ");
        tinct_bits_print(text, inst->type, inst->bits);
        break;
    case TINCT_ATTRIBUTES_INDEX:
    case TINCT_ATTRIBUTES_COUNT:
    case TINCT_ATTRIBUTES_CALL: put_number(text, " ", inst->index); break;
    case TINCT_ATTRIBUTES_UPDATE: put_word(text, update_name(inst->update)); break;
    default: break;
    }
}

static void put_trailing_attributes(tinct_text *text, const tinct_inst *inst)
{
    switch (tinct_ops[inst->op].attributes) {
    case TINCT_ATTRIBUTES_ACCESS:
    case TINCT_ATTRIBUTES_UPDATE: put_unless_zero(text, " tag ", inst->tag); break;
    case TINCT_ATTRIBUTES_HINTS:
        put_unless_zero(text, " threads ", inst->threads);
        put_unless_zero(text, " block ", inst->block);
        break;
    case TINCT_ATTRIBUTES_SITE:
    case TINCT_ATTRIBUTES_CALL: put_unless_zero(text, " site ", inst->site); break;
    default: break;
    }
    put_order(text, inst->order);
}

static void put_inst(tinct_text *text, const tinct_inst *inst, tinct_ref at)
{
    const tinct_op_info *op = &tinct_ops[inst->op];
    bool has_result = op->result != '-' && (op->result != '?' || inst->type != TINCT_VOID);
    if (has_result) {
        put_number(text, "%", at);
        put(text, " = ");
    }
    put(text, op->name);
    if (has_result && tinct_op_names_type(inst->op))
        put_word(text, tinct_type_name(inst->type));
    put_leading_attribute(text, inst);
    for (uint32_t k = 0; k < inst->arg_count; k++)
        put_number(text, " %", inst->args[k]);
    put_trailing_attributes(text, inst);
}

static void put_body(tinct_text *text, const tinct_function *function)
{
    uint32_t depth = 1;
    for (tinct_ref at = 0; at < function->body.count; at++) {
        const tinct_inst *inst = &function->body.items[at];
        if (inst->op >= TINCT_OP_COUNT) {
            put(text, "?\n");
            continue;
        }
        tinct_effect effect = tinct_ops[inst->op].effect;
        depth -= effect == TINCT_EFFECT_CLOSES && depth > 1;
        for (uint32_t k = 0; k < depth && k < DEEPEST_INDENT; k++)
            put(text, "  ");
        put_inst(text, inst, at);
        put(text, "\n");
        depth += effect == TINCT_EFFECT_OPENS || inst->op == TINCT_OP_ELSE;
    }
}

static void put_params(tinct_text *text, const tinct_params *params)
{
    for (uint32_t k = 0; k < params->count; k++) {
        tinct_param param = params->items[k];
        put_word(text, param.type == TINCT_VOID ? "memory" : tinct_type_name(param.type));
        put_unless_zero(text, ":", param.limit);
    }
}

static void put_string(tinct_text *text, tinct_string string)
{
    static const char digits[] = "0123456789ABCDEF";
    put(text, " \"");
    for (size_t k = 0; k < string.size; k++) {
        uint8_t c = (uint8_t)string.chars[k];
        if (c > ' ' && c <= '~' && !strchr("\"#\\", c))
            tinct_append(text, &string.chars[k], 1);
        else
            tinct_append(text, (char[]){'\\', digits[c >> 4], digits[c & 15]}, 3);
    }
    put(text, "\"");
}

static void put_foreign(tinct_text *text, const tinct_function *function)
{
    put(text, "  foreign");
    put_word(text, function->foreign <= TINCT_FOREIGN_ASM
                       ? tinct_foreign_names[function->foreign - TINCT_FOREIGN_C]
                       : "?");
    for (uint32_t k = 0; k < function->strings.count; k++)
        put_string(text, function->strings.items[k]);
    put(text, "\n");
}

static void put_header(tinct_text *text, const tinct_ir *ir)
{
    const char *features = tinct_ir_features(text->arena, ir);
    tinct_appendf(text, "tinct %d.%d\n", TINCT_IR_MAJOR, TINCT_IR_MINOR);
    if (*features)
        tinct_appendf(text, "needs %s\n", features);
    if (ir->math != TINCT_MATH_STRICT)
        tinct_appendf(text, "math %s\n",
                      ir->math <= TINCT_MATH_FAST ? tinct_math_names[ir->math] : "?");
    if (ir->params.count) {
        put(text, "params");
        put_params(text, &ir->params);
        put(text, "\n");
    }
    if (ir->frame_size || ir->result_size) {
        put_number(text, "frame ", ir->frame_size);
        put_unless_zero(text, " results ", ir->result_size);
        put(text, "\n");
    }
}

void tinct_ir_print(tinct_text *text, const tinct_ir *ir)
{
    put_header(text, ir);
    for (uint32_t k = 0; k < ir->functions.count; k++) {
        const tinct_function *function = &ir->functions.items[k];
        put_number(text, "function ", k);
        put_params(text, &function->params);
        if (function->result != TINCT_VOID)
            tinct_appendf(text, " -> %s", tinct_type_name(function->result));
        put(text, "\n");
        if (function->foreign)
            put_foreign(text, function);
        put_body(text, function);
    }
    for (uint32_t k = 0; k < ir->tasks.count; k++) {
        put(text, "task\n");
        put_body(text, &ir->tasks.items[k]);
    }
}
