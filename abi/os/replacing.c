/* Files that appear whole or not at all. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tinct/os.h"

/* Names. */

static int join(char result[OS_PATH_SIZE], const char *first, const char *between, const char *last)
{
    int size = snprintf(result, OS_PATH_SIZE, "%s%s%s", first, between, last);
    return size < OS_PATH_SIZE ? 0 : ENAMETOOLONG;
}

/* Splits `path` in place, and resolves all but its last name. */
static int resolve_folder(char *path, char folder[OS_PATH_SIZE], const char **name)
{
    char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    if (slash)
        *slash = '\0';
    return os_resolve(!slash ? "." : *path ? path : "/", folder);
}

/* The absolute path of the file that writing to `path` would change or make. A link in /proc, as
 * /dev/stdout is, stands for an open file and not for a name, so that gives ENODEV. */
static int find_target(const char *path, char target[OS_PATH_SIZE])
{
    enum { MOST_LINKS = 40 };
    char next[OS_PATH_SIZE], folder[OS_PATH_SIZE], link[OS_PATH_SIZE];
    int failure = *path ? join(next, path, "", "") : ENOENT;
    for (int links = 0; !failure && links < MOST_LINKS; links++) {
        const char *name;
        if ((failure = resolve_folder(next, folder, &name)) ||
            (failure = join(target, folder, folder[1] ? "/" : "", name)))
            break;
        ssize_t size = readlink(target, link, sizeof link - 1);
        if (size < 0)
            return 0;
        if (!strncmp(folder, "/proc/", strlen("/proc/")))
            return ENODEV;
        link[size] = '\0';
        failure = *link == '/' ? join(next, link, "", "") : join(next, folder, "/", link);
    }
    return failure ? failure : ELOOP;
}

bool os_find_draft(const char *path, const char *suffix, char draft[OS_PATH_SIZE])
{
    char target[OS_PATH_SIZE];
    return !find_target(path, target) && !join(draft, target, "", suffix) && os_exists(draft);
}

/* Opening. */

/* Not mkstemp, which ignores the umask; and only changing that would tell what it is. */
static int create_draft(os_replacement *self, const char *suffix)
{
    int failure = join(self->draft, self->target, "", suffix);
    if (failure)
        return failure;
    self->file = open(self->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return self->file < 0 ? errno : 0;
}

static int create_unique_draft(os_replacement *self)
{
    int failure = EEXIST;
    for (int tries = 0; tries < 100 && failure == EEXIST; tries++) {
        char suffix[8];
        snprintf(suffix, sizeof suffix, ".%06x", (unsigned)os_nanoseconds() & 0xffffff);
        failure = create_draft(self, suffix);
    }
    return failure;
}

/* A writer locks its draft, so one with no lock was left behind. */
static int create_lasting_draft(os_replacement *self, const char *suffix)
{
    int failure = create_draft(self, suffix);
    if (failure == EEXIST) {
        os_file old;
        bool opened = !os_open(OS_NO_FILE, self->draft, OS_READ, &old);
        bool busy = opened && flock(old, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
        failure = busy ? EBUSY : unlink(self->draft) ? errno : create_draft(self, suffix);
        if (opened)
            close(old);
    }
    if (!failure)
        flock(self->file, LOCK_EX | LOCK_NB);
    return failure;
}

static int open_file(os_replacement *self, const char *path, const char *suffix)
{
    struct stat old;
    bool exists = !stat(path, &old);
    int failure = exists && !S_ISREG(old.st_mode) ? ENODEV : find_target(path, self->target);
    if (failure == ENODEV)
        return (self->file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0 ? errno : 0;
    if (failure || (exists && access(path, W_OK)))
        return failure ? failure : errno;
    failure = suffix ? create_lasting_draft(self, suffix) : create_unique_draft(self);
    if (!failure && exists)
        fchmod(self->file, old.st_mode & 0777);
    return failure;
}

/* Writing. */

/* A pipe with no reader, or a file past the process's limit, raises a signal that ends the host. */
static int write_without_signals(os_file file, const char *bytes, size_t size)
{
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    int failure = os_write(file, bytes, size);
    if (failure == EPIPE || failure == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static ssize_t on_write(void *cookie, const char *bytes, size_t size)
{
    os_replacement *self = cookie;
    if (!self->failure && self->process == os_process_id())
        self->failure = write_without_signals(self->file, bytes, size);
    if (self->failure)
        errno = self->failure;
    return self->failure ? 0 : (ssize_t)size;
}

int os_begin_replacing(os_replacement *self, const char *path, const char *suffix)
{
    *self = (os_replacement){.process = os_process_id()};
    self->stream = fopencookie(self, "w", (cookie_io_functions_t){.write = on_write});
    if (!self->stream)
        return ENOMEM;
    int failure = open_file(self, path, suffix);
    if (failure) {
        fclose(self->stream);
        self->stream = NULL;
    }
    return failure;
}

int os_flush_replacement(os_replacement *self)
{
    fflush(self->stream);
    return self->failure;
}

int os_end_replacing(os_replacement *self, os_verdict verdict)
{
    fclose(self->stream);
    self->stream = NULL;
    int failure = close(self->file) && !self->failure ? errno : self->failure;
    if (!*self->draft || self->process != os_process_id() || verdict == OS_LEAVE_DRAFT)
        return failure;
    if (verdict == OS_REPLACE && !failure && rename(self->draft, self->target))
        failure = errno;
    if (verdict == OS_DISCARD || failure)
        unlink(self->draft);
    return failure;
}
