/*
 * Constants as text, for a compiler that never sees their module's source. Numbers, strings, types
 * and collections are written as Python expressions. A field or a function is a symbol: a name that
 * stands only for itself.
 */
#ifndef TINCT_SPELLING_H
#define TINCT_SPELLING_H

#include "compiler/compiler.h"

/* Writing. These raise in the speller's arena, which holds what they return. */

typedef struct speller {
    tinct_arena *arena;
    const compiler *compiler;
    TINCT_LIST(field_info) fields;    /* those that have a name for the reader */
    TINCT_LIST(const char *) symbols; /* the others that have been needed so far */
} speller;

/* NULL if it cannot be written. */
const char *spell_constant(speller *self, uint32_t constant);

typedef TINCT_LIST(constant_override) named_constants;

/* The short constants of the module's top level. */
named_constants spell_top_level(speller *self);

/* Reading, into a compiler that has loaded a module which imports tinct as ti. */

/* Makes `name`, which may be a path such as "a[1].pos", mean the symbol `symbol`. */
tinct_status compiler_declare_symbol(compiler *self, const char *name, const char *symbol,
                                     uint32_t *constant, tinct_error *error);
tinct_status compiler_declare_constant(compiler *self, constant_override constant,
                                       tinct_error *error);

/* Completes the next tree, which is like `model` and has no nodes. */
tinct_status compiler_declare_tree(compiler *self, const tree_info *model, const tree_info **tree,
                                   tinct_error *error);

typedef struct split_argument {
    const char *keyword; /* NULL for a positional one, all of which come first */
    uint32_t constant;
} split_argument;

typedef struct split_call {
    const char *callee;
    TINCT_LIST(split_argument) arguments;
} split_call;

/* Reads a call such as "solver.step(2.5, by=x)" without looking for its kernel. */
tinct_status compiler_split_call(compiler *self, const char *text, split_call *call,
                                 tinct_error *error);

#endif
