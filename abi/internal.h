/* What the printer, the reader and the verifier share. */
#ifndef TINCT_ABI_INTERNAL_H
#define TINCT_ABI_INTERNAL_H

#include "tinct/ir.h"

extern const char *const tinct_order_names[TINCT_ORDER_SEQ_CST + 1];
extern const char *const tinct_math_names[TINCT_MATH_FAST + 1];

/* From TINCT_FOREIGN_C on. */
extern const char *const tinct_foreign_names[TINCT_FOREIGN_ASM];

/* In the text, an `atomic` whose update is `store`. */
#define TINCT_EXCHANGE "exchange"

/* Whether the text names the instruction's type, which its op does not fix. */
static inline bool tinct_op_names_type(tinct_op op)
{
    char result = tinct_ops[op].result;
    return result == 'T' || result == 'V' || result == '?' || op == TINCT_OP_LOCAL ||
           op == TINCT_OP_SHARED;
}

/* The type of an instruction whose text names none. */
static inline tinct_type tinct_op_fixed_type(tinct_op op)
{
    char result = tinct_ops[op].result;
    return result == 'B' ? TINCT_U1 : result == 'L' ? TINCT_I64 : TINCT_VOID;
}

/* The letter of operand `k`, or '\0' if the op takes fewer. */
char tinct_op_operand(tinct_op op, uint32_t k);

/* Whether the whole of `word` is a value of `type`. */
bool tinct_bits_parse(tinct_arena *arena, tinct_type type, const char *word, uint64_t *bits);

bool tinct_feature_known(const char *name);

/* `lines` holds the line of each instruction, those of functions first; it may be NULL. */
void tinct_ir_verify_lines(tinct_arena *arena, tinct_ir *ir, const uint32_t *lines);

#endif
