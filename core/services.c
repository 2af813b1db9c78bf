/* What a device tells the host: log messages, kernels' output and faults. */
#include <stdio.h>
#include <string.h>

#include "core.h"

void runtime_log(const tinct_runtime *runtime, tinct_log_level level, const char *message)
{
    if (runtime->options.log)
        runtime->options.log(runtime->options.user, level, message);
}

void runtime_print(const tinct_runtime *runtime, const char *text, size_t size)
{
    if (runtime->options.print)
        runtime->options.print(runtime->options.user, text, size);
    else
        fwrite(text, 1, size, stdout);
}

/* A print or a check that has been reached. */
typedef struct event {
    const kernel_site *site;
    const uint64_t *values;
    uint32_t count;
    tinct_text text;
} event;

static const kernel_site *site_of(const specialisation *origin, uint32_t number)
{
    return origin && number < origin->plan.site_count ? &origin->plan.sites[number] : NULL;
}

static void describe_event(void *data)
{
    event *self = data;
    tinct_append(&self->text, "", 0);
    site_describe(&self->text, self->site, self->values, self->count);
}

static void on_print(void *user, void *origin, uint32_t site, const uint64_t *values,
                     uint32_t count)
{
    tinct_arena arena = {0};
    tinct_error error;
    event print = {site_of(origin, site), values, count, {.arena = &arena}};
    if (print.site && !tinct_protect(&arena, describe_event, &print, &error))
        runtime_print(user, print.text.chars, print.text.size);
    else
        runtime_log(user, TINCT_LOG_WARNING, "a kernel's output was lost");
    tinct_arena_free(&arena);
}

static tinct_status report_fault(const tinct_fault *fault)
{
    static const char *const exceptions[] = {[SITE_ASSERT] = "AssertionError",
                                             [SITE_INDEX] = "IndexError",
                                             [SITE_DIVISION] = "ZeroDivisionError",
                                             [SITE_MEMORY] = "MemoryError"};
    tinct_arena arena = {0};
    event check = {
        site_of(fault->origin, fault->site), fault->values, fault->count, {.arena = &arena}};
    if (!check.site || check.count > TINCT_FAULT_VALUES)
        return report(TINCT_ERROR_INTERNAL, "the backend reported a fault at no known site");
    tinct_status status = attempt(&arena, describe_event, &check);
    if (!status) {
        size_t size = check.text.size;
        size -= size && check.text.chars[size - 1] == '\n';
        site_kind kind = check.site->kind;
        status = report(kind == SITE_MEMORY ? TINCT_ERROR_MEMORY : TINCT_ERROR_FAULT, "%.*s",
                        (int)size, check.text.chars);

        report_place(check.site->file, check.site->line, 0,
                     kind < TINCT_COUNT(exceptions) ? exceptions[kind] : NULL);
    }
    tinct_arena_free(&arena);
    return status;
}

tinct_status device_result(tinct_status status, const tinct_error *error)
{
    if (!status)
        return TINCT_OK;
    if (status == TINCT_ERROR_FAULT)
        return report_fault(&error->fault);
    return report(status, "%.*s", TINCT_MESSAGE_SIZE, error->message);
}

static void on_log(void *user, tinct_log_level level, const char *message)
{
    runtime_log(user, level, message);
}

static void *on_allocate(void *user, size_t size, size_t alignment)
{
    const tinct_options *options = &((tinct_runtime *)user)->options;
    return options->allocate(options->user, size, alignment);
}

static void on_deallocate(void *user, void *memory, size_t size)
{
    const tinct_options *options = &((tinct_runtime *)user)->options;
    options->deallocate(options->user, memory, size);
}

static void on_parallel_for(void *user, uint32_t count, void (*job)(void *, uint32_t), void *data)
{
    const tinct_options *options = &((tinct_runtime *)user)->options;
    options->parallel_for(options->user, count, job, data);
}

tinct_host services_for(tinct_runtime *runtime)
{
    const tinct_options *options = &runtime->options;
    return (tinct_host){.header = TINCT_HEADER(tinct_host),
                        .user = runtime,
                        .log = on_log,
                        .print = on_print,
                        .allocate = options->allocate ? on_allocate : NULL,
                        .deallocate = options->deallocate ? on_deallocate : NULL,
                        .parallel_for = options->parallel_for ? on_parallel_for : NULL};
}
