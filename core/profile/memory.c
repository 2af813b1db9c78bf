/* The memory of a runtime, by tree and node. */
#include "profiler.h"

enum { MOST_NAMES = 4 };

typedef struct memory_survey {
    tinct_runtime *runtime;
    tinct_arena *arena;
    TINCT_LIST(tinct_memory_use) rows;
} memory_survey;

/* The first few fields of a tree. */
typedef struct tenants {
    tinct_text names;
    uint32_t count;
    const field_info *last;
} tenants;

/* For each of the module's trees. */
static const tenants *list_tenants(tinct_arena *arena, const tinct_module *module)
{
    tenants *all = TINCT_NEW(arena, tenants, module->trees.count);
    for (size_t k = 0; k < module->info.field_count; k++) {
        const field_info *field = &module->info.fields[k]->field;
        for (uint32_t leaf = 0; leaf < field->type->leaf_count; leaf++) {
            tenants *of = &all[field->planes[leaf].tree->number];
            if (of->last == field || of->count > MOST_NAMES)
                continue;
            of->names.arena = arena;
            tinct_appendf(&of->names, "%s%s", of->count ? ", " : ": ",
                          of->count < MOST_NAMES ? field->name : "...");
            of->count++;
            of->last = field;
        }
    }
    return all;
}

static void survey_tree(memory_survey *s, const tree *of, const tenants *in)
{
    tinct_memory_use whole = {.name = tinct_format(s->arena, "tree %u%s", of->info->number,
                                                   in->count ? in->names.chars : "")};
    raise_reported(s->arena, tree_used(s->runtime, of, &whole.bytes));
    TINCT_PUSH(s->arena, s->rows, whole);
    for (uint32_t k = 0; k < of->info->node_count; k++) {
        const node_info *node = &of->info->nodes[k];
        uint32_t count = 1;
        if (node->counter)
            raise_reported(
                s->arena,
                runtime_read(s->runtime, &count, of->buffer.address + node->counter, sizeof count));
        tinct_memory_use row = {tinct_format(s->arena, "%s", node->name), node->depth,
                                node->has_blocks, node->has_blocks ? count : 0, count * node->size};
        TINCT_PUSH(s->arena, s->rows, row);
    }
}

/* The oldest first. */
static void survey_modules(memory_survey *s)
{
    TINCT_LIST(const tinct_module *) modules = {0};
    const tinct_module *module;
    LIST_FOREACH (module, &s->runtime->modules, link)
        TINCT_PUSH(s->arena, modules, module);
    while (modules.count) {
        module = modules.items[--modules.count];
        const tenants *all = list_tenants(s->arena, module);
        for (uint32_t k = 0; k < module->trees.count; k++)
            if (module->trees.items[k].allocated)
                survey_tree(s, &module->trees.items[k], &all[k]);
    }
}

void survey_memory(tinct_runtime *runtime, tinct_arena *arena, tinct_profile *into)
{
    memory_survey s = {.runtime = runtime, .arena = arena};
    survey_modules(&s);
    tinct_memory_use arrays = {.name = "ndarrays"};
    const tinct_array *array;
    LIST_FOREACH (array, &runtime->arrays, link)
        arrays.bytes += array->buffer.size;
    if (!LIST_EMPTY(&runtime->arrays))
        TINCT_PUSH(arena, s.rows, arrays);
    into->memory = s.rows.items;
    into->memory_count = s.rows.count;
}
