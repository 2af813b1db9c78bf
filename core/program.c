/* Hands IR to the plugin. Equal IR shares one loaded program. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core.h"

static bool uses_counter(const tinct_function *functions, uint32_t count)
{
    for (uint32_t k = 0; k < count; k++)
        for (tinct_ref at = 0; at < functions[k].body.count; at++)
            if (functions[k].body.items[at].op == TINCT_OP_COUNTER)
                return true;
    return false;
}

bool ir_draws(const tinct_ir *ir)
{
    return uses_counter(ir->tasks.items, ir->tasks.count) ||
           uses_counter(ir->functions.items, ir->functions.count);
}

typedef struct printing {
    tinct_arena *arena;
    const tinct_ir *ir;
    program_source *source;
} printing;

static void print_ir(void *data)
{
    const printing *job = data;
    tinct_text text = {.arena = job->arena};
    tinct_ir_print(&text, job->ir);
    XXH128_hash_t hash = XXH3_128bits(text.chars, text.size);
    *job->source = (program_source){.ir = text.chars,
                                    .ir_size = text.size,
                                    .hash = {hash.low64, hash.high64},
                                    .features = tinct_ir_features(job->arena, job->ir),
                                    .result_size = job->ir->result_size,
                                    .draws = ir_draws(job->ir)};
}

tinct_status program_describe(tinct_arena *arena, const tinct_ir *ir, program_source *source)
{
    return attempt(arena, print_ir, &(printing){arena, ir, source});
}

static bool has_word(const char *words, const char *word, size_t size)
{
    for (size_t length; *(words += strspn(words, " ")); words += length)
        if ((length = strcspn(words, " ")) == size && !memcmp(words, word, size))
            return true;
    return false;
}

tinct_status program_check_features(const tinct_runtime *runtime, const program_source *source,
                                    const char *name)
{
    size_t size;
    for (const char *word = source->features; *(word += strspn(word, " ")); word += size)
        if (!has_word(runtime->info.features, word, size = strcspn(word, " ")))
            return report(TINCT_ERROR_UNSUPPORTED,
                          "the kernel %s needs the feature %.*s, which the backend %s lacks", name,
                          (int)size, word, runtime->info.backend);
    return TINCT_OK;
}

compile_job program_job(const tinct_runtime *runtime, const program_source *source,
                        const char *name, const char *target)
{
    return (compile_job){.table = runtime->plugin->program,
                         .device = runtime->device,
                         .request = {TINCT_HEADER(tinct_compile_request), source->ir,
                                     source->ir_size, target, name}};
}

/* It has its own copies of the IR and the name, since it may outlive their module. */
static program *program_create(const tinct_runtime *runtime, program_source source,
                               const char *name)
{
    program *self = calloc(1, sizeof *self + source.ir_size + 1 + strlen(name) + 1);
    if (!self)
        return NULL;
    char *ir = (char *)(self + 1), *own_name = ir + source.ir_size + 1;
    if (source.ir)
        source.ir = memcpy(ir, source.ir, source.ir_size);
    memcpy(own_name, name, strlen(name) + 1);
    memcpy(self->hash, source.hash, sizeof self->hash);
    self->job = program_job(runtime, &source, own_name, NULL);
    return self;
}

/* Code that the plugin will not take is compiled again, if there is IR. */
static tinct_status load_stored(tinct_runtime *runtime, program *self, const program_source *source,
                                const char *name)
{
    tinct_error error = {0};
    tinct_program *loaded;
    tinct_status status =
        self->job.table->load(runtime->device, source->code, source->code_size, &loaded, &error);
    if (!status)
        self->loaded = loaded;
    else if (status != TINCT_ERROR_UNSUPPORTED || !source->ir)
        return report(status, "the backend %s cannot load %s: %s", runtime->info.backend, name,
                      error.message);
    return TINCT_OK;
}

static int compare_programs(const void *left, const void *right)
{
    const program *a = left, *b = right;
    size_t x = a->job.request.ir_size, y = b->job.request.ir_size;
    return x != y ? (x > y) - (x < y) : memcmp(a->hash, b->hash, sizeof a->hash);
}

/* NULL if there is no memory. */
static program *find_or_create(tinct_runtime *runtime, const program_source *source,
                               const char *name)
{
    program *made = program_create(runtime, *source, name);
    program **place = made ? tsearch(made, &runtime->programs, compare_programs) : NULL;
    if (!place || *place != made)
        free(made);
    return place ? *place : NULL;
}

tinct_status program_acquire(tinct_runtime *runtime, const program_source *source, const char *name,
                             program **result)
{
    tinct_status status = program_check_features(runtime, source, name);
    if (status)
        return status;
    program *self = find_or_create(runtime, source, name);
    if (!self)
        return report_no_memory();
    self->users++;
    if (source->code && !self->loaded && (status = load_stored(runtime, self, source, name))) {
        program_release(runtime, self);
        return status;
    }
    *result = self;
    return TINCT_OK;
}

void program_start(tinct_runtime *runtime, program *self)
{
    if (!self->loaded)
        job_start(runtime->workers, &self->job);
}

tinct_status program_finish(tinct_runtime *runtime, program *self, const char *name)
{
    if (self->loaded)
        return TINCT_OK;
    compile_job *job = &self->job;
    tinct_program *loaded = NULL;
    tinct_status status = job_finish(runtime->workers, job);
    if (!status)
        status = job->table->load(runtime->device, job->code.bytes, job->code.size, &loaded,
                                  &job->error);
    job_end(runtime->workers, job);
    if (status)
        return report(status, "the backend %s cannot compile %s: %s", runtime->info.backend, name,
                      job->error.message);
    self->loaded = loaded;
    return TINCT_OK;
}

void program_release(tinct_runtime *runtime, program *self)
{
    if (--self->users)
        return;
    job_end(runtime->workers, &self->job);
    if (self->loaded)
        runtime->plugin->program->release(runtime->device, self->loaded);
    tdelete(self, &runtime->programs, compare_programs);
    free(self);
}

tinct_status program_emit(tinct_runtime *runtime, tinct_arena *scratch, const tinct_ir *ir,
                          const char *name, const char *format, const char *target, char **text)
{
    program_source source;
    tinct_status status = program_describe(scratch, ir, &source);
    if (status || !strcmp(format, "ir"))
        return status ? status : hand_over(source.ir, text);
    if (!target && (status = program_check_features(runtime, &source, name)))
        return status;
    compile_job job = program_job(runtime, &source, name, target);
    if (!job.table->export_as)
        return report(TINCT_ERROR_UNSUPPORTED, "the backend %s cannot emit %s",
                      runtime->info.backend, format);
    status = job.table->export_as(job.device, &job.request, format,
                                  &(tinct_sink){&job.code, collect_output}, &job.error);
    status = status ? report(status, "%s", job.error.message)
                    : hand_over(job.code.bytes ? job.code.bytes : "", text);
    free(job.code.bytes);
    return status;
}
