/* Plain descriptions of types, fields and kernels, which the compiler makes and the core reads. */
#ifndef TINCT_COMPILER_INFO_H
#define TINCT_COMPILER_INFO_H

#include "tinct/ir.h"

/* Data types. */

#define DATA_MAX_LEAVES 65536
#define DATA_MAX_DEPTH 32

typedef enum data_kind { DATA_SCALAR, DATA_TENSOR, DATA_STRUCT, DATA_TUPLE } data_kind;

/* One scalar of a value, and its byte offset when the value is laid out as C would. */
typedef struct data_leaf {
    tinct_type type;
    uint32_t offset;
    const struct quant_type *quant; /* how a field stores it in fewer bits; or NULL */
} data_leaf;

typedef struct data_member {
    const char *name; /* NULL in a tuple */
    const struct data_type *type;
    uint32_t first_leaf, offset;
} data_member;

typedef struct data_type {
    data_kind kind;
    tinct_type scalar;       /* of a scalar or a tensor */
    uint32_t rank, shape[2]; /* 1 for a vector, 2 for a row-major matrix; unused extents are 1 */
    uint32_t member_count;
    const data_member *members;
    uint32_t leaf_count;
    const data_leaf *leaves;
    uint32_t size, alignment;
    uint32_t depth;              /* of structs and tuples within each other */
    const struct scope *methods; /* the evaluator's own */
} data_type;

/* The constructors raise. A scalar type is a constant. */
const data_type *data_scalar(tinct_type scalar);
const data_type *data_tensor(tinct_arena *arena, tinct_type scalar, uint32_t rank, uint32_t rows,
                             uint32_t columns);

/* Reads only the name and the type of each member. `kind` is DATA_STRUCT or DATA_TUPLE. */
data_type *data_record(tinct_arena *arena, data_kind kind, const data_member *members,
                       uint32_t count);

bool data_equal(const data_type *a, const data_type *b);

/* Such as "f32", "vector(3, f32)" or "struct(a=i32, b=f64)". Raises. */
const char *data_name(tinct_arena *arena, const data_type *type);

/* Fields. */

/* A node, for reports. It takes `size` bytes, times the u32 at `counter` in its tree if that is not
 * 0. */
typedef struct node_info {
    const char *name;
    uint32_t depth;
    bool has_blocks; /* which are what the counter counts */
    uint64_t size, counter;
} node_info;

/* A tree of layout nodes, which is one buffer. Trees are numbered from 0 as they are completed. */
typedef struct tree_info {
    uint32_t number;
    uint64_t size;
    bool destroyed;
    uint32_t node_count;
    const node_info *nodes; /* depth first */

    /* A tree with sparse nodes grows as kernels need blocks, which they take from what is usable of
     * its buffer. They count the bytes that they have taken in a u64 at the offset `cursor`. */
    uint64_t capacity; /* 0 if it never grows */
    uint64_t cursor;
    uint64_t full; /* about what its blocks take when every cell is active */
} tree_info;

/* A level of a layout: it adds (index[axis] - origin[axis]) / divisor % extent * stride bytes. */
typedef struct layout_digit {
    uint32_t axis;
    int64_t divisor, extent, stride;
} layout_digit;

/* Where one leaf of a field's elements is stored. With one digit for each axis it is strided. */
typedef struct plane_info {
    const tree_info *tree;
    uint64_t offset; /* of the first element, in bytes */
    uint32_t digit_count;
    const layout_digit *digits; /* outermost first */

    bool indirect; /* sparse or quantised: it has no digits, and only kernels can reach it */
    struct placement *placement; /* the evaluator's own */
} plane_info;

/* The derivatives that a field or an array of floats may have: `x.grad` and `x.dual`. */
typedef enum shadow_kind { SHADOW_GRAD, SHADOW_DUAL, SHADOW_COUNT } shadow_kind;

static inline const char *shadow_name(shadow_kind which)
{
    return which == SHADOW_GRAD ? "grad" : "dual";
}

typedef struct field_info {
    const char *name; /* of the top-level variable; "a[1]" in a list, "m.a" in a sibling module */
    const data_type *type;
    uint32_t ndim;
    int64_t shape[TINCT_IR_MAX_AXES], origin[TINCT_IR_MAX_AXES]; /* origin: the lowest index */
    const plane_info *planes;                                    /* one for each leaf of `type` */
} field_info;

/* The byte offset in its tree of one leaf of the element at `index`, which must be in range. */
uint64_t field_offset(const field_info *stored, uint32_t leaf, const int64_t *index);

/* Kernels. */

typedef enum argument_kind { ARGUMENT_VALUE, ARGUMENT_ARRAY, ARGUMENT_TEMPLATE } argument_kind;

typedef struct parameter_info {
    const char *name;
    argument_kind kind;
    const data_type *type; /* of a value, or of an array's elements; NULL if any will do */
    int32_t ndim;          /* of an array, without the axes of its elements; -1 if any will do */
    uint32_t fallback;     /* the default as a constant, or 0 */
    bool needs_grad;       /* an array whose annotation says so */
} parameter_info;

