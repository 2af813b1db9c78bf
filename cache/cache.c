/* A plugin's view of the cache: look up, or compile and store. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

/* One call of tinct_cache_compile. */
typedef struct lookup {
    tinct_cache *cache;
    const tinct_cache_job *job;
    digest key;
    os_file folder; /* OS_NO_FILE if the cache cannot be used */
    tinct_arena arena;
    tinct_text output; /* what the plugin has written */
} lookup;

/* Once for each device, since the cause is unlikely to go away. */
static void warn(tinct_cache *cache, const char *cause)
{
    if (!cache->host || !cache->host->log || atomic_exchange(&cache->warned, true))
        return;
    char message[TINCT_MESSAGE_SIZE];
    (void)snprintf(message, sizeof message, "compiled kernels are not being kept in %s/%s: %s",
                   cache->settings.directory, cache->backend, cause);
    cache->host->log(cache->host->user, TINCT_LOG_WARNING, message);
}

static void copy_backend(void *data)
{
    tinct_cache *cache = data;
    cache->backend = tinct_clone(&cache->arena, cache->backend, strlen(cache->backend), 1);
}

tinct_status tinct_cache_open(const tinct_open_request *request, const char *backend,
                              tinct_cache **cache, tinct_error *error)
{
    *cache = NULL;
    if (!request->cache_config)
        return TINCT_OK;
    tinct_cache *opened = calloc(1, sizeof *opened);
    if (!opened)
        return tinct_fail_no_memory(error);
    opened->host = request->host;
    opened->backend = backend;
    tinct_status status =
        tinct_store_read_settings(&opened->arena, request->cache_config, &opened->settings, error);
    if (!status)
        status = tinct_protect(&opened->arena, copy_backend, opened, error);
    if (!status && opened->settings.enabled && opened->settings.directory) {
        if (cache_find_build(&opened->build))
            *cache = opened;
        else
            warn(opened, "the plugin was linked without --build-id");
    }
    if (!*cache)
        tinct_cache_close(opened);
    return status;
}

void tinct_cache_close(tinct_cache *cache)
{
    if (cache)
        tinct_arena_free(&cache->arena);
    free(cache);
}

tinct_cache_counts tinct_cache_count(const tinct_cache *cache)
{
    return cache ? (tinct_cache_counts){cache->hits, cache->misses} : (tinct_cache_counts){0};
}

static span output_of(const lookup *l)
{
    return (span){l->output.chars, l->output.size};
}

static void store(const lookup *l, const char *form, span contents)
{
    file_name name = cache_name_for(l->cache->build, l->key, form);
    int failure = cache_publish(l->folder, &name, contents);
    if (!failure)
        cache_account_for(l->cache, l->folder, contents.size);
    else if (failure != ENOENT) /* which only means that the cache was cleaned meanwhile */
        warn(l->cache, strerror(failure));
}

static void store_code(void *data)
{
    lookup *l = data;
    store(l, ENTRY_FORM, cache_pack_entry(&l->arena, l->key, l->job, output_of(l)));
}

/* A form that this plugin does not have is no fault: the setting is shared by all. */
static void keep_form(lookup *l, const char *form)
{
    const tinct_cache_job *job = l->job;
    if (!os_examine(l->folder, cache_name_for(l->cache->build, l->key, form).chars, true,
                    &(os_facts){0}))
        return;
    const tinct_sink sink = tinct_text_sink(&l->output);
    tinct_error ignored;
    l->output.size = 0;
    if (!strcmp(form, "ir"))
        store(l, form, (span){job->request->ir, job->request->ir_size});
    else if (job->export_as && !job->export_as(job->device, job->request, form, &sink, &ignored))
        store(l, form, output_of(l));
}

static tinct_status deliver(const tinct_sink *sink, span code, tinct_error *error)
{
    if (code.size && sink->write(sink->user, code.bytes, code.size))
        return tinct_fail_no_memory(error);
    return TINCT_OK;
}

static tinct_status compile_afresh(const tinct_cache_job *job, const tinct_sink *code,
                                   tinct_error *error)
{
    return job->compile ? job->compile(job->device, job->request, code, error)
                        : job->export_as(job->device, job->request, NULL, code, error);
}

static tinct_status look_up(lookup *l, const tinct_sink *sink, tinct_error *error)
{
    const tinct_cache_job *job = l->job;
    file_name name = cache_name_for(l->cache->build, l->key, ENTRY_FORM);
    span code;
    void *memory;
    if (l->folder != OS_NO_FILE && cache_read_entry(l->folder, &name, l->key, &code, &memory)) {
        l->cache->hits++;
        tinct_status status = deliver(sink, code, error);
        free(memory);
        return status;
    }
    l->cache->misses++;
    const tinct_sink output = tinct_text_sink(&l->output);
    tinct_status status = compile_afresh(job, &output, error);
    if (status)
        return status;
    tinct_error ignored;
    if (l->folder != OS_NO_FILE)
        (void)tinct_protect(&l->arena, store_code, l, &ignored);
    return deliver(sink, output_of(l), error);
}

tinct_status tinct_cache_compile(tinct_cache *cache, const tinct_cache_job *job,
                                 const tinct_sink *code, tinct_error *error)
{
    if (!cache)
        return compile_afresh(job, code, error);
    lookup l = {.cache = cache, .job = job, .key = cache_key_for(cache, job)};
    l.output.arena = &l.arena;
    int failure = cache_open_folder(cache, &l.folder);
    if (failure)
        warn(cache, failure == EPERM ? "other users can write there" : strerror(failure));
    tinct_status status = look_up(&l, code, error);
    if (l.folder != OS_NO_FILE) {
        for (const char *const *form = cache->settings.keep; !status && *form; form++)
            keep_form(&l, *form);
        os_close(l.folder);
    }
    tinct_arena_free(&l.arena);
    return status;
}
