/* Open files and folders. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tinct/os.h"

static int base(os_file folder)
{
    return folder == OS_NO_FILE ? AT_FDCWD : folder;
}

int os_open(os_file folder, const char *path, os_access access, os_file *file)
{
    enum { WARY = O_NOFOLLOW | O_NONBLOCK };
    static const int flags[] = {[OS_LIST] = O_RDONLY | O_DIRECTORY,
                                [OS_READ] = WARY | O_RDONLY,
                                [OS_APPEND] = WARY | O_WRONLY | O_CREAT | O_APPEND,
                                [OS_CREATE] = WARY | O_WRONLY | O_CREAT | O_EXCL};
    *file = openat(base(folder), path, flags[access] | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return *file < 0 ? errno : 0;
}

int os_close(os_file file)
{
    return close(file) ? errno : 0;
}

static os_facts facts_from(const struct stat *status)
{
    struct timespec time = status->st_mtim;
    return (os_facts){.size = (uint64_t)status->st_size,
                      .modified =
                          (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec),
                      .is_regular = S_ISREG(status->st_mode),
                      .is_private = !(status->st_mode & (S_IWGRP | S_IWOTH)) &&
                                    (status->st_uid == 0 || status->st_uid == geteuid())};
}

int os_examine(os_file folder, const char *path, bool follow_link, os_facts *facts)
{
    struct stat status;
    bool found = !fstatat(base(folder), path, &status, follow_link ? 0 : AT_SYMLINK_NOFOLLOW);
    *facts = found ? facts_from(&status) : (os_facts){0};
    return found ? 0 : errno;
}

int os_examine_file(os_file file, os_facts *facts)
{
    struct stat status;
    bool found = !fstat(file, &status);
    *facts = found ? facts_from(&status) : (os_facts){0};
    return found ? 0 : errno;
}

int os_rename(os_file folder, const char *from, const char *to)
{
    return renameat(base(folder), from, base(folder), to) ? errno : 0;
}

int os_remove(os_file folder, const char *path)
{
    return unlinkat(base(folder), path, 0) ? errno : 0;
}

void os_make_folders(os_file folder, const char *path)
{
    char prefix[OS_PATH_SIZE];
    if (snprintf(prefix, sizeof prefix, "%s/", path) >= (int)sizeof prefix)
        return;
    for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdirat(base(folder), prefix, S_IRWXU);
        *slash = '/';
    }
}

typedef struct listing {
    tinct_arena *arena;
    DIR *folder;
    os_names *names;
} listing;

static void read_names(void *data)
{
    const listing *job = data;
    for (const struct dirent *item; (item = readdir(job->folder));) {
        const char *name = item->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            TINCT_PUSH(job->arena, *job->names, tinct_clone(job->arena, name, strlen(name), 1));
    }
}

int os_list(tinct_arena *arena, os_file folder, const char *path, os_names *names)
{
    *names = (os_names){0};
    os_file own;
    int failure = os_open(folder, path, OS_LIST, &own);
    if (own < 0)
        return failure;
    listing job = {arena, fdopendir(own), names};
    if (!job.folder) {
        close(own);
        tinct_raise_no_memory(arena);
    }
    tinct_error error;
    tinct_status status = tinct_protect(arena, read_names, &job, &error);
    closedir(job.folder);
    if (status)
        tinct_raise(arena, status, "%s", error.message);
    return 0;
}

int os_resize(os_file file, uint64_t size)
{
    return !os_may_write(size) ? EFBIG : ftruncate(file, (off_t)size) ? errno : 0;
}

void os_touch(os_file file)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};
    if (!clock_gettime(CLOCK_REALTIME, &times[1]))
        futimens(file, times);
}

bool os_read_start(os_file file, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(file, (char *)bytes + done, size - done, (off_t)done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

/* In pieces, since a pipe has no size. */
int os_read_rest(tinct_text *text, os_file file, size_t limit)
{
    char piece[16 << 10];
    for (ssize_t size = 1; size && text->size <= limit;) {
        if ((size = TEMP_FAILURE_RETRY(read(file, piece, sizeof piece))) < 0)
            return errno;
        tinct_append(text, piece, (size_t)size);
    }
    return text->size > limit ? EFBIG : 0;
}

bool os_may_write(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) || size <= limit.rlim_cur;
}

int os_write(os_file file, const void *bytes, size_t size)
{
    if (!os_may_write(size))
        return EFBIG;
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file, (const char *)bytes + done, size - done));
        if (written <= 0)
            return written ? errno : ENOSPC;
        done += (size_t)written;
    }
    return 0;
}

/* Above the standard descriptors, which a daemon may have closed. */
int os_make_memory_file(os_file *file)
{
    int low = memfd_create("tinct", MFD_CLOEXEC);
    *file = low < 0 ? low : fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int failure = *file < 0 ? errno : 0;
    if (low >= 0)
        close(low);
    return failure;
}
