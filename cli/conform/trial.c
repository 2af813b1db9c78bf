/* A case's verdict, its device and its kernels. */
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Verdicts. */

TINCT_PRINTF(3, 0)
static _Noreturn void conclude(trial *t, verdict outcome, const char *format, va_list args)
{
    os_lock(&t->report->lock); /* of several threads, the first one speaks */
    vsnprintf(t->report->message, sizeof t->report->message, format, args);
    t->report->verdict = outcome;
    _Exit(0);
}

void trial_fail(trial *t, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    conclude(t, VERDICT_FAILED, format, args);
}

void trial_skip(trial *t, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    conclude(t, VERDICT_SKIPPED, format, args);
}

static const char *status_name(tinct_status status)
{
    static const char *const names[] = {"OK",          "ARGUMENT",    "MEMORY",  "IO",    "CONFIG",
                                        "UNAVAILABLE", "UNSUPPORTED", "COMPILE", "LIMIT", "FAULT",
                                        "CANCELLED",   "DEVICE",      "INTERNAL"};
    return (size_t)status < TINCT_COUNT(names) ? names[status] : "(unknown)";
}

void trial_expect_status(trial *t, tinct_status expected, tinct_status status, const char *what)
{
    const char *message = status ? t->error.message : "";
    REQUIRE(t, status == expected, "%s\nexpected: status %s\nactual:   status %s  %.*s", what,
            status_name(expected), status_name(status), TINCT_MESSAGE_SIZE, message);
    if (status == TINCT_OK)
        return;
    REQUIRE(t, t->error.status == status && *message && memchr(message, 0, TINCT_MESSAGE_SIZE),
            "%s returned status %s, but did not fill in its error", what, status_name(status));
    t->error.status = TINCT_OK;
    t->error.message[0] = '\0';
}

/* The device. */

static void ignore_log(void *user, tinct_log_level level, const char *message)
{
    (void)user;
    (void)level;
    (void)message;
}

static void record_print(void *user, void *origin, uint32_t site, const uint64_t *values,
                         uint32_t count)
{
    trial *t = user;
    uint32_t k = t->print_count++;
    if (!t->prints || k >= TRIAL_PRINTS)
        return;
    t->prints[k] = (trial_print){.origin = origin, .site = site, .count = count};
    for (uint32_t v = 0; v < count && v < TRIAL_PRINT_VALUES; v++)
        t->prints[k].values[v] = values[v];
}

static void check_table(trial *t, const void *table, uint32_t least, const char *name)
{
    const tinct_header *header = table;
    REQUIRE(t, header, "the plugin has no %s", name);
    REQUIRE(t, header->major == TINCT_ABI_MAJOR, "the %s has ABI version %d.%d, not %d.x", name,
            header->major, header->minor, TINCT_ABI_MAJOR);
    REQUIRE(t, header->size >= least, "the %s has %u bytes, fewer than the %u of ABI 1.0", name,
            header->size, least);
}

#define REQUIRE_SLOT(t, table, slot) REQUIRE(t, (table)->slot, "the plugin lacks `" #slot "`")

static void check_slots(trial *t)
{
    REQUIRE_SLOT(t, t->plugin, description);
    REQUIRE_SLOT(t, t->plugin, probe);
    REQUIRE_SLOT(t, t->plugin, open);
    REQUIRE_SLOT(t, t->plugin, close);
    REQUIRE_SLOT(t, t->plugin->program, compile);
    REQUIRE_SLOT(t, t->plugin->program, load);
    REQUIRE_SLOT(t, t->plugin->program, release);
    REQUIRE_SLOT(t, t->executor, allocate);
    REQUIRE_SLOT(t, t->executor, grow);
    REQUIRE_SLOT(t, t->executor, deallocate);
    REQUIRE_SLOT(t, t->executor, write);
    REQUIRE_SLOT(t, t->executor, read);
    REQUIRE_SLOT(t, t->executor, copy);
    REQUIRE_SLOT(t, t->executor, fill);
    REQUIRE_SLOT(t, t->executor, launch);
    REQUIRE_SLOT(t, t->executor, synchronise);
}

void trial_load_plugin(trial *t)
{
    void *library = os_open_library(t->subject->path, 0);
    REQUIRE(t, library, "%s", os_library_problem());
    const tinct_plugin *(*entry)(void) = os_find_symbol(library, "tinct_plugin_entry");
    REQUIRE(t, entry, "the library does not export tinct_plugin_entry");
    t->plugin = entry();
    check_table(t, t->plugin, TINCT_PLUGIN_MIN_SIZE, "plugin table");
    check_table(t, t->plugin->program, TINCT_PROGRAM_TABLE_MIN_SIZE, "program table");
    check_table(t, t->plugin->executor, TINCT_EXECUTOR_TABLE_MIN_SIZE, "executor table");
    t->executor = t->plugin->executor;
    check_slots(t);
}

tinct_open_request trial_open_request(const trial *t)
{
    return (tinct_open_request){.header = TINCT_HEADER(tinct_open_request),
                                .host = &t->host,
                                .config = t->subject->config,
                                .device = t->subject->device};
}

void trial_open(trial *t)
{
    if (!t->plugin)
        trial_load_plugin(t);
    tinct_open_request request = trial_open_request(t);
    trial_expect_status(t, TINCT_OK, t->plugin->open(&request, &t->device, &t->info, &t->error),
                        "open");
    check_table(t, t->info, offsetof(tinct_device_info, flags) + sizeof t->info->flags,
                "device info");
    REQUIRE(t, t->info->name && t->info->target && t->info->features,
            "the device info lacks a name, a target or a list of features");
}

