/*
 * The IR. It crosses the ABI as text; these structs are what the reader makes of that text, and are
 * not themselves part of the ABI. ir_ops.def says what each op means.
 *
 * Functions that take an arena may raise: see arena.h.
 */
#ifndef TINCT_IR_H
#define TINCT_IR_H

#include "arena.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TINCT_IR_MAJOR 1
#define TINCT_IR_MINOR 0

#define TINCT_IR_MAX_AXES 12
#define TINCT_IR_MAX_NESTING 256
#define TINCT_IR_MAX_CALL_DEPTH 1024
#define TINCT_IR_MAX_LOCAL_BYTES (16 << 10) /* all locals of one task or function */
#define TINCT_IR_MAX_FRAME_BYTES (1 << 20)
#define TINCT_IR_MAX_BLOCK 1024 /* iterations that cooperate */
#define TINCT_IR_MAX_SHARED_BYTES (48 << 10)
#define TINCT_IR_MAX_FOREIGN_PARAMS 64
#define TINCT_IR_MAX_INSTS (1 << 22) /* in one kernel */

/* Scalars. A value's "bits" are its representation, zero-extended to 64. */

const char *tinct_type_name(tinct_type type);

static inline bool tinct_type_is_float(tinct_type type)
{
    return type >= TINCT_F16;
}

/* Neither of these holds for u1. */
static inline bool tinct_type_is_integer(tinct_type type)
{
    return type >= TINCT_I8 && type <= TINCT_U64;
}

static inline bool tinct_type_is_signed(tinct_type type)
{
    return type >= TINCT_I8 && type <= TINCT_I64;
}

/* In bytes, which is also the alignment. */
static inline uint32_t tinct_type_size(tinct_type type)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8};
    return sizes[type];
}

/* The bits of an integer or u1 that `value` wraps to. */
uint64_t tinct_bits_from_integer(tinct_type type, int64_t value);
int64_t tinct_bits_to_integer(tinct_type type, uint64_t bits);

/* The bits of the float that is nearest to `value`. */
uint64_t tinct_bits_from_float(tinct_type type, double value);
double tinct_bits_to_float(tinct_type type, uint64_t bits);

/* Appends a value as the text form writes it: exactly, and a NaN as its bits. */
void tinct_bits_print(tinct_text *text, tinct_type type, uint64_t bits);

/* Ops. */

typedef enum tinct_op {
#define TINCT_OP(name, ...) TINCT_OP_##name,
#include "ir_ops.def"
#undef TINCT_OP
    TINCT_OP_COUNT
} tinct_op;

/* Sets of types, with bit k for the tinct_type k. */
enum {
    TINCT_TYPES_NONE = 0,
    TINCT_TYPES_WORD = 1 << TINCT_U32,
    TINCT_TYPES_INDEX = 1 << TINCT_I32 | 1 << TINCT_I64,
    TINCT_TYPES_INTEGER = (2 << TINCT_U64) - (1 << TINCT_I8),
    TINCT_TYPES_FLOAT = (2 << TINCT_F64) - (1 << TINCT_F16),
    TINCT_TYPES_BITS = TINCT_TYPES_INTEGER | 1 << TINCT_U1,
    TINCT_TYPES_NUMBER = TINCT_TYPES_INTEGER | TINCT_TYPES_FLOAT,
    TINCT_TYPES_ANY = TINCT_TYPES_BITS | TINCT_TYPES_FLOAT
};

/* Which members of tinct_inst an op uses. The others are zero. */
typedef enum tinct_attributes {
    TINCT_ATTRIBUTES_NONE,
    TINCT_ATTRIBUTES_BITS,   /* bits */
    TINCT_ATTRIBUTES_INDEX,  /* index */
    TINCT_ATTRIBUTES_COUNT,  /* count */
    TINCT_ATTRIBUTES_ORDER,  /* order */
    TINCT_ATTRIBUTES_ACCESS, /* tag, order */
    TINCT_ATTRIBUTES_UPDATE, /* tag, order, update */
    TINCT_ATTRIBUTES_HINTS,  /* threads, block */
    TINCT_ATTRIBUTES_SITE,   /* site */
    TINCT_ATTRIBUTES_CALL    /* index, site */
} tinct_attributes;

typedef enum tinct_effect {
    TINCT_EFFECT_PURE,     /* depends only on its operands, the iteration and the launch */
    TINCT_EFFECT_DECLARES, /* makes new storage */
    TINCT_EFFECT_READS,
    TINCT_EFFECT_WRITES, /* has an effect beyond its result */
    TINCT_EFFECT_OPENS,
    TINCT_EFFECT_CLOSES, /* `else` also opens */
    TINCT_EFFECT_JUMPS
} tinct_effect;

typedef struct tinct_op_info {
    const char *name;
    char result;
    const char *operands;
    uint32_t types;
    tinct_attributes attributes;
    tinct_effect effect;
} tinct_op_info;

extern const tinct_op_info tinct_ops[TINCT_OP_COUNT];

/* Whether it takes memory and an offset, and has a tag. */
static inline bool tinct_op_is_access(tinct_op op)
{
    return op == TINCT_OP_LOAD || op == TINCT_OP_STORE || op == TINCT_OP_ATOMIC ||
           op == TINCT_OP_CAS;
}

/* As in C11. Only loads and stores can be plain; only integer ones can be anything else. A fence is
 * stronger than relaxed. */
