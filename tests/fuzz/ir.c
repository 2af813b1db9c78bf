/* The IR's text. What is accepted must print as text that reads back as the same. */
#include <stdio.h>
#include <string.h>

#include "fuzz.h"
#include "tinct/ir.h"

typedef struct job {
    tinct_arena arena;
    tinct_text from, to;
} job;

static void reprint(void *data)
{
    job *j = data;
    j->to = (tinct_text){.arena = &j->arena};
    tinct_ir_print(&j->to, tinct_ir_read(&j->arena, j->from.chars, j->from.size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    job j = {.from = {.chars = (char *)data, .size = size}};
    tinct_error error = {0};
    if (!tinct_protect(&j.arena, reprint, &j, &error)) {
        j.from = j.to;
        if (tinct_protect(&j.arena, reprint, &j, &error) || strcmp(j.from.chars, j.to.chars) != 0) {
            fprintf(stderr, "%s\ndoes not read back: %s\n", j.from.chars, error.message);
            abort();
        }
        tinct_runtime *runtime = open_inert("inert");
        tinct_module *module;
        if (accepted(tinct_module_load_ir(runtime, "input.ir", (const char *)data, size, &module)))
            use_module(module);
        tinct_runtime_destroy(runtime);
    }
    tinct_arena_free(&j.arena);
    return 0;
}
