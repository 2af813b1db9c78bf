/*
 * The compiler runs in a private temporary folder, with no shell and no pipe. It inherits none of
 * the host's descriptors, blocked signals or ignored ones, and the terminal's signals do not reach
 * it.
 */
#include "toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct build {
    tinct_arena *arena;
    const toolchain *tools;
    const tinct_text *source;
    const char *target, *folder;
    bool assembly;
    const char *input, *output; /* of the command in hand */
    tinct_text product;
} build;

toolchain default_toolchain(void)
{
    static const char *const compile[] = {"{compiler}",
                                          "-std=c11",
                                          "-O3",
                                          "-fPIC",
                                          "-fno-math-errno",
                                          "-fno-trapping-math",
#ifdef __x86_64__
                                          "-march={target}",
#endif
                                          "-c",
                                          "{input}",
                                          "-o",
                                          "{output}",
                                          NULL};
    static const char *const link[] = {"{compiler}", "-shared", "{input}", "-o",
                                       "{output}",   "-lm",     NULL};
    return (toolchain){"cc", compile, link};
}

static bool mentions(const char *const *command, const char *word)
{
    while (*command && !strstr(*command, word))
        command++;
    return *command != NULL;
}

void check_toolchain(tinct_arena *arena, const toolchain *tools)
{
    for (int k = 0; k < 2; k++) {
        const char *const *command = k ? tools->link : tools->compile;
        if (!mentions(command, "{input}") || !mentions(command, "{output}"))
            tinct_raise(arena, TINCT_ERROR_CONFIG,
                        "the cc setting \"%s\" must have both {input} and {output} in it",
                        k ? "link" : "compile");
    }
}

static char *substitute(const build *b, const char *argument)
{
    const char *const words[][2] = {{"{compiler}", b->tools->compiler},
                                    {"{input}", b->input},
                                    {"{output}", b->output},
                                    {"{target}", b->target}};
    tinct_text text = {.arena = b->arena};
    tinct_append(&text, "", 0);
    while (*argument) {
        size_t k = 0;
        while (k < TINCT_COUNT(words) && strncmp(argument, words[k][0], strlen(words[k][0])) != 0)
            k++;
        if (k < TINCT_COUNT(words)) {
            tinct_appendf(&text, "%s", words[k][1]);
            argument += strlen(words[k][0]);
        } else {
            tinct_append(&text, argument++, 1);
        }
    }
    return text.chars;
}

/* Like the shell's search, but never in a relative folder. NULL if there is no such program. */
static const char *find_program(tinct_arena *arena, const char *name, struct stat *status)
{
    if (strchr(name, '/'))
        return stat(name, status) ? NULL : name;
    const char *folders = secure_getenv("PATH");
    for (folders = folders ? folders : "/usr/bin:/bin"; *folders;) {
        int length = (int)strcspn(folders, ":");
        const char *path = tinct_format(arena, "%.*s/%s", length, folders, name);
        if (*folders == '/' && !stat(path, status) && S_ISREG(status->st_mode) &&
            !access(path, X_OK))
            return path;
        folders += length + (folders[length] == ':');
    }
    return NULL;
}

const char *identify_toolchain(tinct_arena *arena, const toolchain *tools)
{
    const build b = {.arena = arena, .tools = tools, .target = "", .input = "", .output = ""};
    tinct_text text = {.arena = arena};
    tinct_appendf(&text, "%s", tools->compiler);
    for (int k = 0; k < 2; k++) {
        const char *const *command = k ? tools->link : tools->compile;
        struct stat status;
        if (find_program(arena, substitute(&b, *command), &status))
            tinct_appendf(&text, "\n%lld %lld", (long long)status.st_size,
                          (long long)status.st_mtime);
        for (; *command; command++)
            tinct_appendf(&text, " %zu:%s", strlen(*command), *command);
    }
    return text.chars;
}

int write_whole(int file, const void *bytes, size_t size)
{
    /* Writing past this limit would raise a signal in the host. */
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur)
        return EFBIG;
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file, (const char *)bytes + done, size - done));
        if (written <= 0)
            return written ? errno : ENOSPC;
        done += (size_t)written;
    }
    return 0;
}

static void write_source(const build *b, const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int failure = file < 0 ? errno : write_whole(file, b->source->chars, b->source->size);
    if (file >= 0 && close(file) && !failure)
        failure = errno;
    if (failure)
        tinct_raise(b->arena, TINCT_ERROR_IO, "cannot write %s: %s", path, strerror(failure));
}