void trial_close(trial *t)
{
    trial_free_buffers(t);
    while (t->programs.count)
        t->plugin->program->release(t->device, t->programs.items[--t->programs.count]);
    t->plugin->close(t->device);
    t->device = NULL;
}

typedef struct performance {
    trial *t;
    const trial_case *which;
} performance;

static void perform(void *data)
{
    const performance *p = data;
    if (!p->which->opens_itself)
        trial_open(p->t);
    p->which->run(p->t);
    if (p->t->device)
        trial_close(p->t);
}

void trial_perform(trial *t, const trial_case *which)
{
    t->host = (tinct_host){
        .header = TINCT_HEADER(tinct_host), .user = t, .log = ignore_log, .print = record_print};
    tinct_error error;
    if (tinct_protect(&t->arena, perform, &(performance){t, which}, &error))
        trial_fail(t, "the suite itself failed: %s", error.message);
    tinct_arena_free(&t->arena);
}

/* Kernels. */

const tinct_ir *trial_parse(trial *t, const char *source)
{
    tinct_text text = {.arena = &t->arena};
    tinct_appendf(&text, "tinct 1.0\n");
    for (const char *c = source; *c; c++) {
        if (*c != '$')
            tinct_append(&text, *c == ';' ? "\n" : c, 1);
        else if (*++c == 'T')
            tinct_appendf(&text, "%s", tinct_type_name(t->type));
        else
            tinct_appendf(&text, "%u", tinct_type_size(t->type));
    }
    return tinct_ir_read(&t->arena, text.chars, text.size);
}

tinct_compile_request trial_compile_request(trial *t, const char *source)
{
    const tinct_ir *ir = trial_parse(t, source);
    const char *missing = tinct_ir_missing_feature(&t->arena, ir, t->info->features);
    if (missing)
        trial_skip(t, "needs the feature %s", missing);
    tinct_text text = {.arena = &t->arena};
    tinct_ir_print(&text, ir);
    os_lock(&t->report->lock);
    snprintf(t->report->ir, sizeof t->report->ir, "%s", text.chars);
    os_unlock(&t->report->lock);
    return (tinct_compile_request){.header = TINCT_HEADER(tinct_compile_request),
                                   .ir = text.chars,
                                   .ir_size = text.size,
                                   .name = "conform"};
}

tinct_text trial_compile(trial *t, const tinct_compile_request *request)
{
    tinct_text code = {.arena = &t->arena};
    tinct_sink sink = tinct_text_sink(&code);
    trial_expect_status(
        t, TINCT_OK, t->plugin->program->compile(t->device, request, &sink, &t->error), "compile");
    REQUIRE(t, code.size, "compile wrote nothing");
    return code;
}

tinct_program *trial_load(trial *t, tinct_text code)
{
    /* The code is only borrowed, and is not promised any alignment. */
    char *lent = (char *)tinct_alloc(&t->arena, code.size + 1, 1) + 1;
    memcpy(lent, code.chars, code.size);
    tinct_program *program;
    trial_expect_status(t, TINCT_OK,
                        t->plugin->program->load(t->device, lent, code.size, &program, &t->error),
                        "load");
    memset(lent, 0xCC, code.size);
    TINCT_PUSH(&t->arena, t->programs, program);
    return program;
}

tinct_program *trial_build(trial *t, const char *source)
{
    tinct_compile_request request = trial_compile_request(t, source);
    return trial_load(t, trial_compile(t, &request));
}

tinct_status trial_try(trial *t, tinct_program *program, const tinct_launch_request *request)
{
    tinct_status status = t->executor->launch(t->device, program, request, &t->error);
    return status ? status : t->executor->synchronise(t->device, &t->error);
}

void trial_run(trial *t, tinct_program *program, const tinct_word *params)
{
    tinct_launch_request request = TRIAL_REQUEST(params);
    trial_expect_status(t, TINCT_OK, trial_try(t, program, &request), "launch");
}

/* It has a constant, a call, library maths and a check, all of which may need an address. */
const char trial_sample[] =
    "params memory i32; function 0 i32 -> i32; %i = arg i32 0; %r = mul i32 %i 3; return %r;"
    "task; %out = buffer 0; %n = param i32 1; parallel 0:i32 %n; %i = index i32 0;"
    "%c = inside %i %n; check %c %i site 1; %x = cast f32 %i; %x = sin f32 %x; %x = add f32 %x 2.5;"
    "%x = min f32 %x 1.25; %one = cast i32 %x; %r = call i32 0 %i; %r = add i32 %r %one;"
    "%at = cast i64 %i; %at = mul i64 %at 4; store %out %at %r; end";

void trial_check_sample(trial *t, tinct_program *program, int32_t count)
{
    int32_t *expected = TINCT_NEW(&t->arena, int32_t, count);
    for (int32_t i = 0; i < count; i++)
        expected[i] = 3 * i + 1;
    tinct_word out = trial_buffer(t, NULL, count * sizeof *expected);
    trial_run(t, program, WORDS(out, trial_i32(count)));
    trial_expect_items(t, TINCT_I32, expected, out, "the output");
    trial_free_buffers(t);
}
