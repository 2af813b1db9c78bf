/* This process and its children. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tinct/os.h"

int64_t os_process_id(void)
{
    return getpid();
}

const char *os_environment(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

const char *os_find_program(tinct_arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return os_exists(name) ? name : NULL;
    const char *folders = secure_getenv("PATH");
    for (folders = folders ? folders : "/usr/bin:/bin"; *folders;) {
        int length = (int)strcspn(folders, ":");
        const char *path = tinct_format(arena, "%.*s/%s", length, folders, name);
        os_facts facts;
        if (*folders == '/' && !os_examine(OS_NO_FILE, path, true, &facts) && facts.is_regular &&
            !access(path, X_OK))
            return path;
        folders += length + (folders[length] == ':');
    }
    return NULL;
}

static int await(pid_t child, os_ending *ending)
{
    int status = 0;
    int failure = TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 ? errno : 0;
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    *ending = (os_ending){signal ? 0 : WEXITSTATUS(status), signal, signal == SIGALRM};
    return failure;
}

/* A program's standard files. */
enum { INPUT, OUTPUT, ERRORS, FILE_COUNT };

typedef struct running {
    const os_command *command;
    os_ending *ending;
    os_file files[FILE_COUNT];
    int failure;
} running;

static int redirect(posix_spawn_file_actions_t *actions, const running *job)
{
    bool is_merged = job->command->output == job->command->errors;
    int failure = 0;
    for (int k = 0; k < FILE_COUNT && !failure; k++)
        failure = posix_spawn_file_actions_adddup2(
            actions, job->files[k == ERRORS && is_merged ? OUTPUT : k], k);
#if __GLIBC_PREREQ(2, 34)
    if (!failure)
        failure = posix_spawn_file_actions_addclosefrom_np(actions, FILE_COUNT);
#endif
    return failure;
}

static int spawn(const running *job, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    int failure = redirect(&actions, job);
    if (!failure)
        failure = posix_spawn(child, job->command->program, &actions, &attributes,
                              (char **)job->command->arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static int rewind_file(os_file file)
{
    return lseek(file, 0, SEEK_SET) ? errno : 0;
}

static int prepare_files(running *job)
{
    const tinct_text *input = job->command->input;
    int failure = 0;
    for (int k = 0; k < FILE_COUNT && !failure; k++)
        failure = os_make_memory_file(&job->files[k]);
    if (!failure && input)
        failure = os_write(job->files[INPUT], input->chars, input->size);
    return failure ? failure : rewind_file(job->files[INPUT]);
}

static int collect(tinct_text *text, os_file file)
{
    int failure = rewind_file(file);
    return failure ? failure : os_read_rest(text, file, SIZE_MAX);
}

static void run(void *data)
{
    running *job = data;
    pid_t child = 0;
    if ((job->failure = prepare_files(job)) || (job->failure = spawn(job, &child)))
        return;
    await(child, job->ending);
    if (!(job->failure = collect(job->command->output, job->files[OUTPUT])))
        job->failure = collect(job->command->errors, job->files[ERRORS]);
}

int os_run(const os_command *command, os_ending *ending)
{
    running job = {command, ending, {OS_NO_FILE, OS_NO_FILE, OS_NO_FILE}, 0};
    *ending = (os_ending){0};
    tinct_error error;
    tinct_status status = tinct_protect(command->output->arena, run, &job, &error);
    for (int k = 0; k < FILE_COUNT && job.files[k] >= 0; k++)
        close(job.files[k]);
    if (status)
        tinct_raise(command->output->arena, status, "%s", error.message);
    return job.failure;
}

static _Noreturn void be_child(const os_fork *job, os_file output)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (output >= 0) {
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
    }
    signal(SIGINT, SIG_DFL);
    alarm(job->seconds);
    job->work(job->data);
    exit(0); /* not _exit, so that destructors and a leak checker both run */
}

int os_run_forked(const os_fork *job, os_ending *ending)
{
    os_file output = OS_NO_FILE;
    *ending = (os_ending){0};
    int failure = job->output ? os_make_memory_file(&output) : 0;
    if (failure)
        return failure;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        be_child(job, output);
    failure = child < 0 ? errno : await(child, ending);
    if (job->output) {
        ssize_t size = pread(output, job->output, job->output_size - 1, 0);
        job->output[size > 0 ? size : 0] = '\0';
        close(output);
    }
    return failure;
}

const char *os_describe_signal(int signal)
{
    return strsignal(signal);
}
