/*
 * The extension by which a backend writes a whole module as source code that needs no Tinct: a C
 * header, and the file that implements it. Every name and string in the description is a user's
 * text.
 */
#ifndef TINCT_SOURCE_H
#define TINCT_SOURCE_H

#include <stdbool.h>

#include "plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TINCT_SOURCE_EXTENSION "tinct.source"
#define TINCT_SOURCE_EXTENSION_VERSION 1

/* Laid out as C would: a scalar, a vector, a row-major matrix, or else a struct. */
typedef struct tinct_source_type {
    const char *member; /* its name in the struct that holds it, or NULL */
    tinct_type scalar;  /* TINCT_VOID for a struct */
    uint32_t rank, shape[2];
    uint32_t member_count;
    const struct tinct_source_type *members;
} tinct_source_type;

/* A buffer that holds fields. */
typedef struct tinct_source_tree {
    uint64_t size;
    const unsigned char *contents; /* at the start; NULL for zeros */
} tinct_source_tree;

/* A level of a layout adds (index[axis] - origin[axis]) / divisor % extent * stride bytes. */
typedef struct tinct_source_level {
    uint32_t axis;
    int64_t divisor, extent, stride;
} tinct_source_level;

/* Where a field keeps the scalar that is at byte `at` of its elements. */
typedef struct tinct_source_plane {
    tinct_type type;
    uint32_t at, tree;
    uint64_t offset;
    uint32_t level_count;
    const tinct_source_level *levels;
} tinct_source_plane;

typedef struct tinct_source_field {
    const char *name;
    tinct_source_type element;
    uint32_t axes, plane_count;
    const int64_t *shape, *origin;
    const tinct_source_plane *planes;
} tinct_source_field;

/* A value; or a row-major array of such, with no gaps, that may overlap the others. */
typedef struct tinct_source_parameter {
    const char *name;
    tinct_source_type type;
    bool is_array;
    uint32_t axes;
} tinct_source_parameter;

typedef enum tinct_source_slot_kind {
    TINCT_SOURCE_TREE,   /* tree number `source` */
    TINCT_SOURCE_SCALAR, /* the `type` at byte `at` of parameter `source` */
    TINCT_SOURCE_ARRAY,  /* the memory of parameter `source` */
    TINCT_SOURCE_EXTENT  /* of its axis `at`, where the element's axes follow the array's */
} tinct_source_slot_kind;

/* How to fill one parameter of the IR. */
typedef struct tinct_source_slot {
    tinct_source_slot_kind kind;
    tinct_type type;
    uint32_t source, at;
    bool written;
} tinct_source_slot;

typedef struct tinct_source_kernel {
    const char *name;
    const char *ir; /* with a terminator; NULL if the kernel had to be left out */
    bool draws;     /* each launch advances the counter */
    uint32_t parameter_count, slot_count, site_count;
    const tinct_source_parameter *parameters;
    const tinct_source_slot *slots;
    const tinct_source_type *result; /* NULL for none */
    /* The whole text of each print or fault. "{TYPE}" and "{TYPE:SPEC}" stand for the next operand,
     * and "{{" for "{". */
    const char *const *sites;
} tinct_source_kernel;

typedef struct tinct_source_module {
    tinct_header header;
    const char *name; /* the header will be saved as NAME.h */
    uint64_t seed, counter;
    uint32_t tree_count, field_count, kernel_count;
    const tinct_source_tree *trees;
    const tinct_source_field *fields;
    const tinct_source_kernel *kernels;
} tinct_source_module;

typedef struct tinct_source_extension {
    tinct_header header;
    /* Concurrent. */
    tinct_status (*write)(tinct_device *device, const tinct_source_module *module,
                          const tinct_sink *header, const tinct_sink *source, tinct_error *error);
} tinct_source_extension;

#ifdef __cplusplus
}
#endif

#endif
