/* Choosing a backend and opening its device. */
#include <stdlib.h>
#include <string.h>

#include "core.h"
#include "tinct/gradients.h"

const char *tinct_version(void)
{
    return TINCT_VERSION;
}

static void adopt(tinct_runtime *self, const candidate *found, int32_t device,
                  const tinct_device_info *info)
{
    self->plugin = found->plugin;
    self->executor = found->plugin->executor;
    self->info = (tinct_runtime_info){.backend = found->name,
                                      .plugin = found->path,
                                      .device = device,
                                      .name = info->name,
                                      .target = info->target,
                                      .features = info->features ? info->features : "",
                                      .memory = info->memory,
                                      .host_memory = info->flags & TINCT_DEVICE_HOST_MEMORY};
}

/* Wrong settings raise, since falling back would hide the mistake. */
static bool try_open(tinct_runtime *self, candidate *found, int32_t device)
{
    survey *all = &self->survey;
    if (self->options.compile_only)
        device = TINCT_NO_DEVICE;
    else if (!candidate_probe(all, found))
        return false;
    else if ((uint32_t)device >= found->devices)
        return candidate_reject(all, found, "there is no device %d; the last is %u", device,
                                found->devices - 1);
    tinct_open_request request = {TINCT_HEADER(tinct_open_request), &self->host,
                                  settings_section(&all->settings, found->name),
                                  all->settings.cache, device};
    const tinct_device_info *info = NULL;
    tinct_error error = {0};
    tinct_status status = found->plugin->open(&request, &self->device, &info, &error);
    if (status == TINCT_ERROR_CONFIG)
        tinct_raise(all->arena, status, "in the config of the backend %s: %s", found->name,
                    error.message);
    if (status)
        return candidate_reject(all, found, "it failed to open: %s", error.message);
    adopt(self, found, device, info);
    return true;
}

static candidate *best_remaining(survey *all)
{
    candidate *best = NULL;
    for (uint32_t k = 0; k < all->candidates.count; k++) {
        candidate *found = survey_find(all, all->candidates.items[k].name);
        if (found && candidate_probe(all, found) && found->rank >= 0 &&
            (!best || found->rank > best->rank))
            best = found;
    }
    return best;
}

static bool try_choice(tinct_runtime *self, backend_choice choice)
{
    if (strcmp(choice.name, "auto") != 0) {
        candidate *found = survey_find(&self->survey, choice.name);
        if (found && found->devices)
            found->problem = NULL; /* it was about another device */
        return found && try_open(self, found, choice.device);
    }
    for (candidate *best; (best = best_remaining(&self->survey));)
        if (try_open(self, best, choice.device))
            return true;
    return false;
}

static void log_oddities(tinct_runtime *self)
{
    const survey *all = &self->survey;
    for (uint32_t k = 0; k < all->candidates.count; k++) {
        const candidate *found = &all->candidates.items[k];
        if (found->problem)
            runtime_log(self, found->plugin ? TINCT_LOG_INFO : TINCT_LOG_WARNING,
                        tinct_format(all->arena, "skipped %s: %s", found->path, found->problem));
    }
    for (uint32_t k = 0; k < all->settings.sections.count; k++) {
        const char *name = all->settings.sections.items[k].name;
        if (!survey_has(all, name))
            runtime_log(self, TINCT_LOG_WARNING,
                        tinct_format(all->arena,
                                     "the config has settings for \"%s\", but there is no such "
                                     "backend here",
                                     name));
    }
}

static void open_backend(void *data)
{
    tinct_runtime *self = data;
    const settings *config = &self->survey.settings;
    tinct_text wanted = {.arena = &self->arena};
    tinct_appendf(&wanted, "cannot use the backend");
    for (uint32_t k = 0; k < config->backends.count; k++) {
        backend_choice choice = config->backends.items[k];
        if (try_choice(self, choice)) {
            log_oddities(self);
            return;
        }
        tinct_appendf(&wanted, "%s %s", k ? " or" : "", choice.name);
        if (strcmp(choice.name, "auto") != 0 && !survey_has(&self->survey, choice.name))
            tinct_appendf(&wanted, " (no libtinct-%s.so was found)", choice.name);
    }
    survey_report(&self->survey, wanted.chars);
}

