/* A bundle as a module. Its compiler loads an empty module and is told the bundle's names, so that
 * arguments are read and checked as for any kernel. */
#include <inttypes.h>
#include <string.h>

#include "bundle.h"

static void need_compiler(const bundle_reader *r, tinct_status status, const tinct_error *error)
{
    if (status)
        tinct_raise(r->arena, status, "%s", error->message);
}

byte_span read_span(const bundle_reader *r, const cJSON *from)
{
    byte_span all = r->record->data;
    int64_t at = json_integer(r->arena, from, "at", 0, (int64_t)all.size);
    return (byte_span){all.bytes + at,
                       json_integer(r->arena, from, "size", 0, (int64_t)all.size - at)};
}

uint32_t read_constant(const bundle_reader *r, const cJSON *from, const char *key)
{
    uint32_t constant;
    raise_reported(r->arena, module_constant(r->module, json_text(r->arena, from, key), &constant));
    return constant;
}

static void read_nodes(const bundle_reader *r, const cJSON *from, tree_info *model)
{
    enum { MOST_DEPTH = 256 };
    int64_t last = model->capacity ? (int64_t)(model->size - sizeof(uint32_t)) : 0;
    node_info *nodes = TINCT_NEW(r->arena, node_info, json_count(from, "nodes"));
    JSON_EACH (item, r->arena, from, "nodes")
        nodes[model->node_count++] = (node_info){
            json_text(r->arena, item, "name"), json_index(r->arena, item, "depth", MOST_DEPTH),
            json_flag(item, "blocks"), json_integer(r->arena, item, "size", 0, INT64_MAX),
            json_integer(r->arena, item, "counter", 0, last)};
    model->nodes = nodes;
}

static void read_tree(bundle_reader *r, const cJSON *from)
{
    tinct_runtime *runtime = r->module->runtime;
    tree_info model = {.size = json_integer(r->arena, from, "size", 0, INT64_MAX)};
    int64_t used = (int64_t)model.size;
    if (json_find(from, "capacity")) {
        int64_t capacity = json_integer(r->arena, from, "capacity", used, INT64_MAX / 4);
        model.capacity = capacity;
        model.cursor =
            json_integer(r->arena, from, "cursor", 0, used - (int64_t)sizeof model.cursor);
        model.full = json_integer(r->arena, from, "full", 0, INT64_MAX / 4);
        used = json_integer(r->arena, from, "used", used, capacity);
    }
    read_nodes(r, from, &model);
    const tree_info *info;
    tinct_error error;
    need_compiler(r, compiler_declare_tree(r->module->compiler, &model, &info, &error), &error);
    TINCT_PUSH(r->arena, r->trees, info);
    tree *made = &r->module->trees.items[info->number];
    if (made->allocated)
        raise_reported(r->arena, tree_grow(runtime, made, used));
    uint64_t address = made->buffer.address;
    JSON_EACH (item, r->arena, from, "contents") {
        byte_span run = read_span(r, item);
        int64_t offset = json_integer(r->arena, item, "offset", 0, used - (int64_t)run.size);
        if (!runtime->options.compile_only)
            raise_reported(r->arena, runtime_write(runtime, address + offset, run.bytes, run.size));
    }
}

static uint32_t declare_symbol(const bundle_reader *r, const char *name, const char *symbol)
{
    uint32_t constant;
    tinct_error error;
    need_compiler(r, compiler_declare_symbol(r->module->compiler, name, symbol, &constant, &error),
                  &error);
    return constant;
}

/* The first field to be seen with the type and the place of this one. */
static const tinct_array *first_alike(const bundle_reader *r, map *seen, tinct_array *field)
{
    const plane_info *plane = field->field.planes;
    for (uint64_t key[] = {(uintptr_t)plane->tree, plane->indirect, plane->offset, 0};; key[3]++) {
        void **place = map_place(r->arena, seen, key, sizeof key);
        const tinct_array *first = *place = *place ? *place : field;
        if (data_equal(first->field.type, field->field.type))
            return first;
    }
}

