/* Types, field layouts and kernel plans, to and from JSON. */
#include "descriptions.h"

/* Types. A scalar is its name; any other type is an object. */

static const char *const scalar_names[] = {"void", "u1",  "i8",  "i16", "i32", "i64", "u8",
                                           "u16",  "u32", "u64", "f16", "f32", "f64"};
static const char *const type_kinds[] = {
    [DATA_TENSOR] = "tensor", [DATA_STRUCT] = "struct", [DATA_TUPLE] = "tuple"};

void put_type(tinct_text *out, const char *key, const data_type *type)
{
    if (!type)
        return;
    if (type->kind == DATA_SCALAR) {
        json_put_choice(out, key, JSON_NAMES(scalar_names), type->scalar);
        return;
    }
    json_open(out, key, '{');
    json_put_choice(out, "kind", JSON_NAMES(type_kinds), type->kind);
    if (type->kind == DATA_TENSOR) {
        put_type(out, "scalar", data_scalar(type->scalar));
        json_put_integers(out, "shape", (int64_t[]){type->shape[0], type->shape[1]}, type->rank);
    } else {
        json_open(out, "members", '[');
        for (uint32_t k = 0; k < type->member_count; k++) {
            json_open(out, NULL, '{');
            json_put_text(out, "name", type->members[k].name);
            put_type(out, "type", type->members[k].type);
            json_close(out, '}');
        }
        json_close(out, ']');
    }
    json_close(out, '}');
}

/* Returns how many there are, which is at most `room`. */
static uint32_t get_integers(tinct_arena *arena, const cJSON *from, const char *key, int64_t least,
                             int64_t most, int64_t *integers, uint32_t room)
{
    uint32_t count = 0;
    JSON_EACH (item, arena, from, key) {
        if (count == room)
            json_refuse(arena, key);
        integers[count++] = json_integer(arena, item, NULL, least, most);
    }
    return count;
}

static tinct_type get_scalar(tinct_arena *arena, const cJSON *from, const char *key)
{
    tinct_type scalar = json_choice(arena, from, key, JSON_NAMES(scalar_names));
    if (!scalar)
        json_refuse(arena, key);
    return scalar;
}

static const data_type *get_record(tinct_arena *arena, const cJSON *from, data_kind kind)
{
    TINCT_LIST(data_member) members = {0};
    JSON_EACH (item, arena, from, "members") {
        data_member member = {.name = kind == DATA_STRUCT ? json_text(arena, item, "name") : NULL,
                              .type = get_type(arena, item, "type")};
        TINCT_PUSH(arena, members, member);
    }
    return data_record(arena, kind, members.items, members.count);
}

const data_type *get_type(tinct_arena *arena, const cJSON *from, const char *key)
{
    const cJSON *type = json_find(from, key);
    if (!cJSON_IsObject(type))
        return data_scalar(get_scalar(arena, from, key));
    data_kind kind = json_choice(arena, type, "kind", JSON_NAMES(type_kinds));
    if (kind != DATA_TENSOR)
        return get_record(arena, type, kind);
    int64_t shape[] = {1, 1};
    uint32_t rank = get_integers(arena, type, "shape", 0, DATA_MAX_LEAVES, shape, 2);
    if (!rank)
        json_refuse(arena, "shape");
    return data_tensor(arena, get_scalar(arena, type, "scalar"), rank, shape[0], shape[1]);
}

const data_type *get_optional_type(tinct_arena *arena, const cJSON *from, const char *key)
{
    return json_find(from, key) ? get_type(arena, from, key) : NULL;
}

/* Fields. */

#define MAX_EXTENT (INT64_MAX / 4) /* so that adding an origin and an extent cannot overflow */

