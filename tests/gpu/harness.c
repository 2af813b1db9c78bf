/* The harness of the GPU executor's tests. */
#include "harness.h"

#include <string.h>

static void add_print(void *user, void *origin, uint32_t site, const uint64_t *values,
                      uint32_t count)
{
    (void)origin;
    (void)site;
    ((harness *)user)->prints += count ? values[0] : 0;
}

tinct_status try_open(harness *h, void **state, int device, const char *config)
{
    const subject *s = *state;
    *h = (harness){.subject = *s,
                   .executor = s->plugin->executor,
                   .host = {TINCT_HEADER(tinct_host), .user = h, .print = add_print}};
    tinct_open_request request = {TINCT_HEADER(tinct_open_request), &h->host, config, NULL, device};
    const tinct_device_info *info = NULL;
    return s->plugin->open(&request, &h->device, &info, &h->error);
}

void open_gpu(harness *h, void **state, int device, const char *config)
{
    SUCCEEDS(h, try_open(h, state, device, config));
}

void close_gpu(harness *h)
{
    for (uint32_t k = 0; k < h->programs.count; k++)
        h->subject.plugin->program->release(h->device, h->programs.items[k]);
    for (uint32_t k = 0; k < h->buffers.count; k++)
        h->executor->deallocate(h->device, &h->buffers.items[k]);
    if (h->device)
        h->subject.plugin->close(h->device);
    tinct_arena_free(&h->arena);
}

static tinct_status append(void *text, const void *bytes, size_t size)
{
    tinct_append(text, bytes, size);
    return TINCT_OK;
}

tinct_text compile(harness *h, const char *ir, const char *target)
{
    char *text = tinct_format(&h->arena, "tinct 1.0\nneeds atomic64\n%s\n", ir);
    for (char *end = text; (end = strchr(end, ';'));)
        *end = '\n';
    tinct_text code = {.arena = &h->arena};
    tinct_sink sink = {&code, append};
    tinct_compile_request request = {TINCT_HEADER(tinct_compile_request), text, strlen(text),
                                     target, "test"};
    SUCCEEDS(h, h->subject.plugin->program->compile(h->device, &request, &sink, &h->error));
    return code;
}

tinct_status try_load(harness *h, tinct_text code, tinct_program **program)
{
    tinct_status status =
        h->subject.plugin->program->load(h->device, code.chars, code.size, program, &h->error);
    if (!status)
        TINCT_PUSH(&h->arena, h->programs, *program);
    return status;
}

tinct_program *build(harness *h, const char *ir)
{
    tinct_program *program = NULL;
    SUCCEEDS(h, try_load(h, compile(h, ir, NULL), &program));
    return program;
}

tinct_status try_allocate(harness *h, uint64_t size, uint64_t capacity, tinct_buffer *buffer)
{
    tinct_status status = CALL(h, allocate, size, capacity, buffer);
    if (!status)
        TINCT_PUSH(&h->arena, h->buffers, *buffer);
    return status;
}

tinct_word new_buffer(harness *h, uint64_t size)
{
    tinct_buffer buffer = {0};
    SUCCEEDS(h, try_allocate(h, size, size, &buffer));
    return (tinct_word){buffer.address, size};
}

tinct_status launch(harness *h, tinct_program *program, const tinct_word *params, void *results)
{
    tinct_launch_request request = {TINCT_HEADER(tinct_launch_request), params, .results = results};
    return CALL(h, launch, program, &request);
}

tinct_status synchronise(harness *h)
{
    return h->executor->synchronise(h->device, &h->error);
}

uint64_t word_at(harness *h, uint64_t address)
{
    uint64_t word = 0;
    SUCCEEDS(h, CALL(h, read, &word, address, sizeof word));
    return word;
}

void assert_error(const harness *h, tinct_status found, tinct_status wanted, const char *words)
{
    if (found != wanted || (found && !strstr(h->error.message, words)))
        fail_msg("status %d, not %d with \"%s\": %s", found, wanted, words,
                 found ? h->error.message : "");
}
