/* Reads a trace, and repeats its events. One of a kind that is unknown here is passed over. */
#include <string.h>

#include "player.h"

enum { MAX_WRITE = 1 << 30 };

static bool is_event(const cJSON *event, const char *kind)
{
    const char *name = cJSON_GetStringValue(json_find(event, "event"));
    return name && !strcmp(name, kind);
}

/* The first pass. */

static recorded_outcome read_outcome(tinct_arena *arena, const cJSON *event)
{
    recorded_outcome outcome = {.status = json_index(arena, event, "status", INT32_MAX)};
    const char *digits = cJSON_GetStringValue(json_find(event, "result"));
    if (outcome.status)
        outcome.message = json_text(arena, event, "message");
    if (digits) {
        outcome.result_size = strlen(digits) / 2;
        outcome.result = json_bytes(arena, event, "result", outcome.result_size);
    }
    return outcome;
}

static void survey_field(player *self, const cJSON *from)
{
    field_info *field = TINCT_NEW(&self->arena, field_info, 1);
    *field = get_field(&self->arena, from, self->trees.items, self->trees.count);
    for (uint32_t leaf = 0; leaf < field->type->leaf_count; leaf++) {
        played_buffer *in = &self->buffers.items[field->planes[leaf].tree->number];
        if (!in->fields.count || in->fields.items[in->fields.count - 1] != field)
            TINCT_PUSH(&self->arena, in->fields, field);
    }
}

static void survey_event(void *user, const archive_record *record)
{
    player *self = user;
    tinct_arena *arena = &self->arena;
    const cJSON *event = record->json;
    if (is_event(event, "allocate")) {
        tree_info *info = TINCT_NEW(arena, tree_info, 1);
        info->number = json_integer(arena, event, "buffer", self->trees.count, self->trees.count);
        info->size = json_integer(arena, event, "size", 0, INT64_MAX);
        TINCT_PUSH(arena, self->trees, info);
        TINCT_PUSH(arena, self->buffers, (played_buffer){0});
    } else if (is_event(event, "layout")) {
        JSON_EACH (item, arena, event, "fields")
            survey_field(self, item);
    } else if (is_event(event, "outcome")) {
        TINCT_PUSH(arena, self->outcomes, read_outcome(arena, event));
    }
}

/* Memory. */

played_buffer *buffer_named(player *self, const cJSON *from)
{
    played_buffer *found =
        &self->buffers.items[json_index(&self->scratch, from, "buffer", self->buffers.count)];
    if (found->sides != self->sides)
        json_refuse(&self->scratch, "buffer");
    return found;
}

static void play_allocate(player *self, const cJSON *event)
{
    tinct_arena *arena = &self->scratch;
    played_buffer *made =
        &self->buffers.items[json_index(arena, event, "buffer", self->buffers.count)];
    made->size = json_integer(arena, event, "size", 0, INT64_MAX);
    uint64_t capacity = json_integer(arena, event, "capacity", (int64_t)made->size, INT64_MAX);
    for (tinct_error error; made->sides < self->sides; made->sides++) {
        const tinct_runtime *runtime = self->runtimes[made->sides];
        tinct_status status = runtime->executor->allocate(runtime->device, made->size, capacity,
                                                          &made->on[made->sides], &error);
        raise_reported(arena, device_result(status, &error));
    }
}

static void play_grow(player *self, const cJSON *event)
{
    played_buffer *grown = buffer_named(self, event);
    uint64_t size = json_integer(&self->scratch, event, "size", (int64_t)grown->size,
                                 (int64_t)grown->on[0].capacity);
    for (uint32_t side = 0; side < self->sides; side++) {
        const tinct_runtime *runtime = self->runtimes[side];
        tinct_error error;
        tinct_status status =
            runtime->executor->grow(runtime->device, &grown->on[side], size, &error);
        raise_reported(&self->scratch, device_result(status, &error));
    }
    grown->size = size;
}

static void free_buffer(const player *self, played_buffer *gone)
{
    for (uint32_t side = 0; side < gone->sides; side++)
        runtime_deallocate(self->runtimes[side], &gone->on[side]);
    gone->sides = 0;
}

/* Data that is shorter than the write repeats. */
static void play_write(player *self, const cJSON *event, byte_span data)
{
    tinct_arena *arena = &self->scratch;
    const played_buffer *to = buffer_named(self, event);
    int64_t size =
        json_integer(arena, event, "size", (int64_t)data.size, data.size ? MAX_WRITE : 0);
    int64_t offset = json_integer(arena, event, "offset", 0, (int64_t)to->size - size);
    char *repeated = (uint64_t)size > data.size ? tinct_alloc(arena, size, 1) : NULL;
    for (int64_t k = 0; repeated && k < size; k++)
        repeated[k] = k < (int64_t)data.size ? data.bytes[k] : repeated[k - data.size];
    for (uint32_t side = 0; side < self->sides; side++)
        raise_reported(arena, runtime_write(self->runtimes[side], to->on[side].address + offset,
                                            repeated ? repeated : data.bytes, size));
}

/* Kernels. */

