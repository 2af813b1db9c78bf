/*
 * The evaluator's values. Most are known at compile time, as in Python. A scalar is known at run
 * time, and operating on it emits IR. A place can be assigned to, and reading it gives a scalar.
 * Tensors and structs hold any of the three, so the same code handles constants, variables and the
 * elements of fields.
 */
#ifndef TINCT_VALUE_H
#define TINCT_VALUE_H

#include <string.h>

#include "compiler/layout/layout.h"
#include "compiler/syntax/syntax.h"

typedef struct evaluator evaluator;

/* Python's integers, up to INTEGER_BITS and a sign. */
__extension__ typedef __int128 big;
#define INTEGER_BITS 95

/* Beside each kind is the member of `value` that it uses. */
typedef enum value_kind {
    VALUE_ABSENT, /* no value: an argument that was left out, a name that was not found */
    VALUE_NONE,
    VALUE_ELLIPSIS,

    /* Numbers. A literal's `type` is void unless a cast at the top level gave it one. */
    VALUE_BOOL,     /* low */
    VALUE_INTEGER,  /* low, high */
    VALUE_FLOAT,    /* real */
    VALUE_SCALAR,   /* ref */
    VALUE_VARIABLE, /* ref */
    VALUE_CELL,     /* element, leaf: a place in memory */
    VALUE_CHOICE,   /* group: a run-time index, then the places that it chooses among */

    VALUE_TENSOR,  /* group, row by row */
    VALUE_STRUCT,  /* group */
    VALUE_TUPLE,   /* group */
    VALUE_LIST,    /* group */
    VALUE_SLICE,   /* group: start, stop, step */
    VALUE_RANGE,   /* group: start, stop, step */
    VALUE_BOX,     /* group: a start and a stop for each axis; from ti.ndrange */
    VALUE_GROUPED, /* group: a box, field, array or node */
    VALUE_AXES,    /* group: integers; such as ti.ij */
    VALUE_METHOD,  /* group: a callable and its first argument */
    VALUE_SUPER,   /* group: the class to search, which may be NULL, and an object */
    VALUE_MESSAGE, /* group: a site's format, then its operands; a string with run-time parts */

    VALUE_STRING,     /* text, size */
    VALUE_NAMESPACE,  /* text: a prefix of the names of built-ins, such as "ti.math." */
    VALUE_SYMBOL,     /* text: a constant that is only compared, such as ti.cpu */
    VALUE_MISSING,    /* text: a module that was imported but not found */
    VALUE_DICT,       /* table */
    VALUE_TYPE,       /* data */
    VALUE_ANNOTATION, /* annotation */
    VALUE_FIELD,      /* field */
    VALUE_ARRAY,      /* array */
    VALUE_NODE,       /* node; NULL for ti.root, which is whichever tree is open */
    VALUE_FUNCTION,   /* function */
    VALUE_BUILTIN,    /* builtin */
    VALUE_MODULE,     /* scope */
    VALUE_CLASS,      /* scope, whose parent is the base class */
    VALUE_OBJECT,     /* scope, whose parent is the class */
    VALUE_HOST        /* pointer: an object of the host's */
} value_kind;

typedef struct value {
    value_kind kind : 8;
    tinct_type type : 8; /* of a number */
    union {
        tinct_ref ref;
        uint32_t size, leaf;
        int32_t high;
    };
    union {
        uint64_t low;
        double real;
        const char *text;
        void *pointer;
        struct group *group;
        struct table *table;
        struct scope *scope;
        struct function *function;
        const struct builtin *builtin;
        const struct element *element;
        const struct annotation *annotation;
        const struct array *array;
        const data_type *data;
        field *field;
        layout_node *node;
    };
} value;

#define ABSENT ((value){.kind = VALUE_ABSENT})
#define NONE ((value){.kind = VALUE_NONE})

/* A container may be changed only by the work that made it, which `owner` identifies: a module's
 * would otherwise point into a specialisation that has been freed. */
typedef struct group {
    value *items;
    uint32_t count, capacity;
    const tinct_arena *owner;
    const struct group *source; /* the cells that a top level read it from, or NULL */
    union {
        struct {
            uint32_t rank, rows, columns; /* a vector has one column */
            tinct_ref storage;            /* see declare_tensor; 0 for none */
        };
        const data_type *record; /* a struct's names and methods */
    };
} group;

typedef struct entry {
    value key, item;
} entry;

/* A dictionary in order of insertion. All zeros is an empty one. */
typedef struct table {
    TINCT_LIST(entry) entries;
    uint32_t *buckets; /* positions plus one; twice the entries' capacity, or NULL while few */
    const tinct_arena *owner;
    bool has_run_time_keys; /* so that nothing can be looked up */
} table;

typedef enum scope_kind { SCOPE_MODULE, SCOPE_FUNCTION, SCOPE_BLOCK, SCOPE_CLASS } scope_kind;

typedef struct scope {
    scope_kind kind;
    struct scope *parent;
    table names;
    table outer;         /* names declared global or nonlocal, each with the scope that holds it */
    table annotations;   /* in a class: each name with its unevaluated `node` */
    const char *name;    /* of a module or class */
    const char *package; /* of an imported module: where its relative imports start */
    bool is_prelude;
    void *host; /* what the host's `look_up` searches after `names`, or NULL */
} scope;

