/* Targets, and loading a shared library from memory. */
#include "code.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "emit.h"
#include "tinct/os.h"

typedef struct code_header {
    uint64_t interface; /* a hash of the structs that the code shares with the plugin */
    uint64_t checksum;  /* of the library, since the loader crashes on a damaged one */
    char target[16];
} code_header;

#ifdef __x86_64__
/* Each runs those before it. */
static const char *const targets[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
const char *const usual_targets[] = {"x86-64-v4", "x86-64-v3", "x86-64-v2", NULL};

static size_t native_level(void)
{
    if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt"))
        return 0;
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return 1;
    bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
    return avx512 ? 3 : 2;
}
#else
static const char *const targets[] = {CC_PROCESSOR};
const char *const usual_targets[] = {CC_PROCESSOR, NULL};

static size_t native_level(void)
{
    return 0;
}
#endif

const char *native_target(void)
{
    return targets[native_level()];
}

static size_t level_of(const char *target)
{
    size_t number = 0;
    while (number < TINCT_COUNT(targets) && strcmp(target, targets[number]) != 0)
        number++;
    return number;
}

void check_target(tinct_arena *arena, const char *target)
{
    if (level_of(target) < TINCT_COUNT(targets))
        return;
    tinct_text known = {.arena = arena};
    for (size_t k = 0; k < TINCT_COUNT(targets); k++)
        tinct_appendf(&known, "%s%s", k ? ", " : "", targets[k]);
    tinct_raise(arena, TINCT_ERROR_UNSUPPORTED, "cc has no target \"%.200s\"; it has %s", target,
                known.chars);
}

static uint64_t interface_hash(void)
{
    return XXH3_64bits(cc_launch_text, strlen(cc_launch_text));
}

tinct_text pack_code(const tinct_text *library, const char *target)
{
    code_header header = {interface_hash(), XXH3_64bits(library->chars, library->size), {0}};
    (void)snprintf(header.target, sizeof header.target, "%s", target);
    tinct_text code = {.arena = library->arena};
    tinct_append(&code, (const char *)&header, sizeof header);
    tinct_append(&code, library->chars, library->size);
    return code;
}

static tinct_status check_code(const char *code, size_t size, tinct_error *error)
{
    code_header header = {0};
    if (size > sizeof header)
        memcpy(&header, code, sizeof header);
    header.target[sizeof header.target - 1] = '\0';
    if (header.interface != interface_hash())
        return tinct_fail(error, TINCT_ERROR_UNSUPPORTED,
                          "the code was not made by this version of the cc backend");
    if (header.checksum != XXH3_64bits(code + sizeof header, size - sizeof header))
        return tinct_fail(error, TINCT_ERROR_UNSUPPORTED, "the code is damaged");
    if (level_of(header.target) > native_level())
        return tinct_fail(error, TINCT_ERROR_UNSUPPORTED,
                          "the code is for %s, and this machine is %s", header.target,
                          native_target());
    return TINCT_OK;
}

/* A library that was linked with -ffast-math changes the floating-point state as it loads. */
static void *open_harmlessly(os_file file)
{
    fenv_t hosts;
    (void)fegetenv(&hosts);
    void *library = os_open_library_in(file);
    (void)fesetenv(&hosts);
    return library;
}

static tinct_status open_library(tinct_program *program, const char *bytes, size_t size,
                                 tinct_error *error)
{
    os_file file;
    int failure = os_make_memory_file(&file);
    if (!failure) {
        failure = os_write(file, bytes, size);
        program->library = failure ? NULL : open_harmlessly(file);
        os_close(file);
    }
    if (failure)
        return tinct_fail(error, TINCT_ERROR_IO, "cannot put the code in a file: %s",
                          strerror(failure));
    program->kernel = program->library ? os_find_symbol(program->library, CC_KERNEL_SYMBOL) : NULL;
    if (!program->kernel)
        return tinct_fail(error, TINCT_ERROR_UNSUPPORTED,
                          "cannot load what the C compiler made: %s", os_library_problem());
    program->frame = malloc(program->kernel->frame_size + 1);
    return program->frame ? TINCT_OK : tinct_fail_no_memory(error);
}

tinct_status load_code(tinct_device *device, const void *code, size_t size, tinct_program **program,
                       tinct_error *error)
{
    tinct_status status = check_code(code, size, error);
    if (status)
        return status;
    tinct_program *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return tinct_fail_no_memory(error);
    status = open_library(loaded, (const char *)code + sizeof(code_header),
                          size - sizeof(code_header), error);
    if (status)
        release_code(device, loaded);
    else
        *program = loaded;
    return status;
}

void release_code(tinct_device *device, tinct_program *program)
{
    (void)device;
    os_close_library(program->library);
    free(program->frame);
    free(program);
}
