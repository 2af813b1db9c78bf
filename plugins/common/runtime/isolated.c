/*
 * The program that runs a code generator in a process of its own: see tinct/codegen.h.
 *
 *     PROGRAM LIBRARY TARGET FORMAT SETTINGS_SIZE < settings and IR > result
 */
#include <stdio.h>
#include <stdlib.h>

#include "tinct/codegen.h"
#include "tinct/os.h"

enum { LIBRARY = 1, TARGET, FORMAT, SETTINGS_SIZE, ARGUMENT_COUNT };

static void read_input(void *text)
{
    os_read_rest(text, OS_INPUT, SIZE_MAX);
}

static tinct_status write_output(void *user, const void *bytes, size_t size)
{
    (void)user;
    return fwrite(bytes, 1, size, stdout) == size && !fflush(stdout) ? TINCT_OK
                                                                     : TINCT_ERROR_MEMORY;
}

static tinct_status generate(char **argv, const tinct_text *input, tinct_error *error)
{
    size_t size = strtoul(argv[SETTINGS_SIZE], NULL, 10);
    void *library = os_open_library(argv[LIBRARY], OS_LAZILY);
    __typeof__(tinct_codegen_entry) *entry =
        library ? os_find_symbol(library, "tinct_codegen_entry") : NULL;
    if (!entry || size >= input->size)
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE, "%s",
                          entry ? "no input" : os_library_problem());
    tinct_codegen_job job = {input->chars + size, input->size - size,
                             argv[TARGET],        *argv[FORMAT] ? argv[FORMAT] : NULL,
                             input->chars,        size};
    return entry(&job, &(tinct_sink){NULL, write_output}, error);
}

int main(int argc, char **argv)
{
    os_forgo_core_dumps(); /* a crash is just one more answer */
    tinct_arena arena = {0};
    tinct_text input = {.arena = &arena};
    tinct_error error = {.message = "only a Tinct plugin runs this program"};
    bool failed = argc != ARGUMENT_COUNT || tinct_protect(&arena, read_input, &input, &error) ||
                  generate(argv, &input, &error);
    if (failed)
        fputs(error.message, stderr);
    _Exit(failed); /* taking LLVM down would only waste time */
}
