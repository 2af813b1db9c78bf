/* Hands IR to the plugin. Equal IR shares one loaded program. */
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core.h"

typedef struct submission {
    const tinct_ir *ir;
    const char *features; /* NULL if any will do */
    tinct_text text;
    const char *missing;
} submission;

static void print_ir(void *data)
{
    submission *job = data;
    if (job->features)
        job->missing = tinct_ir_missing_feature(job->text.arena, job->ir, job->features);
    tinct_ir_print(&job->text, job->ir);
}

static tinct_status make_request(const tinct_runtime *runtime, tinct_arena *scratch,
                                 const tinct_ir *ir, const char *features,
                                 tinct_compile_request *request)
{
    submission job = {ir, features, {.arena = scratch}, NULL};
    tinct_status status = attempt(scratch, print_ir, &job);
    if (!status && job.missing)
        return report(TINCT_ERROR_UNSUPPORTED,
                      "the kernel %s needs the feature %s, which the backend %s lacks",
                      request->name, job.missing, runtime->info.backend);
    request->header = (tinct_header)TINCT_HEADER(tinct_compile_request);
    request->ir = job.text.chars;
    request->ir_size = job.text.size;
    return status;
}

tinct_status collect_output(void *user, const void *bytes, size_t size)
{
    plugin_output *self = user;
    if (self->capacity - self->size <= size) {
        size_t capacity = 2 * self->size + size + 1;
        char *larger = realloc(self->bytes, capacity);
        if (!larger)
            return TINCT_ERROR_MEMORY;
        self->bytes = larger;
        self->capacity = capacity;
    }
    if (size)
        memcpy(self->bytes + self->size, bytes, size);
    self->size += size;
    self->bytes[self->size] = '\0';
    return TINCT_OK;
}

static tinct_status compile_and_load(tinct_runtime *runtime, const tinct_compile_request *request,
                                     tinct_program **loaded)
{
    const tinct_program_table *table = runtime->plugin->program;
    plugin_output code = {0};
    tinct_error error = {0};
    tinct_status status =
        table->compile(runtime->device, request, &(tinct_sink){&code, collect_output}, &error);
    if (!status)
        status = table->load(runtime->device, code.bytes, code.size, loaded, &error);
    free(code.bytes);
    if (status)
        return report(status, "the backend %s cannot compile %s: %s", runtime->info.backend,
                      request->name, error.message);
    return TINCT_OK;
}

tinct_status program_acquire(tinct_runtime *runtime, tinct_arena *scratch, const tinct_ir *ir,
                             const char *name, program **result)
{
    tinct_compile_request request = {.name = name};
    tinct_status status = make_request(runtime, scratch, ir, runtime->info.features, &request);
    if (status)
        return status;
    XXH128_hash_t hash = XXH3_128bits(request.ir, request.ir_size);
    size_t bucket = hash.low64 % PROGRAM_BUCKETS;
    program *self = LIST_FIRST(&runtime->programs[bucket]);
    while (self && (self->hash[0] != hash.low64 || self->hash[1] != hash.high64))
        self = LIST_NEXT(self, link);
    if (!self) {
        if (!(self = malloc(sizeof *self)))
            return report_no_memory();
        *self = (program){.hash = {hash.low64, hash.high64}};
        if ((status = compile_and_load(runtime, &request, &self->loaded))) {
            free(self);
            return status;
        }
        LIST_INSERT_HEAD(&runtime->programs[bucket], self, link);
    }
    self->users++;
    *result = self;
    return TINCT_OK;
}

void program_release(tinct_runtime *runtime, program *self)
{
    if (--self->users)
        return;
    runtime->plugin->program->release(runtime->device, self->loaded);
    LIST_REMOVE(self, link);
    free(self);
}

tinct_status program_emit(tinct_runtime *runtime, tinct_arena *scratch, const tinct_ir *ir,
                          const char *name, const char *format, const char *target, char **text)
{
    bool plain = !strcmp(format, "ir");
    tinct_compile_request request = {.name = name, .target = target};
    const char *features = plain || target ? NULL : runtime->info.features;
    tinct_status status = make_request(runtime, scratch, ir, features, &request);
    if (status || plain)
        return status ? status : hand_over(request.ir, text);
    if (!runtime->plugin->program->export_as)
        return report(TINCT_ERROR_UNSUPPORTED, "the backend %s cannot emit %s",
                      runtime->info.backend, format);
    plugin_output listing = {0};
    tinct_error error = {0};
    status = runtime->plugin->program->export_as(runtime->device, &request, format,
                                                 &(tinct_sink){&listing, collect_output}, &error);
    status = status ? report(status, "%s", error.message)
                    : hand_over(listing.bytes ? listing.bytes : "", text);
    free(listing.bytes);
    return status;
}
