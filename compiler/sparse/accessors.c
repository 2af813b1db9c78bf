/* The kernels through which a host, or a module's top level, reaches an indirect field. */
#include "compiler/sparse/hooks.h"
#include "compiler/sparse/sparse.h"

typedef struct search {
    field_info info;
    function *found[ACCESSOR_COUNT];
} search;

/* The parts of a field share its planes, so the first of those and their count tell which it is. */
static void make_accessors(evaluator *ev, void *data)
{
    search *job = data;
    const data_type *type = job->info.type;
    value key = {.kind = VALUE_HOST,
                 .size = type->leaf_count << 8 | type->depth << 2 | type->rank,
                 .pointer = job->info.planes->placement};
    table *known = &ev->compiler->accessors;
    if (!table_find(ev, known, key)) {
        field whole = {.info.name = job->info.name,
                       .planes = (plane_info *)job->info.planes,
                       .placements = job->info.planes->placement};
        value given[] = {{.kind = VALUE_FIELD, .field = field_part(ev->arena, &whole, type, 0)},
                         make_type(type)};
        frame top = {0};
        ev->frame = &top;
        value made = apply_to(ev, find_in_namespace(ev, "accessors.", "kernels"), given, 2);
        ev->frame = NULL;
        table_set(ev, known, key, made);
    }
    for (uint32_t k = 0; k < ACCESSOR_COUNT; k++) {
        job->found[k] = table_find(ev, known, key)->group->items[k].function;
        describe_kernel(ev, job->found[k]);
    }
}

function *find_accessor(evaluator *ev, const field_info *of, accessor_kind kind)
{
    search job = {.info = *of};
    run_lasting(ev, make_accessors, &job);
    return job.found[kind];
}

value access_by_kernel(evaluator *ev, value cell, value operand)
{
    const element *of = cell.element;
    field_info leaf = of->storage.field->info;
    leaf.type = data_scalar(cell.type);
    leaf.planes += cell.leaf;
    value index = make_tensor(ev, 1, of->ndim + 1, 1);
    memcpy(index.group->items, of->index, of->ndim * sizeof *of->index);
    index.group->items[of->ndim] = make_integer(0);
    function *kernel = find_accessor(ev, &leaf, operand.kind ? ACCESSOR_SET : ACCESSOR_GET);
    return launch_kernel(ev, kernel, (value[]){index, operand});
}
