/*
 * The compiler as the core sees it: source in, IR and plain descriptions out. It knows no backend.
 *
 * One thread uses a compiler at a time. What it hands out lives as long as it does, unless a
 * function says otherwise. A message about source reads "FILE:LINE:COLUMN: cause", then the line
 * with a caret, then the chain of inlined calls. After any error the compiler is still usable.
 */
#ifndef TINCT_COMPILER_H
#define TINCT_COMPILER_H

#include "tinct/ir.h"

typedef struct compiler compiler;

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

/* The compiler. */

/* What a module's `ti.init` may change. */
typedef struct language_options {
    tinct_type default_fp, default_ip;
    bool check_bounds, fast_math, fma;
    bool allows_code;     /* LLVM and assembly; only the host sets this */
    uint64_t random_seed; /* for the core to launch with */
} language_options;

#define DEFAULT_LANGUAGE_OPTIONS                                                                   \
    ((language_options){                                                                           \
        .default_fp = TINCT_F32, .default_ip = TINCT_I32, .check_bounds = true, .fma = true})

/* What the compiler asks of the core. None of these may raise. */
typedef struct compiler_services {
    void *user;

    /* A tree is complete and needs `size` zero bytes, which the core may put off until they are
     * used. That happens while a module runs, and for a Python host also in compiler_specialise. */
    tinct_status (*create_tree)(void *user, const tree_info *tree, tinct_error *error);
    void (*destroy_tree)(void *user, const tree_info *tree); /* not called by compiler_destroy */

    /* The rest serve a module's top level, and may be NULL. */
    tinct_status (*read)(void *user, const tree_info *tree, uint64_t offset, void *to,
                         uint64_t size, tinct_error *error);
    tinct_status (*write)(void *user, const tree_info *tree, uint64_t offset, const void *from,
                          uint64_t size, tinct_error *error);

    /* Runs a kernel and waits; it may call compiler_specialise. `values` has, for each argument
     * that is not a constant, its bytes. There are no other arrays. The kernel may be an unlisted
     * one of the prelude. `result` is NULL if it has none. */
    tinct_status (*launch)(void *user, const kernel_variant *variant, const void *const *values,
                           void *result, tinct_error *error);
    void (*print)(void *user, const char *text, size_t size);

    /* A sibling module's source, in memory that the compiler frees with free(); NULL if absent. */
    tinct_status (*read_source)(void *user, const char *path, char **text, size_t *size,
                                tinct_error *error);
} compiler_services;

/* Copies both. NULL means no memory. */
compiler *compiler_create(const compiler_services *services, const language_options *options);
void compiler_destroy(compiler *self);

/* Replaces whatever the top level assigns to `name`. A name that it never assigns is an error. */
typedef struct constant_override {
    const char *name;
    const char *expression; /* such as "512" or "ti.f64"; an unknown bare word is a string */
} constant_override;

typedef struct module_info {
    language_options options; /* after its ti.init */
    uint32_t kernel_count, field_count;
    const kernel_info *const *kernels; /* in the order of their names' first assignments */
    const field_info *const *fields;   /* those that are placed and have a name */
} module_info;

/* Runs a module's top level, once for a compiler. Messages name `path`, and imports are sought
 * beside it. It copies what it keeps. */
tinct_status compiler_load(compiler *self, const char *path, const char *text, size_t size,
                           const constant_override *overrides, uint32_t override_count,
                           const module_info **module, tinct_error *error);

/* The options in force, which a launch from the top level needs before the module has loaded. */
const language_options *compiler_options(const compiler *self);

/* Numbers the value of a Python expression in the module's scope, such as "x", "3" or "(1, 2.5)".
 * Equal values get the same number, which is never 0. */
tinct_status compiler_constant(compiler *self, const char *expression, uint32_t *constant,
                               tinct_error *error);

/* Converts a constant as an argument of that type would be, into `type->size` bytes. */
tinct_status compiler_convert(compiler *self, uint32_t constant, const data_type *type, void *bytes,
                              tinct_error *error);

/* Reads a call such as "step" or "scale(2.5, by=x)" into a kernel and, in `arena`, a constant for
 * each of its parameters, defaults included. */
tinct_status compiler_parse_call(compiler *self, const char *call, tinct_arena *arena,
                                 const kernel_info **kernel, const uint32_t **constants,
                                 tinct_error *error);

/* The kernels that reach a field which has an indirect plane. An index is a vector of i64 with one
 * number more than the field has axes, which is ignored. An array has the field's shape. */
typedef enum accessor_kind {
    ACCESSOR_GET,   /* (index) -> element */
    ACCESSOR_SET,   /* (index, element) */
    ACCESSOR_READ,  /* (array) */
    ACCESSOR_WRITE, /* (array) */
    ACCESSOR_FILL,  /* (element), in the active cells */
    ACCESSOR_COUNT
} accessor_kind;

tinct_status compiler_accessor(compiler *self, const field_info *stored, accessor_kind kind,
                               const kernel_info **kernel, tinct_error *error);

/* Destroys the tree that holds this number, as FieldsBuilder's `destroy` does. */
void compiler_destroy_tree(compiler *self, uint32_t tree);

/* Compiles to verified IR. That and all working memory are in `scratch`, which the caller may free
 * once it has printed the IR; the plan is in `keep`. Neither needs to be under tinct_protect. */
tinct_status compiler_specialise(compiler *self, const kernel_variant *variant,
                                 tinct_arena *scratch, tinct_ir **ir, tinct_arena *keep,
                                 kernel_plan *plan, tinct_error *error);

/* The Python exception that the last error corresponds to. */
typedef enum error_kind {
    ERROR_OTHER,
    ERROR_SYNTAX,
    ERROR_NAME,
    ERROR_TYPE,
    ERROR_INDEX,
    ERROR_KEY,
    ERROR_VALUE,
    ERROR_DIVISION,
    ERROR_ATTRIBUTE,
    ERROR_ASSERTION,
    ERROR_RUNTIME,
    ERROR_UNSUPPORTED,
    ERROR_LIMIT,
    ERROR_HOST /* a callback of the host failed */
} error_kind;

typedef struct compiler_diagnostic {
    error_kind kind;
    const char *file; /* NULL if the error has no place in source */
    uint32_t line, column;
} compiler_diagnostic;

const compiler_diagnostic *compiler_last_error(const compiler *self);

#endif
