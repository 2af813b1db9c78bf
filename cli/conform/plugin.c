/* Cases: opening devices, and compiling and loading programs. */
#include <stdlib.h>
#include <string.h>

#include "trial.h"

static void probe(trial *t)
{
    uint32_t devices = 0;
    int32_t rank;
    trial_expect_status(t, TINCT_OK, t->plugin->probe(&devices, &rank, &t->error), "probe");
    REQUIRE(t, devices > (uint32_t)t->subject->device, "probe counts only %u devices", devices);
    REQUIRE(t, !strchr(t->plugin->description, '\n'), "the description has more than one line");
    REQUIRE(t, !t->plugin->extension || !t->plugin->extension("conform.no-such-extension", 1),
            "`extension` gave a table for a name that it cannot know");

    tinct_open_request request = trial_open_request(t);
    request.device = (int32_t)devices;
    tinct_device *device;
    const tinct_device_info *info;
    tinct_status status = t->plugin->open(&request, &device, &info, &t->error);
    REQUIRE(t, status != TINCT_OK, "open accepted device %u, but probe counts %u", devices,
            devices);
    trial_expect_status(t, status, status, "open");
}

static void unknown_setting(trial *t)
{
    tinct_open_request request = trial_open_request(t);
    request.config = "{\"no_such_setting\": 1}";
    tinct_device *device;
    const tinct_device_info *info;
    trial_expect_status(t, TINCT_ERROR_CONFIG, t->plugin->open(&request, &device, &info, &t->error),
                        request.config);
}

/* What a later minor version might append to a struct. */
typedef uint64_t later_members[8];

static void make_later(tinct_header *header, uint64_t *members)
{
    header->minor += 7;
    header->size += sizeof(later_members);
    memset(members, 0xEE, sizeof(later_members));
}

static void later_host(trial *t)
{
    struct {
        tinct_open_request request;
        later_members more;
    } open = {.request = trial_open_request(t)};
    make_later(&open.request.header, open.more);
    trial_load_plugin(t);
    trial_expect_status(t, TINCT_OK,
                        t->plugin->open(&open.request, &t->device, &t->info, &t->error), "open");
    struct {
        tinct_compile_request request;
        later_members more;
    } compile = {.request = trial_compile_request(t, "frame 4 results 4; task; %f = frame;"
                                                     "store %f 0 7:i32")};
    make_later(&compile.request.header, compile.more);
    uint32_t result = 0;
    struct {
        tinct_launch_request request;
        later_members more;
    } launch = {.request = {.header = TINCT_HEADER(tinct_launch_request), .results = &result}};
    make_later(&launch.request.header, launch.more);
    EXECUTE(t, launch, trial_load(t, trial_compile(t, &compile.request)), &launch.request);
    trial_expect(t, TINCT_I32, 7, result, "the result");
}

static void backwards_for(void *user, uint32_t count, void (*job)(void *data, uint32_t k),
                          void *data)
{
    (void)user;
    while (count)
        job(data, --count);
}

static void hosts_parallel_for(trial *t)
{
    t->host.parallel_for = backwards_for;
    trial_open(t);
    trial_check_sample(t, trial_build(t, trial_sample), 100003);
}

static tinct_status refuse_output(void *user, const void *bytes, size_t size)
{
    (void)user;
    (void)bytes;
    (void)size;
    return TINCT_ERROR_MEMORY;
}

static void refusals(trial *t)
{
    const tinct_program_table *table = t->plugin->program;
    tinct_compile_request request = trial_compile_request(t, trial_sample);
    tinct_sink full = {NULL, refuse_output};
    trial_expect_status(t, TINCT_ERROR_MEMORY,
                        table->compile(t->device, &request, &full, &t->error),
                        "compile, into a sink that has no memory");
    if (table->export_as)
        trial_expect_status(t, TINCT_ERROR_UNSUPPORTED,
                            table->export_as(t->device, &request, "no-such", &full, &t->error),
                            "export_as, in an unknown format");
    static const char foreign[4096] = "This is what some other plugin compiled.";
    for (size_t size = 0; size <= sizeof foreign; size = 16 * size + 1) {
        tinct_program *program;
        trial_expect_status(t, TINCT_ERROR_UNSUPPORTED,
                            table->load(t->device, foreign, size, &program, &t->error),
                            "load, of bytes that compile did not write");
    }
    trial_check_sample(t, trial_build(t, trial_sample), 100);
}

static void names(trial *t)
{
    tinct_compile_request request = trial_compile_request(t, trial_sample);
    request.name = "a \"name\" %s%n */ $(with) \\ \xC3\xA9verything\n";
    tinct_text code = trial_compile(t, &request);
    trial_check_sample(t, trial_load(t, code), 100);
    /* Two programs from the same code have lives of their own. */
    tinct_program *second = trial_load(t, code);
    t->plugin->program->release(t->device, t->programs.items[0]);
    t->programs.items[0] = t->programs.items[--t->programs.count];
    trial_check_sample(t, second, 100);
}

typedef struct parcel {
    trial *t;
    size_t size;
    char code[16 << 20];
} parcel;

/* Compiles for the device's target without the device, and at other addresses than the parent's. */
static void compile_elsewhere(void *data)
{
    parcel *shared = data;
    trial *t = shared->t;
    for (size_t size = 1 << 26; size >= 1 << 12; size /= 2)
        for (int k = 0; k < 8; k++)
            REQUIRE(t, os_map(size, OS_RESERVED), "cannot reserve addresses");
    trial_open(t);
    const char *target = tinct_format(&t->arena, "%s", t->info->target);
    tinct_compile_request request = trial_compile_request(t, trial_sample);
    trial_close(t);
    t->subject = &(trial_subject){t->subject->path, t->subject->config, TINCT_NO_DEVICE};
    trial_open(t);
    request.target = target;
    tinct_text code = trial_compile(t, &request);
    REQUIRE(t, code.size <= sizeof shared->code, "a small kernel became %zu bytes", code.size);
    memcpy(shared->code, code.chars, code.size);
    trial_close(t);
    shared->size = code.size;
    _Exit(0);
}

static void another_process(trial *t)
{
    parcel *shared = os_map(sizeof *shared, OS_SHARED);
    REQUIRE(t, shared, "out of host memory");
    shared->t = t;
    REQUIRE(t,
            !os_run_forked(&(os_fork){.work = compile_elsewhere, .data = shared}, &(os_ending){0}),
            "cannot run a second process");
    if (t->report->verdict != VERDICT_NONE)
        _Exit(0);
    REQUIRE(t, shared->size, "the process that compiled without a device did not finish");
    trial_open(t);
    trial_check_sample(t, trial_load(t, (tinct_text){.chars = shared->code, .size = shared->size}),
                       1000);
    os_unmap(shared, sizeof *shared);
}

const trial_case plugin_cases[] = {
    {.name = "plugin/probe", .run = probe},
    {.name = "plugin/unknown-setting", .run = unknown_setting},
    {.name = "plugin/later-host", .run = later_host, .opens_itself = true},
    {.name = "plugin/hosts-parallel-for", .run = hosts_parallel_for, .opens_itself = true},
    {.name = "program/refusals", .run = refusals},
    {.name = "program/names", .run = names},
    {.name = "program/another-process", .run = another_process, .opens_itself = true},
    {0},
};