typedef enum tinct_order {
    TINCT_ORDER_PLAIN,
    TINCT_ORDER_RELAXED,
    TINCT_ORDER_ACQUIRE,
    TINCT_ORDER_RELEASE,
    TINCT_ORDER_ACQ_REL,
    TINCT_ORDER_SEQ_CST
} tinct_order;

/* Programs. */

/* A value, named by the position in its function of the instruction that makes it. */
typedef uint32_t tinct_ref;

#define TINCT_NO_REF UINT32_MAX

typedef struct tinct_inst {
    tinct_op op;
    tinct_type type; /* of the result, or of a var's or local's contents; else TINCT_VOID */
    tinct_ref *args;
    uint32_t arg_count;
    tinct_ref end; /* where a region's `else` or `end` is; set by tinct_ir_link */
    union {
        uint64_t bits;
        struct {
            union {
                uint32_t index, count, tag;
                uint32_t threads; /* at most this many CPU threads; 0 for no limit */
            };
            union {
                uint32_t site;
                uint32_t block;  /* iterations to keep together; 0 for the backend's choice */
                tinct_op update; /* add, mul, min, max, and, or, xor; or `store` to exchange */
            };
        };
    };
    tinct_order order;
    const char *origin; /* NULL, or for reports a file and line; it is not in the text */
} tinct_inst;

typedef struct tinct_param {
    tinct_type type; /* TINCT_VOID for memory */
    uint64_t limit;  /* of a kernel's buffer: no access goes past this many bytes; 0 if unknown */
} tinct_param;

typedef TINCT_LIST(tinct_param) tinct_params;

/* What a function has in place of a body. It may read and write all the memory that it gets. */
typedef enum tinct_foreign {
    TINCT_FOREIGN_NONE,
    TINCT_FOREIGN_C,    /* the first argument is the address of a C function, which gets the rest */
    TINCT_FOREIGN_LLVM, /* two strings: a name, and LLVM text or bitcode that defines it */
    TINCT_FOREIGN_ASM   /* three for each architecture: its name, inline assembly, constraints */
} tinct_foreign;

typedef struct tinct_string {
    const char *chars; /* terminated, but it may also hold zeros */
    size_t size;
} tinct_string;

/* A task, which has no parameters and no result, or a function that `call` names by its index. */
typedef struct tinct_function {
    tinct_params params;
    tinct_type result;
    TINCT_LIST(tinct_inst) body;
    tinct_foreign foreign;
    TINCT_LIST(tinct_string) strings;
} tinct_function;

/* How far a backend may depart from rounding each op on its own. */
typedef enum tinct_math {
    TINCT_MATH_STRICT,
    TINCT_MATH_FUSED, /* a multiplication may fuse with an addition that uses it */
    TINCT_MATH_FAST   /* also reassociate, approximate, and ignore the sign of zero */
} tinct_math;

/* One kernel. Its tasks run in order, each seeing all that the earlier ones wrote. */
typedef struct tinct_ir {
    tinct_math math;
    tinct_params params;
    uint32_t frame_size;
    uint32_t result_size; /* the first bytes of the frame, which go to the host */
    TINCT_LIST(tinct_function) functions;
    TINCT_LIST(tinct_function) tasks;
} tinct_ir;

/* Appends `inst` with a copy of its operands. */
tinct_ref tinct_ir_append(tinct_arena *arena, tinct_function *function, tinct_inst inst);

/* Sets `end` in each instruction that opens a region. Raises if the regions do not nest. */
void tinct_ir_link(tinct_arena *arena, tinct_function *function);

/* In linked code, the `end` of the region that `opener` opens, past any `else`. */
static inline tinct_ref tinct_ir_region_end(const tinct_inst *body, tinct_ref opener)
{
    tinct_ref end = body[opener].end;
    return body[end].op == TINCT_OP_ELSE ? body[end].end : end;
}

/* A task's `parallel`, or TINCT_NO_REF if it is serial. */
tinct_ref tinct_ir_parallel(const tinct_function *task);

/* Whether it uses the feature `blocks`. */
bool tinct_ir_cooperates(const tinct_function *task);

/* What a `shared` counts against the limit: whole words of 8 bytes. */
static inline uint64_t tinct_ir_shared_size(const tinct_inst *shared)
{
    return ((uint64_t)shared->count * tinct_type_size(shared->type) + 7) / 8 * 8;
}

/* Links the kernel, and raises TINCT_ERROR_COMPILE at the first rule that it breaks. */
void tinct_ir_verify(tinct_arena *arena, tinct_ir *ir);

/* Parses and verifies. A message about the text starts with "line N: ", and the origin of each
 * `check` and `call` is "line N". */
tinct_ir *tinct_ir_read(tinct_arena *arena, const char *text, size_t size);

/* Equal kernels print the same text. It also copes with one that would not verify. */
void tinct_ir_print(tinct_text *text, const tinct_ir *ir);

/* The feature sets that a kernel needs, separated by spaces, such as "f16 atomic64". */
const char *tinct_ir_features(tinct_arena *arena, const tinct_ir *ir);

/* The first feature that the kernel needs and the list `offered` lacks, or NULL. */
const char *tinct_ir_missing_feature(tinct_arena *arena, const tinct_ir *ir, const char *offered);

/* The bits that a pure op with scalar operands gives. `operand` is the type of its last operand. */
uint64_t tinct_ir_evaluate(tinct_op op, tinct_type result, tinct_type operand,
                           const uint64_t *args);

#ifdef __cplusplus
}
#endif

#endif