typedef enum function_kind {
    FUNCTION_PLAIN,
    FUNCTION_FUNC,
    FUNCTION_PYFUNC,
    FUNCTION_REAL,
    FUNCTION_KERNEL
} function_kind;

typedef enum binding_kind { BIND_OBJECT, BIND_NOTHING, BIND_CLASS, BIND_PROPERTY } binding_kind;

/* From ti.ad.grad_replaced and ti.ad.no_grad. */
typedef struct replacement {
    value gradient; /* absent until ti.ad.grad_for gives it */
    bool is_constant;
} replacement;

typedef struct function {
    const node *definition;
    scope *closure;
    scope *owner; /* the class whose body defined it, or NULL */
    function_kind kind;
    binding_kind binding;
    bool is_prelude;
    value *defaults;                 /* one for each parameter */
    value *annotations;              /* likewise, then the result's; NULL in a plain function */
    kernel_info *kernel;             /* made when first needed */
    const struct external *external; /* what stands for a real function's body; or NULL */
    struct function *derivatives[SHADOW_COUNT]; /* likewise */
    replacement *replacement;                   /* NULL unless it is marked so */
} function;

static inline bool needs_annotations(const function *of)
{
    return of->kind == FUNCTION_KERNEL || of->kind == FUNCTION_REAL;
}

/* ti.template() or ti.types.ndarray(...). ti.ref(...) is a template with an element type. */
typedef struct annotation {
    argument_kind kind;
    const data_type *element;
    int32_t ndim;
    bool clamps;
    bool needs_grad, is_constant; /* needs_grad=True, and =False */
    value adapter; /* of a template: a function that checks the argument and gives what to bind */
} annotation;

/* An ndarray that is passed at launch. */
typedef struct array {
    const char *name;
    uint32_t argument;
    argument_form form;
    bool clamps;
    uint32_t part; /* 0, or 1 + the shadow_kind of the argument that it is */
} array;

static inline bool is_literal(value v)
{
    return v.kind >= VALUE_BOOL && v.kind <= VALUE_FLOAT;
}

static inline bool is_integer(value v)
{
    return v.kind == VALUE_BOOL || v.kind == VALUE_INTEGER;
}

static inline bool is_place(value v)
{
    return v.kind >= VALUE_VARIABLE && v.kind <= VALUE_CHOICE;
}

static inline bool is_number(value v)
{
    return v.kind >= VALUE_BOOL && v.kind <= VALUE_CHOICE;
}

static inline bool is_compound(value v)
{
    return v.kind == VALUE_TENSOR || v.kind == VALUE_STRUCT;
}

static inline bool is_sequence(value v)
{
    return v.kind == VALUE_TUPLE || v.kind == VALUE_LIST;
}

static inline bool is_given(value v)
{
    return v.kind > VALUE_NONE;
}

static inline value make_bool(bool truth)
{
    return (value){.kind = VALUE_BOOL, .low = truth};
}

static inline value make_integer(big integer)
{
    return (value){
        .kind = VALUE_INTEGER, .high = (int32_t)(integer >> 64), .low = (uint64_t)integer};
}

static inline big integer_of(value v)
{
    return (big)v.high * ((big)1 << 64) + v.low;
}

static inline value make_float(double real)
{
    return (value){.kind = VALUE_FLOAT, .real = real};
}

static inline double real_of(value literal)
{
    return literal.kind == VALUE_FLOAT ? literal.real : (double)integer_of(literal);
}

static inline value make_text(value_kind kind, const char *text)
{
    return (value){.kind = kind, .text = text, .size = (uint32_t)strlen(text)};
}

static inline value make_string(const char *text)
{
    return make_text(VALUE_STRING, text);
}

static inline value make_type(const data_type *type)
{
    return (value){.kind = VALUE_TYPE, .data = type};
}

static inline bool same_text(const char *a, const char *b)
{
    return *a == *b && strcmp(a, b) == 0;
}

/* `items` may be NULL, for absent ones. */
value make_group(evaluator *ev, value_kind kind, const value *items, size_t count);

#define GROUP(ev, kind, ...)                                                                       \
    make_group(ev, kind, (value[]){__VA_ARGS__}, sizeof((value[]){__VA_ARGS__}) / sizeof(value))

/* A copy of a group that shares its items' contents. */
value copy_group(evaluator *ev, value original);
void append_item(evaluator *ev, value list, value item);
value make_dict(evaluator *ev);
scope *make_scope(evaluator *ev, scope_kind kind, scope *parent);
void check_owner(evaluator *ev, const tinct_arena *owner);

/* Python's ==, or with `exact` also equal types throughout. Run-time values equal only themselves.
 */
bool values_equal(evaluator *ev, value a, value b, bool exact);

/* The pointer lasts until the next insertion. */
value *table_find(evaluator *ev, const table *in, value key);
value table_get(evaluator *ev, const table *in, const char *name);
void table_set(evaluator *ev, table *in, value key, value item);
void table_remove(evaluator *ev, table *from, value key);

/* For messages: "a list", "vector(3, f32)". */
const char *describe_value(evaluator *ev, value v);

/* The literal that a scalar is known to be; any other value is returned as it is. */
value as_literal(evaluator *ev, value v);

/* These need a value of that kind at compile time. `what` names it in the error. */
bool need_truth(evaluator *ev, value v);
int64_t need_integer(evaluator *ev, value v, const char *what);
double need_real(evaluator *ev, value v, const char *what);
const char *need_string(evaluator *ev, value v, const char *what);

#endif