/* Its `chars` are NULL if the file cannot be read. */
static tinct_text read_file(tinct_arena *arena, const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return (tinct_text){.arena = arena};
    size_t size = (size_t)status.st_size;
    char *chars = tinct_alloc(arena, size + 1, 1);
    FILE *file = fopen(path, "rbe");
    bool whole = file && fread(chars, 1, size, file) == size;
    if (file)
        (void)fclose(file);
    return whole ? (tinct_text){arena, chars, size, size + 1} : (tinct_text){.arena = arena};
}

static int redirect(posix_spawn_file_actions_t *actions, const char *log)
{
    int failure = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!failure)
        failure = posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, log,
                                                   O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
    if (!failure)
        failure = posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
#if __GLIBC_PREREQ(2, 34)
    if (!failure)
        failure = posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
#endif
    return failure;
}

static int spawn(const char *program, char *const *arguments, const char *log, pid_t *child)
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
    int failure = redirect(&actions, log);
    if (!failure)
        failure = posix_spawn(child, program, &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Why the command failed, or NULL. A host that ignores SIGCHLD or reaps all children takes the
 * status away, and then only the output can tell. */
static const char *wait_for(const build *b, pid_t child)
{
    int status = 0;
    (void)TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (WIFSIGNALED(status))
        return tinct_format(b->arena, "was ended by signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status))
        return tinct_format(b->arena, "failed with status %d", WEXITSTATUS(status));
    return access(b->output, F_OK) ? "wrote no output" : NULL;
}

/* Runs a command on what the last one wrote. `extra` is a further argument, or NULL. */
static void run(build *b, const char *const *command, const char *extra, const char *output)
{
    b->input = b->output;
    b->output = tinct_format(b->arena, "%s/%s", b->folder, output);
    TINCT_LIST(char *) arguments = {0};
    do
        TINCT_PUSH(b->arena, arguments, substitute(b, *command));
    while (*++command);
    if (extra)
        TINCT_PUSH(b->arena, arguments, substitute(b, extra));
    TINCT_PUSH(b->arena, arguments, NULL);

    const char *name = arguments.items[0];
    const char *log = tinct_format(b->arena, "%s/log", b->folder);
    struct stat status;
    const char *program = find_program(b->arena, name, &status);
    pid_t child = 0;
    int failure = program ? spawn(program, arguments.items, log, &child) : ENOENT;
    if (failure)
        tinct_raise(
            b->arena, TINCT_ERROR_UNAVAILABLE,
            "cannot run the C compiler \"%s\": %s; the cc setting \"compiler\" names another", name,
            strerror(failure));
    const char *cause = wait_for(b, child);
    if (!cause)
        return;
    tinct_text said = read_file(b->arena, log);
    tinct_raise(b->arena, TINCT_ERROR_COMPILE, "the C compiler \"%s\" %s%s%s", name, cause,
                said.size ? ":\n" : "", said.size ? said.chars : "");
}

static void build_in_folder(void *data)
{
    build *b = data;
    b->output = tinct_format(b->arena, "%s/kernel.c", b->folder);
    write_source(b, b->output);
    if (b->assembly) {
        run(b, b->tools->compile, "-S", "kernel.s");
    } else {
        run(b, b->tools->compile, NULL, "kernel.o");
        run(b, b->tools->link, NULL, "kernel.so");
    }
    b->product = read_file(b->arena, b->output);
    if (!b->product.size)
        tinct_raise(b->arena, TINCT_ERROR_IO, "%s is empty or cannot be read", b->output);
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    (void)remove(path);
    return 0;
}

tinct_text run_toolchain(const toolchain *tools, const tinct_text *source, const char *target,
                         bool assembly)
{
    tinct_arena *arena = source->arena;
    const char *base = secure_getenv("TMPDIR");
    base = base && *base == '/' ? base : "/tmp";
    char *folder = tinct_format(arena, "%s/tinct-cc-XXXXXX", base);
    if (!mkdtemp(folder))
        tinct_raise(arena, TINCT_ERROR_IO, "cannot make a folder for the C compiler in %s: %s",
                    base, strerror(errno));
    build b = {arena, tools, source, target, folder, .assembly = assembly};
    tinct_error error;
    tinct_status status = tinct_protect(arena, build_in_folder, &b, &error);
    (void)nftw(folder, remove_file, 4, FTW_DEPTH | FTW_PHYS);
    if (status)
        tinct_raise(arena, status, "%s", error.message);
    return b.product;
}
