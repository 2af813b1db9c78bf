/* The cache's dealings with the file system. No descriptor stays open between calls. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

int64_t cache_nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

int64_t cache_nanoseconds_now(void)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return cache_nanoseconds(now);
}

bool cache_is_private(const struct stat *status)
{
    return (status->st_uid == geteuid() || status->st_uid == 0) &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Makes the directory and those above it. Opening it will tell whether that worked. */
static void make_directories(int base, const char *path)
{
    char prefix[PATH_MAX];
    if (snprintf(prefix, sizeof prefix, "%s/", path) >= (int)sizeof prefix)
        return;
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdirat(base, prefix, S_IRWXU);
        *slash = '/';
    }
}

static int open_directory(int base, const char *path, bool create, int *directory)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    *directory = openat(base, path, flags);
    if (*directory < 0 && errno == ENOENT && create) {
        make_directories(base, path);
        *directory = openat(base, path, flags);
    }
    if (*directory < 0)
        return errno;
    struct stat status;
    if (!fstat(*directory, &status) && cache_is_private(&status))
        return 0;
    (void)close(*directory);
    *directory = -1;
    return EPERM;
}

int cache_open_folder(const tinct_cache *cache, bool create, int *folder)
{
    int root;
    *folder = -1;
    int failure = open_directory(AT_FDCWD, cache->settings.directory, create, &root);
    if (root < 0)
        return failure;
    failure = open_directory(root, cache->backend, create, folder);
    (void)close(root);
    return failure;
}

int cache_open_file(int folder, const char *name, int flags, struct stat *status)
{
    int file = openat(folder, name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
    if (file < 0 || (!fstat(file, status) && S_ISREG(status->st_mode) && cache_is_private(status)))
        return file;
    (void)close(file);
    errno = EPERM;
    return -1;
}

bool cache_may_write(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur;
}

static int write_all(int file, span contents)
{
    for (size_t done = 0; done < contents.size;) {
        ssize_t written = write(file, (const char *)contents.bytes + done, contents.size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            return written ? errno : ENOSPC;
    }
    return 0;
}

/* There is no fsync: what a power cut leaves of an entry fails its checksum. */
int cache_publish(int folder, const file_name *name, span contents)
{
    if (!cache_may_write(contents.size))
        return EFBIG;
    file_name temporary;
    (void)snprintf(temporary.chars, sizeof temporary.chars, "%.*s.%08" PRIx32 "%08" PRIx32 ".tmp",
                   STEM_LENGTH, name->chars, (uint32_t)gettid(), (uint32_t)cache_nanoseconds_now());
    struct stat status;
    int file = cache_open_file(folder, temporary.chars, O_WRONLY | O_CREAT | O_EXCL, &status);
    if (file < 0)
        return errno;
    int failure = write_all(file, contents);
    if (close(file) && !failure)
        failure = errno;
    if (!failure && renameat(folder, temporary.chars, folder, name->chars))
        failure = errno;
    if (failure)
        (void)unlinkat(folder, temporary.chars, 0);
    return failure;
}
