/* What the prelude's meshes need from C: their tables, as fields. */
#include "compiler/mesh/mesh.h"
#include "compiler/eval/builtin.h"
#include "compiler/eval/draft.h"

static const char LETTERS[] = "VEFC";

/* The topology is worked out in an arena of its own, since the evaluator's lasts. */
typedef struct building {
    tinct_arena scratch;
    uint32_t top;
    int64_t count, vertex_count, patch_size;
    bool reorders, wanted[MESH_KINDS][MESH_KINDS];
    value source, tables;

    int64_t *indices;
    mesh *topology;
    mesh_patches patches;
    mesh_relation relations[MESH_KINDS][MESH_KINDS];
} building;

static void allocate_indices(void *data)
{
    building *job = data;
    job->indices = TINCT_NEW(&job->scratch, int64_t, job->count *(job->top + 1));
}

static void read_indices(evaluator *ev, building *job)
{
    int64_t total = job->count * (job->top + 1);
    if (job->source.kind != VALUE_FIELD) {
        for (int64_t k = 0; k < total; k++)
            job->indices[k] = need_integer(ev, item_at(ev, job->source, k), "a vertex's index");
        return;
    }
    const plane_info *plane = need_field(ev, job->source.field, true)->planes;
    uint64_t size = total * sizeof *job->indices;
    if (plane->tree->size - plane->offset < size)
        fail_with(ev, ERROR_TYPE, "expected a field of i64");
    const compiler_services *core = &ev->compiler->services;
    tinct_error error;
    check_service(
        ev, core->read(core->user, plane->tree, plane->offset, job->indices, size, &error), &error);
}

static void find_topology(void *data)
{
    building *job = data;
    mesh *m = job->topology =
        mesh_create(&job->scratch, job->top, job->indices, job->count, job->vertex_count);
    job->patches = mesh_divide(m, (int32_t)job->patch_size);
    for (uint32_t from = 0; from <= job->top; from++)
        for (uint32_t to = 0; to <= job->top; to++)
            if (job->wanted[from][to])
                job->relations[from][to] = job->reorders ? mesh_reorder(m, &job->patches, from, to)
                                                         : mesh_relation_of(m, from, to);
}

/* A field of `count` rows, which are single integers if `width` is 0. */
static void add_table(evaluator *ev, const building *job, const char *name, const int32_t *items,
                      int32_t count, int32_t width)
{
    value shape[] = {make_integer(count ? count : 1), make_integer(width)};
    value args[] = {make_type(data_scalar(TINCT_I32)),
                    make_group(ev, VALUE_TUPLE, shape, width ? 2 : 1)};
    value made = apply_to(ev, find_in_namespace(ev, "ti.", "field"), args, TINCT_COUNT(args));
    const plane_info *plane = made.field->planes;
    const compiler_services *core = &ev->compiler->services;
    uint64_t size = sizeof *items * count * (width ? width : 1);
    tinct_error error;
    check_service(ev, core->write(core->user, plane->tree, plane->offset, items, size, &error),
                  &error);
    table_set(ev, job->tables.table, make_string(name), made);
}

static void add_tables_of(evaluator *ev, const building *job, uint32_t kind)
{
    int32_t count = job->topology->counts[kind];
    char letter = LETTERS[kind];
    add_table(ev, job, tinct_format(ev->arena, "%c_patch", letter), job->patches.patch[kind], count,
              0);
    if (job->reorders) {
        add_table(ev, job, tinct_format(ev->arena, "%c_id", letter), job->patches.order[kind],
                  count, 0);
        add_table(ev, job, tinct_format(ev->arena, "%c_index", letter), job->patches.rank[kind],
                  count, 0);
    }
    for (uint32_t to = 0; to <= job->top; to++) {
        mesh_relation relation = job->relations[kind][to];
        const char *name = tinct_format(ev->arena, "%c%c", letter, LETTERS[to]);
        if (relation.starts && to < kind) {
            add_table(ev, job, name, relation.items, count, relation.starts[1]);
        } else if (relation.starts) {
            add_table(ev, job, name, relation.items, relation.starts[count], 0);
            add_table(ev, job, tinct_format(ev->arena, "%s_start", name), relation.starts,
                      count + 1, 0);
        }
    }
}

static void run_in_scratch(evaluator *ev, building *job, void (*work)(void *data))
{
    tinct_error error;
    tinct_status status = tinct_protect(&job->scratch, work, job, &error);
    if (status == TINCT_ERROR_ARGUMENT || status == TINCT_ERROR_LIMIT)
        fail_with(ev, status == TINCT_ERROR_LIMIT ? ERROR_LIMIT : ERROR_VALUE, "%s", error.message);
    check_service(ev, status, &error);
}

static void build(evaluator *ev, void *data)
{
    building *job = data;
    run_in_scratch(ev, job, allocate_indices);
    read_indices(ev, job);
    run_in_scratch(ev, job, find_topology);
    table_set(ev, job->tables.table, make_string("patches"), make_integer(job->patches.count));
    for (uint32_t kind = 0; kind <= job->top; kind++)
        add_tables_of(ev, job, kind);
}

static void want_relations(evaluator *ev, building *job, value names)
{
    for (uint32_t from = 0; from <= job->top; from++)
        for (uint32_t to = 0; to <= job->top; to++) {
            value name = make_string(tinct_format(ev->arena, "%c%c", LETTERS[from], LETTERS[to]));
            job->wanted[from][to] = need_truth(ev, apply_binary(ev, OPERATOR_IN, name, names));
        }
}

static value mesh_tables(evaluator *ev, const builtin_call *call)
{
    if (ev->draft)
        fail_with(ev, ERROR_SYNTAX, "a mesh cannot be made in a kernel");
    if (!ev->compiler->services.read || !ev->compiler->services.write)
        fail_unsupported(ev, "a mesh in this host's modules");
    building job = {.source = call->args[0],
                    .count = need_integer(ev, call->args[1], "a count"),
                    .top =
                        need_integer(ev, call->args[2], "a count") == 3 ? MESH_FACES : MESH_CELLS,
                    .vertex_count = need_integer(ev, call->args[3], "vertex_count"),
                    .patch_size = need_integer(ev, call->args[4], "patch_size"),
                    .reorders = need_truth(ev, call->args[5]),
                    .tables = make_dict(ev)};
    if (job.count < 1 || job.count > MESH_MAX_ITEMS || job.patch_size < 1 ||
        job.patch_size > MESH_MAX_ITEMS)
        fail_with(ev, ERROR_VALUE, "a mesh and a patch have from 1 to %d elements", MESH_MAX_ITEMS);
    want_relations(ev, &job, call->args[6]);
    tinct_error error;
    tinct_status status = run_protected(ev, build, &job, &error);
    tinct_arena_free(&job.scratch);
    if (status)
        tinct_raise(ev->arena, status, "%s", error.message);
    return job.tables;
}

static value patch_index(evaluator *ev, const builtin_call *call)
{
    (void)call;
    if (!ev->draft || !ev->draft->visited.kind)
        fail_with(ev, ERROR_SYNTAX, "ti.mesh_patch_idx works only in a loop over a mesh");
    return get_attribute(ev, ev->draft->visited, "patch");
}

const builtin mesh_builtins[] = {
    {"ti._mesh_tables", "indices count corners vertex_count patch_size reorder relations",
     mesh_tables, 0},
    {"ti.mesh_patch_idx", "", patch_index, 0},
    {0},
};
