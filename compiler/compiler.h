/*
 * The compiler as the core sees it: source in, IR and the descriptions of info.h out.
 * It knows no backend.
 *
 * One thread uses a compiler at a time. What it hands out lives as long as it does, unless a
 * function says otherwise. A message about source reads "FILE:LINE:COLUMN: cause", then the line
 * with a caret, then the chain of inlined calls. After any error the compiler is still usable.
 */
#ifndef TINCT_COMPILER_H
#define TINCT_COMPILER_H

#include "compiler/info.h"

typedef struct compiler compiler;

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
