/* Writes a bundle's manifest, and lists the data that it refers to. */
#include <string.h>

#include "bundle.h"
#include "numbers.h"

enum { PAGE = 4096 };

/* As members of the open object. The bytes must last as long as the writer. */
static void put_span(bundle_writer *w, const char *bytes, uint64_t size)
{
    json_put_integer(&w->manifest, "at", (int64_t)w->data_size);
    json_put_integer(&w->manifest, "size", (int64_t)size);
    TINCT_PUSH(&w->arena, w->data, (byte_span){bytes, size});
    w->data_size += size;
}

/* Memory. */

/* Where the run of pages from `at` ends that are all zeros, or none of which is. */
static uint64_t end_of_run(const char *bytes, uint64_t size, uint64_t at, bool zeros)
{
    for (uint64_t page; at < size; at += page) {
        page = least(size - at, PAGE);
        if (zeros != (!bytes[at] && repeats_every(bytes + at, page, 1)))
            break;
    }
    return at;
}

/* In pieces, so that a large tree of zeros takes no memory here. */
static void put_contents(bundle_writer *w, uint64_t address, uint64_t used)
{
    enum { PIECE = 1 << 20 };
    char *piece = tinct_alloc(&w->arena, least(used, PIECE), 1);
    for (uint64_t start = 0; start < used; start += PIECE) {
        uint64_t size = least(used - start, PIECE);
        raise_reported(&w->arena, runtime_read(w->module->runtime, piece, address + start, size));
        for (uint64_t at = 0, end; (at = end_of_run(piece, size, at, true)) < size; at = end) {
            end = end_of_run(piece, size, at, false);
            json_open(&w->manifest, NULL, '{');
            json_put_integer(&w->manifest, "offset", (int64_t)(start + at));
            put_span(w, tinct_clone(&w->arena, piece + at, end - at, 1), end - at);
            json_close(&w->manifest, '}');
        }
    }
}