static void play_compile(player *self, const cJSON *event, byte_span text)
{
    tinct_arena *arena = &self->arena;
    played_kernel *kernel = TINCT_NEW(arena, played_kernel, 1);
    json_integer(arena, event, "kernel", self->kernels.count, self->kernels.count);
    TINCT_PUSH(arena, self->kernels, kernel);
    kernel->name = json_text(arena, event, "name");
    JSON_EACH (item, arena, event, "parameters")
        TINCT_PUSH(arena, kernel->parameters, json_text(arena, item, NULL));
    kernel->result = type_publish(arena, get_optional_type(arena, event, "result"));
    kernel->ir = tinct_ir_read(arena, tinct_clone(arena, text.bytes, text.size, 1), text.size);
    for (uint32_t k = 0; k < kernel->ir->functions.count; k++)
        if (kernel->ir->functions.items[k].foreign == TINCT_FOREIGN_C)
            tinct_raise(
                arena, TINCT_ERROR_UNSUPPORTED,
                "%s calls a C function of the process that was recorded, so it cannot be replayed",
                kernel->name);
    kernel_plan plan = get_plan(arena, event);
    if (plan.slot_count != kernel->ir->params.count)
        json_refuse(arena, "slots");
    program_source source;
    raise_reported(arena, program_describe(arena, kernel->ir, &source));
    size_t result_size = source.result_size + (kernel->result ? kernel->result->size : 0);
    for (uint32_t side = 0; side < self->sides; side++) {
        specialisation *made = &kernel->on[side];
        *made = (specialisation){.plan = plan,
                                 .words = TINCT_NEW(arena, tinct_word, plan.slot_count),
                                 .result = tinct_alloc(arena, result_size, 1)};
        raise_reported(
            arena, program_acquire(self->runtimes[side], &source, kernel->name, &made->program));
        program_start(self->runtimes[side], made->program);
    }
}

/* The second pass. */

typedef struct playing {
    player *player;
    const archive_record *record;
} playing;

static void play_briefly(void *data)
{
    player *self = ((const playing *)data)->player;
    const archive_record *record = ((const playing *)data)->record;
    const cJSON *event = record->json;
    if (is_event(event, "launch"))
        play_launch(self, event);
    else if (is_event(event, "write"))
        play_write(self, event, record->data);
    else if (is_event(event, "allocate"))
        play_allocate(self, event);
    else if (is_event(event, "grow"))
        play_grow(self, event);
    else if (is_event(event, "free"))
        free_buffer(self, buffer_named(self, event));
}

static void play_event(void *user, const archive_record *record)
{
    player *self = user;
    if (is_event(record->json, "compile"))
        play_compile(self, record->json, record->data);
    tinct_arena_free(&self->scratch);
    raise_reported(&self->arena, attempt(&self->scratch, play_briefly, &(playing){self, record}));
}

static void play(void *data)
{
    player *self = data;
    for (uint32_t side = 0; side < self->sides; side++) {
        raise_reported(&self->arena, runtime_need_device(self->runtimes[side]));
        raise_reported(&self->arena, runtime_wait(self->runtimes[side]));
    }
    byte_span records =
        archive_check(&self->arena, self->contents, ARCHIVE_TRACE, self->options.unfinished);
    archive_visit(&self->arena, records, survey_event, self);
    archive_visit(&self->arena, records, play_event, self);
}

static void clean_up(player *self)
{
    for (uint32_t k = 0; k < self->buffers.count; k++)
        free_buffer(self, &self->buffers.items[k]);
    for (uint32_t k = 0; k < self->kernels.count; k++)
        for (uint32_t side = 0; side < self->sides; side++)
            if (self->kernels.items[k]->on[side].program)
                program_release(self->runtimes[side], self->kernels.items[k]->on[side].program);
    tinct_arena_free(&self->scratch);
    tinct_arena_free(&self->arena);
}

static tinct_status play_locked(player *self)
{
    const tinct_runtime *first = self->runtimes[0], *last = self->runtimes[self->sides - 1];
    runtimes_lock(first, last);
    tinct_status status = attempt(&self->arena, play, self);
    clean_up(self);
    return runtimes_unlock(first, last, status);
}

/* After a crash, the trace that is wanted is the one that has not replaced `path`. */
static tinct_status open_trace(player *self, const char *path)
{
    char draft[OS_PATH_SIZE], warning[2 * OS_PATH_SIZE];
    bool has_draft = os_find_draft(path, UNFINISHED_SUFFIX, draft);
    const char *problem = map_file(path, &self->contents);
    if (problem)
        return report(TINCT_ERROR_IO, "cannot open %s: %s%s%s", path, problem,
                      has_draft ? "; a recording that did not end is in " : "",
                      has_draft ? draft : "");
    if (has_draft) {
        snprintf(warning, sizeof warning, "a later recording, which did not end, is in %s", draft);
        runtime_log(self->runtimes[0], TINCT_LOG_WARNING, warning);
    }
    return TINCT_OK;
}

tinct_status tinct_replay(tinct_runtime *runtime, const char *path,
                          const tinct_replay_options *options)
{
    if (CHECK_RESERVED(options))
        return TINCT_ERROR_ARGUMENT;
    player self = {.options = options ? *options : (tinct_replay_options){0}};
    self.runtimes[0] = runtime;
    self.runtimes[1] = self.options.other;
    self.sides = self.options.other ? 2 : 1;
    if (self.options.other == runtime)
        return report(TINCT_ERROR_ARGUMENT, "a comparison needs two runtimes");
    tinct_status status = open_trace(&self, path);
    if (status)
        return status;
    status = play_locked(&self);
    unmap_file(self.contents);
    if (status && !self.parted)
        report(status, "cannot replay %s: %s", path, tinct_last_error()->message);
    return status;
}
