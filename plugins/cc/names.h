/* Users' names, strings and types, made safe for C. Everything here raises. */
#ifndef TINCT_CC_NAMES_H
#define TINCT_CC_NAMES_H

#include "tinct/arena.h"
#include "tinct/source.h"

/* The identifiers that are taken in one scope. All zeros is an empty one. */
typedef TINCT_LIST(const char *) name_scope;

/* An identifier like `wanted` that means nothing else in C, in C++ or in the scope, which it joins.
 */
const char *claim_name(tinct_arena *arena, name_scope *scope, const char *wanted);

/* What starts each name that the module `name` declares. */
const char *prefix_for(tinct_arena *arena, const char *name);

const char *c_string(tinct_arena *arena, const char *text);

/* A header that is being written. */
typedef struct interface {
    tinct_arena *arena;
    const char *prefix;
    name_scope names;
    tinct_text typedefs;
    TINCT_LIST(const char *) bodies, type_names; /* of those typedefs */
} interface;

/* Claims PREFIX_NAME. */
const char *claim_global(interface *api, const char *name);

/* The type's name in C, which is declared if it is new. */
const char *declare_type(interface *api, const tinct_source_type *type);

#endif
