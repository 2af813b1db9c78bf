/* Records a runtime's actions as events. docs/replay.md describes them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "numbers.h"
#include "recorder.h"
#include "tinct/trace.h"

tinct_text begin_event(recorder *self, const char *kind)
{
    tinct_text event = {.arena = &self->arena};
    json_open(&event, NULL, '{');
    json_put_text(&event, "event", kind);
    return event;
}

void end_event(recorder *self, tinct_text *event, byte_span data)
{
    json_close(event, '}');
    archive_add(&self->archive, (byte_span){event->chars, event->size}, &data, 1);
}

/* What a hook is about. */
typedef struct action {
    recorder *recorder;
    const tinct_buffer *buffer;
    const tinct_kernel *kernel;
    specialisation *chosen;
    const tinct_launch_request *request;
    tinct_status status; /* of the launch */
} action;

/* Each action reaches the file at once, so that a crash in the backend leaves a trace of itself. */
static void record(tinct_runtime *runtime, void (*work)(void *data), action about)
{
    recorder *self = about.recorder = runtime->recorder;
    if (!self || self->failure.status || self->file.process != os_process_id())
        return;
    tinct_error error;
    tinct_status status = tinct_protect(&self->arena, work, &about, &error);
    int failure = os_flush_replacement(&self->file);
    if (!status && failure)
        status = tinct_fail(&error, TINCT_ERROR_IO, "%s", strerror(failure));
    tinct_arena_free(&self->arena);
    if (!status)
        return;
    tinct_fail(&self->failure, status, "cannot record to %s: %s", self->path, error.message);
    runtime_log(runtime, TINCT_LOG_WARNING, self->failure.message);
}

/* Memory. */

/* Struct fields are left to their members. */
static void put_live_field(recorder *self, tinct_text *event, const tinct_array *array)
{
    field_info field = array->field;
    if (field.type->kind == DATA_STRUCT || !field.type->leaf_count)
        return;
    uint32_t *buffers = TINCT_NEW(&self->arena, uint32_t, field.type->leaf_count);
    for (uint32_t leaf = 0; leaf < field.type->leaf_count; leaf++) {
        if (field.planes[leaf].tree->destroyed)
            return;
        const region *found = region_at(self, field_tree_address(array, leaf));
        buffers[leaf] = found ? found->number : 0;
    }
    field.name = field.name ? field.name : "field";
    put_field(event, &field, buffers);
}

static void put_new_layouts(recorder *self)
{
    for (tinct_module *module; (module = LIST_FIRST(&self->runtime->unrecorded));) {
        tinct_text event = begin_event(self, "layout");
        json_open(&event, "fields", '[');
        for (uint32_t k = module->recorded_fields; k < module->fields.count; k++)
            put_live_field(self, &event, module->fields.items[k]);
        json_close(&event, ']');
        end_event(self, &event, (byte_span){0});
        module->recorded_fields = module->fields.count;
        LIST_REMOVE(module, unrecorded_link);
    }
}

void record_field(tinct_module *module)
{
    if (module->recorded_fields + 1 == module->fields.count)
        LIST_INSERT_HEAD(&module->runtime->unrecorded, module, unrecorded_link);
}

static void track_buffer(void *data)
{
    const action *about = data;
    region_track(about->recorder, about->buffer);
}

void record_buffer(tinct_runtime *runtime, const tinct_buffer *buffer)
{
    record(runtime, track_buffer, (action){.buffer = buffer});
}

static void release_buffer(void *data)
{
    const action *about = data;
    region *gone = region_at(about->recorder, about->buffer->address);
    put_new_layouts(about->recorder);
    if (gone && about->buffer->capacity)
        region_release(about->recorder, gone);
}

void record_release(tinct_runtime *runtime, const tinct_buffer *buffer)
{
    record(runtime, release_buffer, (action){.buffer = buffer});
}

void record_change(tinct_runtime *runtime, uint64_t address, uint64_t size)
{
    const recorder *self = runtime->recorder;
    region *changed = self && !self->failure.status ? region_at(self, address) : NULL;
    if (changed)
        region_touch(changed, address, size);
}

/* Kernels. */

