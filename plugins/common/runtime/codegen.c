#include "tinct/codegen.h"

#include <stdio.h>
#include <string.h>

#include "tinct/child.h"
#include "tinct/ir.h"
#include "tinct/os.h"

typedef __typeof__(tinct_codegen_entry) entry_point;

static bool find_other_half(char path[OS_PATH_SIZE])
{
    char folder[OS_PATH_SIZE];
    const char *name = os_own_library(folder);
    return name && snprintf(path, OS_PATH_SIZE, "%s/codegen/%s", folder, name) < OS_PATH_SIZE;
}

/* LLVM aborts when it is refused memory, so a process that is already short is turned away here. */
static bool has_headroom(void)
{
    enum { HEADROOM = 32 << 20 };
    void *pages = os_map(HEADROOM, OS_PRIVATE);
    os_unmap(pages, HEADROOM);
    return pages != NULL;
}

typedef struct isolating {
    const tinct_codegen_job *job;
    const char *library;
    tinct_text out; /* stays empty if the job needs no child */
} isolating;

static void run_in_child_if_foreign(void *data)
{
    isolating *self = data;
    const tinct_codegen_job *job = self->job;
    tinct_arena *arena = self->out.arena;
    const char *features = tinct_ir_features(arena, tinct_ir_read(arena, job->ir, job->ir_size));
    if (!strstr(features, "foreign_llvm") && !strstr(features, "foreign_asm"))
        return;
    const char *file = strrchr(self->library, '/') + 1, *stem = file + strlen("lib");
    const char *name = tinct_clone(arena, stem, strcspn(stem, "."), 1);
    const char *programs[] = {
        tinct_format(arena, "%.*s%s", (int)(file - self->library), self->library, name), NULL};
    const char *arguments[] = {name,
                               self->library,
                               job->target,
                               job->format ? job->format : "",
                               tinct_format(arena, "%zu", job->settings_size),
                               NULL};
    tinct_text input = {.arena = arena};
    tinct_append(&input, job->settings_size ? job->settings : "", job->settings_size);
    tinct_append(&input, job->ir, job->ir_size);
    tinct_child_run(&(tinct_child){"compiles LLVM and assembly", programs, arguments, &input},
                    &self->out);
}

static tinct_status run_here(const char *path, const tinct_codegen_job *job, const tinct_sink *sink,
                             tinct_error *error)
{
    /* LLVM does not survive being unloaded. */
    void *library = os_open_library(path, OS_LAZILY | OS_FOR_GOOD);
    entry_point *entry =
        library ? (entry_point *)os_find_symbol(library, "tinct_codegen_entry") : NULL;
    tinct_status status;
    if (!has_headroom())
        status = tinct_fail(error, TINCT_ERROR_MEMORY, "too little host memory to run LLVM");
    else if (entry)
        status = entry(job, sink, error);
    else
        status = tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
                            "cannot compile without the code generator: %s", os_library_problem());
    os_close_library(library);
    return status;
}

tinct_status tinct_codegen_run(const tinct_codegen_job *job, const tinct_sink *sink,
                               tinct_error *error)
{
    char path[OS_PATH_SIZE];
    if (!find_other_half(path))
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
                          "cannot compile: the plugin's own folder is unknown");

    tinct_arena arena = {0};
    isolating self = {job, path, {.arena = &arena}};
    tinct_status status = strstr(job->ir, "foreign")
                              ? tinct_protect(&arena, run_in_child_if_foreign, &self, error)
                              : TINCT_OK;
    if (!status && !self.out.size)
        status = run_here(path, job, sink, error);
    else if (!status && sink->write(sink->user, self.out.chars, self.out.size))
        status = tinct_fail_no_memory(error);
    tinct_arena_free(&arena);
    return status;
}
