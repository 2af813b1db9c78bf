/* The compiler's data types as a host sees them. */
#include "core.h"

typedef struct published_type {
    tinct_data_type type;
    const data_type *source;
} published_type;

const tinct_data_type *type_publish(tinct_arena *arena, const data_type *type)
{
    static const tinct_data_kind kinds[] = {[DATA_SCALAR] = TINCT_DATA_SCALAR,
                                            [DATA_TENSOR] = TINCT_DATA_TENSOR,
                                            [DATA_STRUCT] = TINCT_DATA_STRUCT,
                                            [DATA_TUPLE] = TINCT_DATA_TUPLE};
    if (!type)
        return NULL;
    tinct_member *members = TINCT_NEW(arena, tinct_member, type->member_count);
    for (uint32_t k = 0; k < type->member_count; k++) {
        const data_member *member = &type->members[k];
        members[k] =
            (tinct_member){member->name, type_publish(arena, member->type), member->offset};
    }
    published_type *self = TINCT_NEW(arena, published_type, 1);
    self->source = type;
    self->type = (tinct_data_type){.kind = kinds[type->kind],
                                   .name = data_name(arena, type),
                                   .size = type->size,
                                   .scalar = type->scalar,
                                   .rank = type->rank,
                                   .shape = {type->shape[0], type->shape[1]},
                                   .member_count = type->member_count,
                                   .members = members};
    return &self->type;
}

const data_type *type_source(const tinct_data_type *type)
{
    return type ? ((const published_type *)type)->source : NULL;
}

typedef struct formatting {
    const data_type *type;
    const void *bytes;
    tinct_text text;
} formatting;

static void format_value(void *data)
{
    formatting *job = data;
    data_describe(&job->text, job->type, job->bytes);
}

tinct_status tinct_data_format(const tinct_data_type *type, const void *bytes, char **text)
{
    *text = NULL;
    tinct_arena arena = {0};
    formatting job = {type_source(type), bytes, {.arena = &arena}};
    tinct_status status = attempt(&arena, format_value, &job);
    if (!status)
        status = hand_over(job.text.chars, text);
    tinct_arena_free(&arena);
    return status;
}
