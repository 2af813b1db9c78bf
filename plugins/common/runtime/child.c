#include "tinct/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The program's standard input, output and error. */
enum { INPUT, OUTPUT, LOG, FILE_COUNT };

typedef struct running {
    const tinct_child *child;
    tinct_text *out;
    int files[FILE_COUNT];
} running;

/* Above the standard descriptors, which a daemon may have closed. */
static int memory_file(tinct_arena *arena)
{
    int low = memfd_create("tinct", MFD_CLOEXEC);
    int file = low < 0 ? low : fcntl(low, F_DUPFD_CLOEXEC, FILE_COUNT);
    int failure = errno;
    if (low >= 0)
        close(low);
    if (file < 0)
        tinct_raise(arena, TINCT_ERROR_IO, "cannot make a file in memory: %s", strerror(failure));
    return file;
}

void tinct_child_read(tinct_text *text, int file)
{
    char piece[1 << 14];
    off_t at = 0;
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(pread(file, piece, sizeof piece, at))) > 0;
         at += size)
        tinct_append(text, piece, (size_t)size);
}

static int spawn(const running *job, pid_t *process)
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    for (int k = 0; k < FILE_COUNT && !failure; k++)
        failure = posix_spawn_file_actions_adddup2(&actions, job->files[k], k);
    failure = failure ? failure : ENOENT;
    for (const char *const *program = job->child->programs; *program && failure == ENOENT;
         program++)
        failure = posix_spawnp(process, *program, &actions, NULL, (char **)job->child->arguments,
                               environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static void run(void *data)
{
    running *job = data;
    const tinct_child *child = job->child;
    tinct_arena *arena = job->out->arena;
    for (int k = 0; k < FILE_COUNT; k++)
        job->files[k] = memory_file(arena);
    if (pwrite(job->files[INPUT], child->input->chars, child->input->size, 0) !=
        (ssize_t)child->input->size)
        tinct_raise(arena, TINCT_ERROR_MEMORY, "out of host memory");

    pid_t process = 0;
    int failure = spawn(job, &process);
    if (failure)
        tinct_raise(arena, TINCT_ERROR_UNAVAILABLE, "cannot run %s, which %s: %s",
                    child->programs[0], child->purpose, strerror(failure));

    /* A host that ignores SIGCHLD leaves no status, which is why no output counts as failure. */
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(process, &status, 0));
    tinct_child_read(job->out, job->files[OUTPUT]);
    if (!status && job->out->size)
        return;
    tinct_text log = {.arena = arena};
    tinct_child_read(&log, job->files[LOG]);
    tinct_raise(arena, TINCT_ERROR_COMPILE, "%s %s: %s", child->arguments[0],
                WIFSIGNALED(status) ? "crashed" : "failed",
                log.size ? log.chars : "it gave no reason");
}

void tinct_child_run(const tinct_child *child, tinct_text *output)
{
    running job = {child, output, {-1, -1, -1}};
    tinct_error error;
    tinct_status status = tinct_protect(output->arena, run, &job, &error);
    for (int k = 0; k < FILE_COUNT && job.files[k] >= 0; k++)
        close(job.files[k]);
    if (status)
        tinct_raise(output->arena, status, "%s", error.message);
}