static void put_plane(tinct_text *out, const plane_info *plane, uint32_t tree)
{
    json_open(out, NULL, '{');
    json_put_integer(out, "tree", tree);
    json_put_integer(out, "offset", (int64_t)plane->offset);
    json_put_flag(out, "indirect", plane->indirect);
    json_open(out, "levels", '[');
    for (const layout_digit *d = plane->digits; d < plane->digits + plane->digit_count; d++) {
        json_open(out, NULL, '{');
        json_put_integer(out, "axis", d->axis);
        json_put_integer(out, "divisor", d->divisor);
        json_put_integer(out, "extent", d->extent);
        json_put_integer(out, "stride", d->stride);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

void put_field(tinct_text *out, const field_info *field, const uint32_t *trees)
{
    json_open(out, NULL, '{');
    json_put_text(out, "name", field->name);
    put_type(out, "type", field->type);
    json_put_integers(out, "shape", field->shape, field->ndim);
    json_put_integers(out, "origin", field->origin, field->ndim);
    json_open(out, "planes", '[');
    for (uint32_t leaf = 0; leaf < field->type->leaf_count; leaf++)
        put_plane(out, &field->planes[leaf], trees[leaf]);
    json_close(out, ']');
    json_close(out, '}');
}

/* Whether the levels number each element once, and keep it inside the tree. */
static bool plane_fits(const field_info *field, const plane_info *plane, tinct_type scalar)
{
    uint64_t end = plane->offset + tinct_type_size(scalar), cells = 1, elements = 1, reach;
    for (const layout_digit *d = plane->digits; d < plane->digits + plane->digit_count; d++)
        if (d->extent > field->shape[d->axis] / d->divisor ||
            __builtin_mul_overflow(d->extent - 1, d->stride, &reach) ||
            __builtin_add_overflow(end, reach, &end) ||
            __builtin_mul_overflow(cells, d->extent, &cells))
            return false;
    for (uint32_t axis = 0; axis < field->ndim; axis++)
        if (__builtin_mul_overflow(elements, field->shape[axis], &elements))
            return false;
    return cells == elements && cells <= plane->tree->size && end <= plane->tree->size;
}

static plane_info get_plane(tinct_arena *arena, const cJSON *from, const tree_info *tree,
                            uint32_t ndim)
{
    TINCT_LIST(layout_digit) digits = {0};
    JSON_EACH (level, arena, from, "levels") {
        layout_digit digit = {json_index(arena, level, "axis", ndim),
                              json_integer(arena, level, "divisor", 1, MAX_EXTENT),
                              json_integer(arena, level, "extent", 1, MAX_EXTENT),
                              json_integer(arena, level, "stride", 0, MAX_EXTENT)};
        TINCT_PUSH(arena, digits, digit);
    }
    return (plane_info){.tree = tree,
                        .offset = json_integer(arena, from, "offset", 0, MAX_EXTENT),
                        .digit_count = digits.count,
                        .digits = digits.items,
                        .indirect = json_flag(from, "indirect")};
}

field_info get_field(tinct_arena *arena, const cJSON *from, const tree_info *const *trees,
                     uint32_t tree_count)
{
    field_info field = {.name = json_text(arena, from, "name"),
                        .type = get_type(arena, from, "type")};
    field.ndim = get_integers(arena, from, "shape", 1, MAX_EXTENT, field.shape, TINCT_IR_MAX_AXES);
    get_integers(arena, from, "origin", -MAX_EXTENT, MAX_EXTENT, field.origin, field.ndim);
    if (!field.type->leaf_count || json_count(from, "planes") != field.type->leaf_count)
        json_refuse(arena, "planes");
    plane_info *planes = TINCT_NEW(arena, plane_info, field.type->leaf_count);
    uint32_t leaf = 0;
    JSON_EACH (item, arena, from, "planes") {
        const tree_info *tree = trees[json_index(arena, item, "tree", tree_count)];
        planes[leaf] = get_plane(arena, item, tree, field.ndim);
        if (!planes[leaf].indirect &&
            !plane_fits(&field, &planes[leaf], field.type->leaves[leaf].type))
            json_refuse(arena, "levels");
        leaf++;
    }
    field.planes = planes;
    return field;
}

/* Plans. */

static const char *const slot_kinds[] = {
    [SLOT_TREE] = "tree",         [SLOT_SCALAR] = "scalar", [SLOT_ARRAY] = "array",
    [SLOT_EXTENT] = "extent",     [SLOT_STRIDE] = "stride", [SLOT_START] = "start",
    [SLOT_FUNCTION] = "function", [SLOT_SUMS] = "sums"};
static const char *const site_kinds[] = {
    [SITE_PRINT] = "print",       [SITE_ASSERT] = "assert",     [SITE_INDEX] = "index",
    [SITE_DIVISION] = "division", [SITE_FUNCTION] = "function", [SITE_MEMORY] = "memory",
    [SITE_WRITE] = "write"};

void put_plan(tinct_text *out, const kernel_plan *plan)
{
    json_open(out, "slots", '[');
    for (const kernel_slot *slot = plan->slots; slot < plan->slots + plan->slot_count; slot++) {
        json_open(out, NULL, '{');
        json_put_choice(out, "kind", JSON_NAMES(slot_kinds), slot->kind);
        json_put_choice(out, "type", JSON_NAMES(scalar_names), slot->type);
        json_put_integer(out, "source", slot->source);
        json_put_integer(out, "at", slot->at);
        json_put_flag(out, "written", slot->written);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_open(out, "sites", '[');
    for (const kernel_site *site = plan->sites; site < plan->sites + plan->site_count; site++) {
        json_open(out, NULL, '{');
        json_put_choice(out, "kind", JSON_NAMES(site_kinds), site->kind);
        json_put_text(out, "file", site->file);
        json_put_integer(out, "line", site->line);
        json_put_text(out, "format", site->format);
        json_put_text(out, "trace", *site->trace ? site->trace : NULL);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static kernel_site get_site(tinct_arena *arena, const cJSON *from)
{
    site_kind kind = json_choice(arena, from, "kind", JSON_NAMES(site_kinds));
    const char *trace = json_optional_text(arena, from, "trace");
    return (kernel_site){.kind = kind,
                         .file = kind == SITE_PRINT ? json_optional_text(arena, from, "file")
                                                    : json_text(arena, from, "file"),
                         .line = json_index(arena, from, "line", UINT32_MAX),
                         .format = json_text(arena, from, "format"),
                         .trace = trace ? trace : ""};
}

kernel_plan get_plan(tinct_arena *arena, const cJSON *from)
{
    kernel_slot *slots = TINCT_NEW(arena, kernel_slot, json_count(from, "slots"));
    kernel_site *sites = TINCT_NEW(arena, kernel_site, json_count(from, "sites"));
    kernel_plan plan = {.slots = slots, .sites = sites};
    JSON_EACH (item, arena, from, "slots")
        slots[plan.slot_count++] =
            (kernel_slot){.kind = json_choice(arena, item, "kind", JSON_NAMES(slot_kinds)),
                          .type = json_choice(arena, item, "type", JSON_NAMES(scalar_names)),
                          .source = json_index(arena, item, "source", UINT32_MAX),
                          .at = json_index(arena, item, "at", UINT32_MAX),
                          .written = json_flag(item, "written")};
    JSON_EACH (item, arena, from, "sites")
        sites[plan.site_count++] = get_site(arena, item);
    return plan;
}
