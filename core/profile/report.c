/* A profile as rows, as tables and as a timeline. */
#include <inttypes.h>
#include <stdlib.h>

#include "format/json.h"
#include "profiler.h"

typedef struct snapshot {
    tinct_profile profile;
    tinct_arena arena;
    tinct_runtime *runtime;
    const char *path;
} snapshot;

static int costliest_first(const void *left, const void *right)
{
    double a = (*(const timer *const *)left)->use.total;
    double b = (*(const timer *const *)right)->use.total;
    return (a < b) - (a > b);
}

static void list_times(snapshot *self, profiler *from)
{
    tinct_arena *arena = &self->arena;
    TINCT_LIST(tinct_time_use) rows = {0};
    if (from->kernels.count)
        qsort((void *)from->kernels.items, from->kernels.count, sizeof(timer *), costliest_first);
    for (uint32_t k = 0; k < from->kernels.count; k++) {
        const timer *whole = from->kernels.items[k];
        for (uint32_t task = 0; task <= whole->tasks.count; task++) {
            tinct_time_use row = (task ? whole->tasks.items[task - 1] : whole)->use;
            row.kernel = tinct_format(arena, "%s", row.kernel);
            row.task = row.task ? tinct_format(arena, "%s", row.task) : NULL;
            if (row.count)
                TINCT_PUSH(arena, rows, row);
        }
    }
    self->profile.times = rows.items;
    self->profile.time_count = rows.count;
}

static const char *time_table(tinct_arena *arena, const tinct_profile *of)
{
    const tinct_time_use *rows = of->times;
    double total = 0;
    for (size_t k = 0; k < of->time_count; k++)
        total += rows[k].task ? 0 : rows[k].total;
    tinct_text text = {.arena = arena};
    tinct_appendf(&text,
                  " share   total ms    count    mean ms     min ms     max ms  kernel, task\n");
    for (size_t k = 0; k < of->time_count; k++) {
        tinct_time_use row = rows[k];
        tinct_appendf(&text, "%5.1f%% %10.3f %8" PRIu64 " %10.3f %10.3f %10.3f  %s%s\n",
                      total > 0 ? 100 * row.total / total : 0, 1e3 * row.total, row.count,
                      1e3 * row.total / (double)row.count, 1e3 * row.least, 1e3 * row.most,
                      row.task ? "  " : "", row.task ? row.task : row.kernel);
    }
    return text.chars;
}

static const char *memory_table(tinct_arena *arena, const tinct_profile *of)
{
    tinct_text text = {.arena = arena};
    tinct_appendf(&text, "         bytes     blocks  tree, node\n");
    for (size_t k = 0; k < of->memory_count; k++) {
        tinct_memory_use row = of->memory[k];
        tinct_appendf(&text, "%14" PRIu64 " %10s  %*s%s\n", row.bytes,
                      row.has_blocks ? tinct_format(arena, "%" PRIu64, row.blocks) : "",
                      2 * (int)row.depth, "", row.name);
    }
    return text.chars;
}

static void take_snapshot(void *data)
{
    snapshot *self = data;
    if (self->runtime->profiler)
        list_times(self, self->runtime->profiler);
    survey_memory(self->runtime, &self->arena, &self->profile);
    self->profile.time_table = time_table(&self->arena, &self->profile);
    self->profile.memory_table = memory_table(&self->arena, &self->profile);
}

tinct_status tinct_profile_create(tinct_runtime *runtime, tinct_profile **profile)
{
    snapshot *self = calloc(1, sizeof *self);
    *profile = NULL;
    if (!self)
        return report_no_memory();
    self->runtime = runtime;
    runtime_lock(runtime);
    tinct_status status = runtime_unlock(runtime, attempt(&self->arena, take_snapshot, self));
    if (status)
        tinct_profile_destroy(&self->profile);
    else
        *profile = &self->profile;
    return status;
}

void tinct_profile_destroy(tinct_profile *profile)
{
    snapshot *self = (snapshot *)profile;
    if (self)
        tinct_arena_free(&self->arena);
    free(self);
}

/* The timeline. */

static void put_microseconds(tinct_text *out, const char *key, int64_t nanoseconds)
{
    json_put_json(out, key,
                  tinct_format(out->arena, "%" PRId64 ".%03d", nanoseconds / 1000,
                               (int)(nanoseconds % 1000)));
}

/* Its ends are rounded, and not its length, so that a task stays within its kernel. */
static void put_event(tinct_text *out, const timed_event *event)
{
    const tinct_time_use *use = &event->of->use;
    int64_t start = (int64_t)(1e9 * event->start);
    json_open(out, NULL, '{');
    json_put_text(out, "name", use->task ? use->task : use->kernel);
    json_put_text(out, "cat", use->task ? "task" : "kernel");
    json_put_text(out, "ph", "X");
    put_microseconds(out, "ts", start);
    put_microseconds(out, "dur", (int64_t)(1e9 * event->end) - start);
    json_put_integer(out, "pid", 1);
    json_put_integer(out, "tid", 1);
    json_close(out, '}');
}

static void write_text(FILE *file, const void *data)
{
    const tinct_text *text = data;
    fwrite(text->chars, 1, text->size, file);
}

static void save_timeline(void *data)
{
    snapshot *self = data;
    const profiler *from = self->runtime->profiler;
    tinct_text out = {.arena = &self->arena};
    json_open(&out, NULL, '{');
    json_open(&out, "traceEvents", '[');
    for (uint32_t k = 0; from && k < from->events.count; k++)
        put_event(&out, &from->events.items[k]);
    json_close(&out, ']');
    json_put_integer(&out, "eventsLeftOut", from ? (int64_t)from->dropped : 0);
    json_close(&out, '}');
    replace_file(&self->arena, self->path, write_text, &out);
}

tinct_status tinct_profile_save_timeline(tinct_runtime *runtime, const char *path)
{
    snapshot job = {.runtime = runtime, .path = path};
    runtime_lock(runtime);
    tinct_status status = runtime_unlock(runtime, attempt(&job.arena, save_timeline, &job));
    tinct_arena_free(&job.arena);
    return status;
}