static void put_nodes(tinct_text *out, const tree_info *of)
{
    json_open(out, "nodes", '[');
    for (uint32_t k = 0; k < of->node_count; k++) {
        json_open(out, NULL, '{');
        json_put_text(out, "name", of->nodes[k].name);
        json_put_integer(out, "depth", of->nodes[k].depth);
        json_put_flag(out, "blocks", of->nodes[k].has_blocks);
        json_put_integer(out, "size", (int64_t)of->nodes[k].size);
        json_put_integer(out, "counter", (int64_t)of->nodes[k].counter);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static bool has_sparse(const bundle_writer *w)
{
    for (uint32_t k = 0; k < w->trees.count; k++)
        if (w->module->trees.items[w->trees.items[k]].info->capacity)
            return true;
    for (uint32_t k = 0; k < w->fields.count; k++)
        if (field_is_indirect(&w->fields.items[k]))
            return true;
    return false;
}

/* A reader knows one field by its offset, whatever its name. A sparse or quantised plane has no
 * offset, so it gets a number of its own in that place. */
static const plane_info *number_planes(bundle_writer *w, map *numbers, const field_info *field)
{
    plane_info *planes =
        tinct_clone(&w->arena, field->planes, field->type->leaf_count, sizeof *planes);
    for (uint32_t leaf = 0; leaf < field->type->leaf_count; leaf++) {
        if (!planes[leaf].indirect)
            continue;
        const plane_info *original = &field->planes[leaf];
        void **number = map_place(&w->arena, numbers, &original, sizeof(void *));
        if (!*number)
            *number = (void *)(uintptr_t)numbers->count;
        planes[leaf].offset = (uintptr_t)*number;
    }
    return planes;
}

static void put_trees(bundle_writer *w)
{
    tinct_text *out = &w->manifest;
    json_open(out, "trees", '[');
    for (uint32_t k = 0; k < w->trees.count; k++) {
        const tree *stored = &w->module->trees.items[w->trees.items[k]];
        uint64_t used;
        raise_reported(&w->arena, tree_used(w->module->runtime, stored, &used));
        json_open(out, NULL, '{');
        json_put_integer(out, "size", (int64_t)stored->info->size);
        if (stored->info->capacity) {
            json_put_integer(out, "capacity", (int64_t)stored->info->capacity);
            json_put_integer(out, "cursor", (int64_t)stored->info->cursor);
            json_put_integer(out, "full", (int64_t)stored->info->full);
            json_put_integer(out, "used", (int64_t)used);
        }
        put_nodes(out, stored->info);
        json_open(out, "contents", '[');
        put_contents(w, stored->buffer.address, used);
        json_close(out, ']');
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_fields(bundle_writer *w)
{
    tinct_text *out = &w->manifest;
    json_open(out, "fields", '[');
    map numbers = {0};
    for (uint32_t k = 0; k < w->fields.count; k++) {
        field_info field = w->fields.items[k];
        if (!w->module->bundle)
            field.planes = number_planes(w, &numbers, &field);
        uint32_t *trees = TINCT_NEW(&w->arena, uint32_t, field.type->leaf_count);
        for (uint32_t leaf = 0; leaf < field.type->leaf_count; leaf++)
            trees[leaf] = w->tree_numbers.items[field.planes[leaf].tree->number];
        put_field(out, &field, trees);
    }
    json_close(out, ']');
}

/* Kernels. */

/* The value that every instance of the kernel gives template `k`, or NULL. */
static const char *sole_value(const written_instance *first, uint32_t k)
{
    for (const written_instance *i = first->sibling; i; i = i->sibling)
        if (strcmp(i->values[k], first->values[k]) != 0)
            return NULL;
    return first->values[k];
}

static void put_default(bundle_writer *w, const written_instance *first, uint32_t k)
{
    const parameter_info *parameter = &first->kernel->source->parameters[k];
    const char *expression = NULL;
    if (parameter->fallback && parameter->kind == ARGUMENT_VALUE) {
        const tinct_value *bytes;
        raise_reported(&w->arena, default_argument(first->kernel, k, &bytes));
        json_put_bytes(&w->manifest, "default", bytes->as.pointer, bytes->count);
    } else if (parameter->fallback) {
        expression = spell_constant(&w->speller, parameter->fallback);
    } else if (parameter->kind == ARGUMENT_TEMPLATE) {
        expression = sole_value(first, k);
    }
    json_put_text(&w->manifest, "default", expression);
}

static void put_signature(bundle_writer *w, const written_instance *first)
{
    tinct_text *out = &w->manifest;
    const kernel_info *info = first->kernel->source;
    json_put_text(out, "name", first->name);
    json_put_text(out, "file", info->file);
    json_put_integer(out, "line", info->line);
    json_open(out, "parameters", '[');
    for (uint32_t k = 0; k < info->parameter_count; k++) {
        if (!is_passed(first, k))
            continue;
        json_open(out, NULL, '{');
        json_put_text(out, "name", info->parameters[k].name);
        json_put_choice(out, "kind", PARAMETER_KINDS, info->parameters[k].kind);
        put_type(out, "type", info->parameters[k].type);
        json_put_integer(out, "ndim", info->parameters[k].ndim);
        put_default(w, first, k);
        json_close(out, '}');
    }
    json_close(out, ']');
    put_type(out, "result", info->result);
}

static void put_instance(tinct_text *out, const written_instance *instance)
{
    json_open(out, NULL, '{');
    json_open(out, "arguments", '[');
    for (uint32_t k = 0; k < instance->kernel->source->parameter_count; k++) {
        const argument_form *form = &instance->forms[k];
        if (!is_passed(instance, k))
            continue;
        json_open(out, NULL, '{');
        json_put_text(out, "value", instance->values[k]);
        put_type(out, "element", form->element);
        if (form->element)
            json_put_integer(out, "ndim", form->ndim);
        json_put_flag(out, "strided", form->strided);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_put_flag(out, "may_alias", instance->may_alias);
    json_put_flag(out, "wide", instance->wide);
    json_put_integer(out, "program", instance->program);
    put_plan(out, &instance->plan);
    json_close(out, '}');
}

/* Whether a host could tell which of the two it calls, unless they are the same. */
static bool can_share_name(const written_instance *a, const written_instance *b)
{
    const kernel_info *x = a->kernel->source, *y = b->kernel->source;
    if (x != y && (!x->function || x->function != y->function))
        return false;
    bool looks_same = true, is_same = true;
    for (uint32_t k = 0; k < x->parameter_count; k++) {
        if (is_passed(a, k) != is_passed(b, k))
            return false;
        looks_same &= !a->values[k] || !strcmp(a->values[k], b->values[k]);
        is_same &= a->forms[k].constant == b->forms[k].constant;
    }
    return is_same || !looks_same;
}

/* The first instance to have this one's name, and to look the same to a host. */
static const written_instance *first_alike(bundle_writer *w, map *seen, written_instance *instance)
{
    tinct_text key = {.arena = &w->arena};
    tinct_append(&key, instance->name, strlen(instance->name) + 1);
    for (uint32_t k = 0; k < instance->kernel->source->parameter_count; k++)
        if (instance->values[k])
            tinct_append(&key, instance->values[k], strlen(instance->values[k]) + 1);
    void **first = map_place(&w->arena, seen, key.chars, key.size);
    return *first = *first ? *first : instance;
}

/* Gives whether it is the first with its name. If not, it becomes the last sibling of that one. */
static bool join_siblings(bundle_writer *w, map *lasts, map *seen, written_instance *instance)
{
    void **place = map_place(&w->arena, lasts, instance->name, strlen(instance->name));
    written_instance *last = *place;
    const written_instance *alike = first_alike(w, seen, instance);
    if (last && (!can_share_name(last, instance) || !can_share_name(alike, instance)))
        tinct_raise(&w->arena, TINCT_ERROR_ARGUMENT,
                    "two kernels are called %s, and their arguments cannot tell them "
                    "apart; give each a name of its own",
                    instance->name);
    if (last)
        last->sibling = instance;
    *place = instance;
    return !last;
}

static void put_kernels(bundle_writer *w)
{
    tinct_text *out = &w->manifest;
    map lasts = {0}, seen = {0};
    TINCT_LIST(const written_instance *) firsts = {0};
    for (uint32_t k = 0; k < w->instances.count; k++)
        if (join_siblings(w, &lasts, &seen, &w->instances.items[k]))
            TINCT_PUSH(&w->arena, firsts, &w->instances.items[k]);
    json_open(out, "kernels", '[');
    for (uint32_t k = 0; k < firsts.count; k++) {
        json_open(out, NULL, '{');
        put_signature(w, firsts.items[k]);
        json_open(out, "instances", '[');
        for (const written_instance *each = firsts.items[k]; each; each = each->sibling)
            put_instance(out, each);
        json_close(out, ']');
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_names(bundle_writer *w)
{
    tinct_text *out = &w->manifest;
    named_constants constants = spell_top_level(&w->speller);
    json_open(out, "constants", '[');
    for (uint32_t k = 0; k < constants.count; k++) {
        json_open(out, NULL, '{');
        json_put_text(out, "name", constants.items[k].name);
        json_put_text(out, "value", constants.items[k].expression);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_open(out, "symbols", '[');
    for (uint32_t k = 0; k < w->speller.symbols.count; k++)
        json_put_text(out, NULL, w->speller.symbols.items[k]);
    json_close(out, ']');
}

void write_module(bundle_writer *w)
{
    tinct_text *out = &w->manifest;
    json_open(out, NULL, '{');
    json_put_json(out, "requires", has_sparse(w) ? "[\"dense\", \"sparse\"]" : "[\"dense\"]");
    json_put_text(out, "tinct", TINCT_VERSION);
    json_put_integer(out, "seed", (int64_t)compiler_options(w->module->compiler)->random_seed);
    json_put_integer(out, "counter", (int64_t)w->module->counter);
    put_trees(w);
    put_fields(w);
    put_kernels(w);
    put_names(w);
}

/* Code. */

static void put_program(bundle_writer *w, const written_program *from)
{
    tinct_text *out = &w->manifest;
    json_open(out, NULL, '{');
    json_put_text(out, "name", from->name);
    json_put_bytes(out, "hash", from->source.hash, sizeof from->source.hash);
    json_put_text(out, "features", from->source.features);
    json_put_integer(out, "result_size", from->source.result_size);
    json_put_flag(out, "draws", from->source.draws);
    if (!w->options.strip) {
        json_open(out, "ir", '{');
        put_span(w, from->source.ir, from->source.ir_size);
        json_close(out, '}');
    }
    json_open(out, "code", '[');
    for (uint32_t k = 0; k < w->targets.count; k++) {
        json_open(out, NULL, '{');
        put_span(w, from->jobs[k].code.bytes, from->jobs[k].code.size);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

void write_programs(bundle_writer *w)
{
    tinct_text *out = &w->manifest;
    json_open(out, "targets", '[');
    for (uint32_t k = 0; k < w->targets.count; k++) {
        json_open(out, NULL, '{');
        json_put_text(out, "backend", w->targets.items[k].runtime->info.backend);
        json_put_text(out, "target", w->targets.items[k].target);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_open(out, "programs", '[');
    for (uint32_t k = 0; k < w->programs.count; k++)
        put_program(w, &w->programs.items[k]);
    json_close(out, ']');
    json_close(out, '}');
}