static void put_kernel(void *data)
{
    const action *about = data;
    recorder *self = about->recorder;
    const tinct_kernel_info *info = &about->kernel->info;
    const tinct_compile_request *request = &about->chosen->program->job.request;
    if (!request->ir)
        tinct_raise(&self->arena, TINCT_ERROR_UNSUPPORTED, "the IR of %s has been stripped",
                    info->name);
    put_new_layouts(self);
    tinct_text event = begin_event(self, "compile");
    json_put_integer(&event, "kernel", self->kernel_count);
    json_put_text(&event, "name", info->name);
    json_open(&event, "parameters", '[');
    for (size_t k = 0; k < info->parameter_count; k++)
        json_put_text(&event, NULL, info->parameters[k].name);
    json_close(&event, ']');
    put_type(&event, "result", type_source(info->result));
    put_plan(&event, &about->chosen->plan);
    end_event(self, &event, (byte_span){request->ir, request->ir_size});
    about->chosen->recorded_as = ++self->kernel_count;
}

void record_kernel(const tinct_kernel *kernel, specialisation *made)
{
    record(kernel->module->runtime, put_kernel, (action){.kernel = kernel, .chosen = made});
}

static bool has_memory(const action *about, uint32_t k)
{
    return !about->chosen->plan.slots[k].type && about->request->params[k].size;
}

/* Arrays of the host that overlap must do so in a replay too, so they share one region. */
static region *region_of(const action *about, uint32_t k)
{
    const tinct_word *words = about->request->params;
    uint64_t low = words[k].bits, high = low + words[k].size;
    region *found = region_at(about->recorder, low);
    for (uint64_t before = 0; !found && before != high - low;) {
        before = high - low;
        for (uint32_t at = 0; at < about->chosen->plan.slot_count; at++) {
            uint64_t start = words[at].bits, end = start + words[at].size;
            if (!has_memory(about, at) || start >= high || end <= low)
                continue;
            low = least(start, low);
            high = greatest(end, high);
        }
    }
    return found ? found : region_borrow(about->recorder, low, high - low);
}

static void put_word(const action *about, uint32_t k, tinct_text *event)
{
    recorder *self = about->recorder;
    tinct_word word = about->request->params[k];
    if (!has_memory(about, k)) {
        json_put_integer(event, NULL, about->chosen->plan.slots[k].type ? (int64_t)word.bits : 0);
        return;
    }
    region *used = region_of(about, k);
    if (used->last_launch != self->launch_count)
        region_update(self, used, false);
    used->last_launch = self->launch_count;
    json_open(event, NULL, '{');
    json_put_integer(event, "buffer", used->number);
    json_put_integer(event, "offset", (int64_t)(used->skew + word.bits - used->address));
    json_put_integer(event, "size", (int64_t)word.size);
    json_close(event, '}');
}

static void put_launch(void *data)
{
    const action *about = data;
    recorder *self = about->recorder;
    if (!about->chosen->recorded_as)
        put_kernel(data);
    put_new_layouts(self);
    self->launch_count++;
    tinct_text event = begin_event(self, "launch");
    json_put_integer(&event, "kernel", about->chosen->recorded_as - 1);
    json_put_integer(&event, "seed", (int64_t)about->request->seed);
    json_put_integer(&event, "counter", (int64_t)about->request->counter);
    json_open(&event, "words", '[');
    for (uint32_t k = 0; k < about->chosen->plan.slot_count; k++)
        put_word(about, k, &event);
    json_close(&event, ']');
    end_event(self, &event, (byte_span){0});
}

/* How far a failed launch got is chance, so what it left is recorded as if the host wrote it. */
static void put_outcome(void *data)
{
    const action *about = data;
    recorder *self = about->recorder;
    const tinct_data_type *type = about->kernel->info.result;
    tinct_text event = begin_event(self, "outcome");
    json_put_integer(&event, "status", about->status);
    if (about->status)
        json_put_text(&event, "message", tinct_last_error()->message);
    else if (type && about->request->results)
        json_put_bytes(&event, "result", about->request->results, type->size);
    end_event(self, &event, (byte_span){0});
    for (uint32_t k = 0; k < about->chosen->plan.slot_count; k++) {
        if (!has_memory(about, k) || !about->chosen->plan.slots[k].written)
            continue;
        region *written = region_of(about, k);
        if (about->status)
            region_touch(written, written->address, written->size);
        else
            region_update(self, written, true);
    }
}

tinct_status record_launch(const tinct_kernel *kernel, specialisation *chosen,
                           const tinct_launch_request *request)
{
    tinct_runtime *runtime = kernel->module->runtime;
    action about = {.kernel = kernel, .chosen = chosen, .request = request};
    record(runtime, put_launch, about);
    about.status = runtime_run(runtime, chosen->program, request);
    record(runtime, put_outcome, about);
    return about.status;
}

/* Starting and stopping. */