static tinct_status start(tinct_runtime *self)
{
    if (!self->options.allocate != !self->options.deallocate)
        return report(TINCT_ERROR_ARGUMENT, "give both `allocate` and `deallocate`, or neither");
    if (!(self->lock = os_map(sizeof(lock), OS_UNFORKED)) || !(self->workers = workers_create()))
        return report_no_memory();
    self->host = services_for(self);
    tinct_status status = survey_start(&self->survey, &self->arena, &self->options);
    if (!status)
        status = attempt(&self->arena, open_backend, self);
    return status || self->plugin ? status : TINCT_ERROR_UNAVAILABLE;
}

tinct_status tinct_runtime_create(const tinct_options *options, tinct_runtime **runtime)
{
    *runtime = NULL;
    tinct_runtime *self = calloc(1, sizeof *self);
    if (!self)
        return report_no_memory();
    if (options)
        self->options = *options;
    tinct_status status = start(self);
    if (status)
        tinct_runtime_destroy(self);
    else
        *runtime = self;
    return status;
}

void tinct_runtime_destroy(tinct_runtime *runtime)
{
    if (!runtime)
        return;
    if (runtime->plugin)
        tinct_tape_discard(runtime);
    record_stop(runtime);
    profile_end(runtime);
    while (!LIST_EMPTY(&runtime->modules))
        module_free(LIST_FIRST(&runtime->modules));
    while (!LIST_EMPTY(&runtime->arrays))
        array_free(LIST_FIRST(&runtime->arrays));
    workers_destroy(runtime->workers);
    if (runtime->plugin)
        runtime->plugin->close(runtime->device);
    externals_close(&runtime->externals);
    os_unmap(runtime->lock, sizeof(lock));
    tinct_arena_free(&runtime->arena);
    free(runtime);
}

const tinct_runtime_info *tinct_runtime_describe(const tinct_runtime *runtime)
{
    return &runtime->info;
}

const void *runtime_extension(const tinct_runtime *runtime, const char *name, uint32_t version)
{
    return runtime->plugin->extension ? runtime->plugin->extension(name, version) : NULL;
}

tinct_status runtime_need_device(const tinct_runtime *runtime)
{
    if (runtime->options.compile_only)
        return report(TINCT_ERROR_UNAVAILABLE,
                      "this needs a device, but the runtime only compiles");
    return TINCT_OK;
}

tinct_status runtime_wait(tinct_runtime *runtime)
{
    tinct_error error;
    if (runtime->options.compile_only)
        return TINCT_OK;
    return device_result(runtime->executor->synchronise(runtime->device, &error), &error);
}

tinct_status runtime_allocate(tinct_runtime *runtime, uint64_t size, tinct_buffer *buffer)
{
    tinct_error error;
    tinct_status status = runtime_need_device(runtime);
    if (status)
        return status;
    status = runtime->executor->allocate(runtime->device, size, size, buffer, &error);
    if (!status)
        record_buffer(runtime, buffer);
    return device_result(status, &error);
}

void runtime_deallocate(tinct_runtime *runtime, const tinct_buffer *buffer)
{
    record_release(runtime, buffer);
    runtime->executor->deallocate(runtime->device, buffer);
}

tinct_status runtime_read(tinct_runtime *runtime, void *to, uint64_t from, uint64_t size)
{
    tinct_error error;
    return device_result(runtime->executor->read(runtime->device, to, from, size, &error), &error);
}

tinct_status runtime_write(tinct_runtime *runtime, uint64_t to, const void *from, uint64_t size)
{
    tinct_error error;
    record_change(runtime, to, size);
    return device_result(runtime->executor->write(runtime->device, to, from, size, &error), &error);
}

tinct_status runtime_run(tinct_runtime *runtime, program *code, const tinct_launch_request *request)
{
    tinct_error error;
    tinct_status status = program_finish(runtime, code, code->job.request.name);
    if (status)
        return status;
    status = runtime->executor->launch(runtime->device, code->loaded, request, &error);
    return status ? device_result(status, &error) : runtime_wait(runtime);
}

tinct_status tinct_runtime_synchronise(tinct_runtime *runtime)
{
    runtime_lock(runtime);
    return runtime_unlock(runtime, runtime_wait(runtime));
}

void tinct_runtime_cancel(tinct_runtime *runtime)
{
    if (runtime->executor->cancel && !runtime->options.compile_only)
        runtime->executor->cancel(runtime->device);
}