/* A field with several names is one symbol, so any of them finds an instance. */
static void read_names(const bundle_reader *r, const cJSON *manifest)
{
    JSON_EACH (item, r->arena, manifest, "symbols") {
        const char *name = json_text(r->arena, item, NULL);
        declare_symbol(r, name, name);
    }
    map seen = {0};
    for (uint32_t k = 0; k < r->module->fields.count; k++) {
        tinct_array *field = r->module->fields.items[k];
        field->constant =
            declare_symbol(r, field->info.name, first_alike(r, &seen, field)->info.name);
    }
    JSON_EACH (item, r->arena, manifest, "constants") {
        constant_override constant = {json_text(r->arena, item, "name"),
                                      json_text(r->arena, item, "value")};
        tinct_error error;
        need_compiler(r, compiler_declare_constant(r->module->compiler, constant, &error), &error);
    }
}

static void read_contents(void *data)
{
    bundle_reader *r = data;
    tinct_module *module = r->module;
    const cJSON *manifest = r->record->json;
    TINCT_LIST(tinct_array *) fields = {0};
    TINCT_LIST(tinct_kernel *) kernels = {0};
    module->bundle = true;
    module->counter = json_word(r->arena, manifest, "counter");
    read_programs(r);
    JSON_EACH (item, r->arena, manifest, "trees")
        read_tree(r, item);
    JSON_EACH (item, r->arena, manifest, "fields") {
        field_info info = get_field(r->arena, item, r->trees.items, r->trees.count);
        TINCT_PUSH(r->arena, fields, field_create(module, &info));
    }
    read_names(r, manifest);
    JSON_EACH (item, r->arena, manifest, "kernels")
        TINCT_PUSH(r->arena, kernels, read_kernel(r, item));
    module_publish(module, kernels.items, kernels.count, fields.items, fields.count);
}

typedef struct opening {
    tinct_arena arena;
    tinct_runtime *runtime;
    const char *path;
    byte_span contents;
    tinct_module *module;
} opening;

/* Records after the manifest are for later releases. */
static void read_manifest(void *user, const archive_record *record)
{
    opening *job = user;
    if (job->module)
        return;
    uint64_t seed = job->runtime->survey.settings.language.random_seed;
    const char *empty =
        tinct_format(&job->arena, "import tinct as ti\nti.init(random_seed=%" PRId64 ")\n",
                     (int64_t)(seed ? seed : json_word(&job->arena, record->json, "seed")));
    raise_reported(&job->arena, module_create(job->runtime, job->path, empty, strlen(empty), NULL,
                                              &job->module));
    bundle_reader r = {.module = job->module, .arena = &job->module->arena, .record = record};
    raise_reported(&job->arena, attempt(r.arena, read_contents, &r));
}

static void open_bundle(void *data)
{
    opening *job = data;
    byte_span records = archive_check(&job->arena, job->contents, ARCHIVE_BUNDLE, false);
    archive_visit(&job->arena, records, read_manifest, job);
    if (!job->module)
        json_refuse(&job->arena, "manifest");
}

tinct_status bundle_load(tinct_runtime *runtime, const char *path, byte_span contents,
                         const char *const *defines, tinct_module **module)
{
    *module = NULL;
    if (defines && *defines)
        return report(TINCT_ERROR_ARGUMENT,
                      "%s is a bundle, whose constants were fixed when it was exported", path);
    opening job = {.runtime = runtime, .path = path, .contents = contents};
    tinct_error error;
    runtime_lock(runtime);
    tinct_status status = tinct_protect(&job.arena, open_bundle, &job, &error);
    if (status && job.module)
        module_free(job.module);
    runtime_unlock(runtime, status);
    tinct_arena_free(&job.arena);
    if (status)
        return report(status, "cannot load the bundle %s: %s", path, error.message);
    *module = job.module;
    return TINCT_OK;
}

bool is_bundle(const char *path, byte_span contents)
{
    const char *extension = strrchr(path, '.');
    return looks_like_archive(contents) || (extension && !strcmp(extension, ".bundle"));
}
