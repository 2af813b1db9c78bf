/* Data types, laid out as C would. */
#include "compiler/compiler.h"

#include <string.h>

#define SCALAR(name, bytes)                                                                        \
    [name] = {.scalar = (name),                                                                    \
              .shape = {1, 1},                                                                     \
              .leaf_count = 1,                                                                     \
              .leaves = &(const data_leaf){.type = (name)},                                        \
              .size = (bytes),                                                                     \
              .alignment = (bytes)}

static const data_type scalars[] = {
    SCALAR(TINCT_U1, 1),  SCALAR(TINCT_I8, 1),  SCALAR(TINCT_I16, 2), SCALAR(TINCT_I32, 4),
    SCALAR(TINCT_I64, 8), SCALAR(TINCT_U8, 1),  SCALAR(TINCT_U16, 2), SCALAR(TINCT_U32, 4),
    SCALAR(TINCT_U64, 8), SCALAR(TINCT_F16, 2), SCALAR(TINCT_F32, 4), SCALAR(TINCT_F64, 8)};

const data_type *data_scalar(tinct_type scalar)
{
    return &scalars[scalar];
}

static data_leaf *new_leaves(tinct_arena *arena, uint64_t count)
{
    if (count > DATA_MAX_LEAVES)
        tinct_raise(arena, TINCT_ERROR_LIMIT, "a type holds more than the limit of %d scalars",
                    DATA_MAX_LEAVES);
    return TINCT_NEW(arena, data_leaf, count);
}

const data_type *data_tensor(tinct_arena *arena, tinct_type scalar, uint32_t rank, uint32_t rows,
                             uint32_t columns)
{
    uint32_t size = tinct_type_size(scalar);
    data_leaf *leaves = new_leaves(arena, (uint64_t)rows * columns);
    for (uint32_t k = 0; k < rows * columns; k++)
        leaves[k] = (data_leaf){scalar, k * size, NULL};
    data_type type = {.kind = DATA_TENSOR,
                      .scalar = scalar,
                      .rank = rank,
                      .shape = {rows, columns},
                      .leaf_count = rows * columns,
                      .leaves = leaves,
                      .size = rows * columns * size,
                      .alignment = size ? size : 1};
    return tinct_clone(arena, &type, 1, sizeof type);
}

static uint32_t align(uint32_t size, uint32_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

data_type *data_record(tinct_arena *arena, data_kind kind, const data_member *members,
                       uint32_t count)
{
    uint64_t leaf_count = 0;
    for (uint32_t k = 0; k < count; k++)
        leaf_count += members[k].type->leaf_count;
    data_leaf *leaves = new_leaves(arena, leaf_count);
    data_member *placed = tinct_clone(arena, members, count, sizeof *members);
    data_type *type = TINCT_NEW(arena, data_type, 1);
    *type = (data_type){
        .kind = kind, .member_count = count, .members = placed, .leaves = leaves, .alignment = 1};
    for (uint32_t k = 0; k < count; k++) {
        const data_type *member = members[k].type;
        placed[k].first_leaf = type->leaf_count;
        placed[k].offset = align(type->size, member->alignment);
        for (uint32_t leaf = 0; leaf < member->leaf_count; leaf++) {
            leaves[type->leaf_count] = member->leaves[leaf];
            leaves[type->leaf_count++].offset += placed[k].offset;
        }
        type->size = placed[k].offset + member->size;
        if (member->alignment > type->alignment)
            type->alignment = member->alignment;
        if (member->depth >= type->depth)
            type->depth = member->depth + 1;
    }
    if (type->depth > DATA_MAX_DEPTH)
        tinct_raise(arena, TINCT_ERROR_LIMIT, "structs nest deeper than the limit of %d",
                    DATA_MAX_DEPTH);
    type->size = align(type->size, type->alignment);
    return type;
}

bool data_equal(const data_type *a, const data_type *b)
{
    if (a == b)
        return true;
    if (a->kind != b->kind || a->scalar != b->scalar || a->rank != b->rank ||
        a->shape[0] != b->shape[0] || a->shape[1] != b->shape[1] ||
        a->member_count != b->member_count)
        return false;
    for (uint32_t k = 0; k < a->member_count; k++)
        if (!data_equal(a->members[k].type, b->members[k].type) ||
            (a->kind == DATA_STRUCT && strcmp(a->members[k].name, b->members[k].name) != 0))
            return false;
    return true;
}

const char *data_name(tinct_arena *arena, const data_type *type)
{
    const char *scalar = tinct_type_name(type->scalar);
    if (type->kind == DATA_SCALAR)
        return scalar;
    if (type->rank == 1)
        return tinct_format(arena, "vector(%u, %s)", type->shape[0], scalar);
    if (type->rank == 2)
        return tinct_format(arena, "matrix(%u, %u, %s)", type->shape[0], type->shape[1], scalar);
    tinct_text text = {.arena = arena};
    tinct_appendf(&text, "%s(", type->kind == DATA_STRUCT ? "struct" : "tuple");
    for (uint32_t k = 0; k < type->member_count; k++) {
        const char *name = type->members[k].name;
        tinct_appendf(&text, "%s%s%s%s", k ? ", " : "", name ? name : "", name ? "=" : "",
                      data_name(arena, type->members[k].type));
    }
    tinct_append(&text, ")", 1);
    return text.chars;
}