static void adopt_module(recorder *self, tinct_module *module)
{
    if (module->recorded_fields && module->recorded_fields == module->fields.count)
        LIST_INSERT_HEAD(&self->runtime->unrecorded, module, unrecorded_link);
    module->recorded_fields = 0;
    for (tree *each = module->trees.items; each && each < module->trees.items + module->trees.count;
         each++) {
        if (!each->allocated)
            continue;
        raise_reported(&self->arena, tree_used(self->runtime, each, &each->lent));
        tinct_buffer lent = each->buffer;
        lent.size = each->lent;
        region_track(self, &lent);
    }
    specialisation *compiled;
    for (uint32_t k = 0; k < module->kernels.count; k++)
        LIST_FOREACH (compiled, &module->kernels.items[k]->specialisations, link)
            compiled->recorded_as = 0;
}

static void put_start(void *data)
{
    recorder *self = ((const action *)data)->recorder;
    const tinct_runtime *runtime = self->runtime;
    tinct_text event = begin_event(self, "start");
    json_put_json(&event, "requires", "[\"dense\"]");
    json_put_text(&event, "tinct", TINCT_VERSION);
    json_put_text(&event, "backend", runtime->info.backend);
    json_put_text(&event, "device", runtime->info.name);
    json_put_text(&event, "target", runtime->info.target);
    end_event(self, &event, (byte_span){0});
    tinct_module *module;
    LIST_FOREACH (module, &runtime->modules, link)
        adopt_module(self, module);
    tinct_array *array;
    LIST_FOREACH (array, &runtime->arrays, link)
        if (!array->wrapped) /* the host frees such memory unseen, so each launch only borrows it */
            region_track(self, &array->buffer);
}

static void put_end(void *data)
{
    recorder *self = ((const action *)data)->recorder;
    region *each;
    put_new_layouts(self);
    LIST_FOREACH (each, &self->regions, link)
        if (each->changed)
            region_update(self, each, false);
    archive_end(&self->archive);
}

static tinct_status refuse_file(const char *path, int failure)
{
    return report(TINCT_ERROR_IO, "cannot record to %s: %s", path,
                  failure == EBUSY ? "another recording to it has not ended" : strerror(failure));
}

static tinct_status close_recorder(recorder *self, os_verdict verdict)
{
    int failure = os_end_replacing(&self->file, verdict);
    tinct_status status = verdict == OS_LEAVE_DRAFT          ? report_error(&self->failure)
                          : verdict == OS_REPLACE && failure ? refuse_file(self->path, failure)
                                                             : TINCT_OK;
    regions_free(self);
    self->runtime->recorder = NULL;
    free(self);
    return status;
}

/* What was recorded before a failure may still be of use, but must not cost an older trace. */
tinct_status record_stop(tinct_runtime *runtime)
{
    recorder *self = runtime->recorder;
    if (!self)
        return TINCT_OK;
    record(runtime, put_end, (action){0});
    return close_recorder(self, self->failure.status ? OS_LEAVE_DRAFT : OS_REPLACE);
}

static tinct_status record_start(tinct_runtime *runtime, const char *path)
{
    if (runtime->recorder)
        return report(TINCT_ERROR_ARGUMENT, "the runtime is already recording to %s",
                      runtime->recorder->path);
    tinct_status status = runtime_need_device(runtime);
    if (status || (status = runtime_wait(runtime)))
        return status;
    recorder *self = calloc(1, sizeof *self + strlen(path) + 1);
    if (!self)
        return report_no_memory();
    int failure = os_begin_replacing(&self->file, path, UNFINISHED_SUFFIX);
    if (failure) {
        free(self);
        return refuse_file(path, failure);
    }
    self->runtime = runtime;
    self->path = memcpy(self + 1, path, strlen(path) + 1);
    self->archive = archive_start(self->file.stream, ARCHIVE_TRACE);
    runtime->recorder = self;
    record(runtime, put_start, (action){0});
    return self->failure.status ? record_stop(runtime) : TINCT_OK;
}

tinct_status tinct_record_start(tinct_runtime *runtime, const char *path)
{
    runtime_lock(runtime);
    return runtime_unlock(runtime, record_start(runtime, path));
}

tinct_status tinct_record_stop(tinct_runtime *runtime)
{
    runtime_lock(runtime);
    return runtime_unlock(runtime, record_stop(runtime));
}

void tinct_record_discard(tinct_runtime *runtime)
{
    runtime_lock(runtime);
    runtime_unlock(runtime,
                   runtime->recorder ? close_recorder(runtime->recorder, OS_DISCARD) : TINCT_OK);
}
