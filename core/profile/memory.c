/* The memory of a runtime, by tree and node. */
#include "profiler.h"

enum { MOST_NAMES = 4 };

typedef struct memory_survey {
    tinct_runtime *runtime;
    tinct_arena *arena;
    TINCT_LIST(tinct_memory_use) rows;
} memory_survey;

static bool is_in(const field_info *field, const tree_info *of)
{
    for (uint32_t leaf = 0; leaf < field->type->leaf_count; leaf++)
        if (field->planes[leaf].tree == of)
            return true;
    return false;
}

static const char *name_tree(tinct_arena *arena, const tinct_module *module, const tree_info *of)
{
    tinct_text name = {.arena = arena};
    tinct_appendf(&name, "tree %u", of->number);
    uint32_t named = 0;
    for (size_t k = 0; k < module->info.field_count && named <= MOST_NAMES; k++) {
        const field_info *field = &module->info.fields[k]->field;
        if (!is_in(field, of))
            continue;
        tinct_appendf(&name, "%s%s", named ? ", " : ": ", named < MOST_NAMES ? field->name : "...");
        named++;
    }
    return name.chars;
}

static void survey_tree(memory_survey *s, const tinct_module *module, const tree *of)
{
    tinct_memory_use whole = {.name = name_tree(s->arena, module, of->info)};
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
        for (uint32_t k = 0; k < module->trees.count; k++)
            if (module->trees.items[k].allocated)
                survey_tree(s, module, &module->trees.items[k]);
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