/* What a kernel computes from its source. A tape uses the last two in place of the first two. */
typedef enum kernel_mode {
    MODE_PRIMAL,
    MODE_REVERSE, /* `kernel.grad` */
    MODE_FORWARD, /* `kernel.dual`: the kernel, and its tangents */
    MODE_RECORD,  /* the kernel, and checksums of what its gradient will need */
    MODE_REWIND,  /* checks those, and then runs the gradient */
    MODE_COUNT
} kernel_mode;

typedef struct kernel_info {
    const char *name, *file;
    uint32_t line;
    uint32_t parameter_count;
    const parameter_info *parameters;
    const data_type *result;         /* NULL for none */
    const struct function *function; /* the evaluator's own */
    kernel_mode mode;
    const struct kernel_info *primal; /* NULL in that mode */
} kernel_info;

/* What follows the primal's name in a derivative's, such as ".grad". */
const char *mode_suffix(kernel_mode mode);
kernel_info *derive_kernel(tinct_arena *arena, const kernel_info *primal,
                           kernel_mode mode); /* raises */

/* What a specialisation fixes about one argument. All zeros for a value passed at launch. */
typedef struct argument_form {
    /* A template's value: see compiler_constant. Any other argument may be fixed this way too, and
     * is then not passed at launch. */
    uint32_t constant;

    /* An array. The caller has matched these against the parameter. */
    const data_type *element;
    uint32_t ndim;
    bool strided;         /* else row-major with no gaps */
    bool differentiated;  /* the kernel is a derivative, and the array has the shadow for that */
    uint32_t last_extent; /* compiled in; 0 to pass it at launch */
} argument_form;

typedef struct kernel_variant {
    const kernel_info *kernel;
    const argument_form *arguments; /* one for each parameter */
    bool may_alias;                 /* arrays may overlap each other, themselves or a tree */
    bool wide;                      /* an array spans more than NARROW_ARRAY_BYTES */
} kernel_variant;

#define NARROW_ARRAY_BYTES (UINT64_C(1) << 31)

/* How to fill one parameter of the IR. An array's axes are followed by those of a tensor element.
 */
typedef enum slot_kind {
    SLOT_TREE,   /* the buffer of tree number `source` */
    SLOT_SCALAR, /* the `type` at byte `at` of the value that is argument `source` */
    SLOT_ARRAY,  /* the buffer of argument `source`, from the lowest address that it covers; or, if
                  * `at` is 1 + a shadow_kind, that of its shadow, which has the same strides */
    SLOT_EXTENT, /* of its axis `at`; one that `type` cannot hold is an error naming default_ip */
    SLOT_STRIDE, /* of its axis `at`, in bytes, as an i64; only if strided */
    SLOT_START,  /* bytes from that lowest address to its first element; only if strided */
    SLOT_FUNCTION, /* the address of the C function that site number `source` names, as a u64 */
    SLOT_SUMS      /* the `at` u32 in which a tape keeps the checksums of this launch */
} slot_kind;

typedef struct kernel_slot {
    slot_kind kind;
    tinct_type type; /* TINCT_VOID for a buffer */
    uint32_t source, at;
    bool written; /* the kernel may write this buffer */
} kernel_slot;

/* SITE_WRITE is no instruction's: it says where the primal of a rewinding kernel writes the field
 * `format`. */
typedef enum site_kind {
    SITE_PRINT,
    SITE_ASSERT,
    SITE_INDEX,
    SITE_DIVISION,
    SITE_FUNCTION,
    SITE_MEMORY,
    SITE_WRITE
} site_kind;

/* Follows the name of a field in the fault of a failed checksum. */
#define OVERWRITTEN " was overwritten after"

/* The format of a SITE_FUNCTION is a declaration, such as "frexpf(f32, i32*) -> f32". This and a
 * library's name follow, unless the function is the host's. */
#define FUNCTION_IN " in "

typedef struct kernel_site {
    site_kind kind;
    const char *file;
    uint32_t line;
    const char *format; /* "{TYPE}" or "{TYPE:SPEC}" stands for the next operand; "{{" for "{" */
    const char *trace;  /* lines that name the inlined calls which led here; may be empty */
} kernel_site;

/* Plain data that goes with a kernel's IR. Results are laid out as the kernel's `result` says. */
typedef struct kernel_plan {
    uint32_t slot_count, site_count;
    const kernel_slot *slots; /* one for each parameter of the IR */
    const kernel_site *sites;
} kernel_plan;

/* Appends what a print writes, with its newline; or "FILE:LINE: cause" and the trace. Raises. */
void site_describe(tinct_text *text, const kernel_site *site, const uint64_t *values,
                   uint32_t count);

/* Appends the value at `bytes` as Python would show it, with floats in full precision. Raises. */
void data_describe(tinct_text *text, const data_type *type, const void *bytes);

#endif
