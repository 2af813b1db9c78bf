/* The linker reads and writes files in memory, so there is nothing on disk to clean up. */
#include "linker.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The linker's standard input, output and error. */
enum { INPUT, OUTPUT, LOG, FILE_COUNT };

typedef struct linking {
    const tinct_text *object;
    tinct_text *out;
    int files[FILE_COUNT];
} linking;

/* Above the standard descriptors, which a daemon may have closed. */
static int memory_file(tinct_arena *arena)
{
    int low = memfd_create("tinct", MFD_CLOEXEC);
    int file = low < 0 ? low : fcntl(low, F_DUPFD_CLOEXEC, FILE_COUNT);
    int failure = errno;
    if (low >= 0)
        close(low);
    if (file < 0)
        tinct_raise(arena, TINCT_ERROR_IO, "cannot make a file for the linker: %s",
                    strerror(failure));
    return file;
}

static void append_file(tinct_text *out, int file)
{
    char piece[1 << 14];
    off_t at = 0;
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(pread(file, piece, sizeof piece, at))) > 0;
         at += size)
        tinct_append(out, piece, (size_t)size);
}

static int spawn(const linking *job, pid_t *child)
{
    static const char *const linkers[] = {OWN_LINKER, "/opt/rocm/llvm/bin/ld.lld", "ld.lld"};
    const char *arguments[] = {
        "ld.lld", "-shared", "--no-undefined", "--threads=1", "/dev/stdin", "-o", "-", NULL};
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    for (int k = 0; k < FILE_COUNT && !failure; k++)
        failure = posix_spawn_file_actions_adddup2(&actions, job->files[k], k);
    failure = failure ? failure : ENOENT;
    for (size_t k = 0; k < TINCT_COUNT(linkers) && failure == ENOENT; k++)
        failure = posix_spawnp(child, linkers[k], &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static void run_linker(void *data)
{
    linking *job = data;
    tinct_arena *arena = job->out->arena;
    for (int k = 0; k < FILE_COUNT; k++)
        job->files[k] = memory_file(arena);
    if (pwrite(job->files[INPUT], job->object->chars, job->object->size, 0) !=
        (ssize_t)job->object->size)
        tinct_raise(arena, TINCT_ERROR_MEMORY, "out of host memory");
    pid_t child = 0;
    int failure = spawn(job, &child);
    if (failure)
        tinct_raise(arena, TINCT_ERROR_UNAVAILABLE,
                    "cannot run " OWN_LINKER " or ld.lld, which links code for AMD GPUs: %s",
                    strerror(failure));

    /* A host that ignores SIGCHLD leaves no status; lld writes nothing unless it succeeds. */
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    append_file(job->out, job->files[OUTPUT]);
    if (!status && job->out->size)
        return;
    tinct_text log = {.arena = arena};
    append_file(&log, job->files[LOG]);
    tinct_raise(arena, TINCT_ERROR_COMPILE, "ld.lld failed: %s",
                log.size ? log.chars : "it gave no reason");
}

void link_code_object(const tinct_text *object, tinct_text *out)
{
    linking job = {object, out, {-1, -1, -1}};
    tinct_error error;
    tinct_status status = tinct_protect(out->arena, run_linker, &job, &error);
    for (int k = 0; k < FILE_COUNT && job.files[k] >= 0; k++)
        close(job.files[k]);
    if (status)
        tinct_raise(out->arena, status, "%s", error.message);
}
