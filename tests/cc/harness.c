/* The harness of the cc plugin's tests. */
#include "harness.h"

#include <dlfcn.h>
#include <string.h>

tinct_status open_cc(harness *h, const char *config)
{
    void *library = dlopen(CC_PLUGIN, RTLD_NOW);
    assert_non_null(library);
    h->plugin = ((const tinct_plugin *(*)(void))dlsym(library, "tinct_plugin_entry"))();
    h->host.header = (tinct_header)TINCT_HEADER(tinct_host);
    const tinct_open_request request = {TINCT_HEADER(tinct_open_request), &h->host, config,
                                        h->cache_config, 0};
    const tinct_device_info *info;
    return h->plugin->open(&request, &h->device, &info, &h->error);
}

void close_cc(harness *h)
{
    h->plugin->close(h->device);
    tinct_arena_free(&h->arena);
}

tinct_status compile_cc(harness *h, const char *ir, const char *format, const char *target)
{
    h->output = (tinct_text){.arena = &h->arena};
    const tinct_sink sink = tinct_text_sink(&h->output);
    const tinct_compile_request request = {TINCT_HEADER(tinct_compile_request), ir, strlen(ir),
                                           target, "test"};
    return format ? h->plugin->program->export_as(h->device, &request, format, &sink, &h->error)
                  : h->plugin->program->compile(h->device, &request, &sink, &h->error);
}

tinct_program *build_cc(harness *h, const char *ir)
{
    tinct_program *program = NULL;
    if (compile_cc(h, ir, NULL, NULL) ||
        h->plugin->program->load(h->device, h->output.chars, h->output.size, &program, &h->error))
        fail_msg("%s", h->error.message);
    return program;
}

tinct_status launch_cc(harness *h, tinct_program *program, const tinct_word *params)
{
    const tinct_launch_request request = {TINCT_HEADER(tinct_launch_request), params,
                                          .results = h->results};
    return h->plugin->executor->launch(h->device, program, &request, &h->error);
}

void release_cc(harness *h, tinct_program *program)
{
    h->plugin->program->release(h->device, program);
}

const char SUM[] = "tinct 1.0\nneeds atomic64\nframe 8 results 8\ntask\n"
                   "%zero = const i64 0\n%n = const i64 1000000\n%f = frame\n"
                   "parallel %zero %n\n%i = index i64 0\n"
                   "%old = atomic i64 add %f %zero %i relaxed\nend\n";

bool sums(harness *h, tinct_program *program)
{
    h->results[0] = 0;
    return !launch_cc(h, program, NULL) && h->results[0] == 499999500000;
}

bool builds_and_sums(harness *h)
{
    tinct_program *program = build_cc(h, SUM);
    bool right = sums(h, program);
    release_cc(h, program);
    return right;
}
