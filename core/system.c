/* The core's calls to Linux. */
#include "system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Unlike pthread_atfork this needs no list of runtimes, and fork does not wait for a long kernel.
 */
void *unforked_allocate(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, size, MADV_WIPEONFORK);
    return pages;
}

void unforked_free(void *memory, size_t size)
{
    if (memory)
        munmap(memory, size);
}

bool can_fence_all_threads(void)
{
    long offered = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    return offered > 0 && offered & MEMBARRIER_CMD_PRIVATE_EXPEDITED;
}

/* Should a sandbox have come to refuse it since, no processor holds back a store for this long. */
void fence_all_threads(void)
{
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) ||
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
        for (struct timespec left = {.tv_nsec = 20000000};
             nanosleep(&left, &left) && errno == EINTR;)
            continue;
}

int core_count(int most)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores))
        return most; /* there are more than the set can hold */
    return CPU_COUNT(&cores) < most ? CPU_COUNT(&cores) : most;
}

const char *environment(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

typedef struct reading {
    FILE *file;
    size_t limit;
    tinct_text text;
} reading;

/* In pieces, since a pipe has no size. */
static void read_pieces(void *data)
{
    reading *job = data;
    char piece[16 << 10];
    size_t size = sizeof piece;
    while (size == sizeof piece && job->text.size <= job->limit) {
        size = fread(piece, 1, sizeof piece, job->file);
        tinct_append(&job->text, piece, size);
    }
}

char *read_file(tinct_arena *arena, const char *path, size_t limit, size_t *size)
{
    reading job = {fopen(path, "rbe"), limit, {.arena = arena}};
    if (!job.file)
        tinct_raise(arena, TINCT_ERROR_IO, "cannot open %s: %s", path, strerror(errno));
    tinct_error error;
    tinct_status status = tinct_protect(arena, read_pieces, &job, &error);
    if (!status && ferror(job.file))
        status = tinct_fail(&error, TINCT_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    fclose(job.file);
    if (status)
        tinct_raise(arena, status, "%s", error.message);
    if (job.text.size > limit)
        tinct_raise(arena, TINCT_ERROR_LIMIT, "%s is larger than the limit of %zu MiB", path,
                    limit >> 20);
    *size = job.text.size;
    return job.text.chars;
}

/* It looks before it opens, since opening a pipe would disturb it. */
const char *map_file(const char *path, byte_span *contents)
{
    struct stat facts;
    *contents = (byte_span){0};
    if (!stat(path, &facts) && !S_ISREG(facts.st_mode))
        return "it is not a regular file";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return strerror(errno);
    void *bytes = fstat(file, &facts) ? MAP_FAILED
                  : facts.st_size     ? mmap(NULL, facts.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                                      : NULL;
    const char *problem = bytes == MAP_FAILED ? strerror(errno) : NULL;
    if (!problem)
        *contents = (byte_span){bytes, facts.st_size};
    close(file);
    return problem;
}

void unmap_file(byte_span contents)
{
    if (contents.size)
        munmap((void *)contents.bytes, contents.size);
}

/* A device or a pipe cannot be renamed over, so it is written in place. */
void replace_file(tinct_arena *arena, const char *path, void (*fill)(FILE *file, const void *data),
                  const void *data)
{
    struct stat old;
    char resolved[PATH_MAX];
    bool exists = !stat(path, &old), in_place = exists && !S_ISREG(old.st_mode);
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    const char *written = in_place ? path : tinct_format(arena, "%s.%d.part", target, gettid());
    FILE *file = exists && access(path, W_OK) ? NULL : fopen(written, in_place ? "wbe" : "wbxe");
    if (!file)
        tinct_raise(arena, TINCT_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    if (exists && !in_place)
        fchmod(fileno(file), old.st_mode & 0777);
    fill(file, data);
    bool whole = !fflush(file) && !ferror(file);
    if (!fclose(file) && whole && (in_place || !rename(written, target)))
        return;
    int cause = errno;
    if (!in_place)
        unlink(written);
    tinct_raise(arena, TINCT_ERROR_IO, "cannot write %s: %s", path, strerror(cause));
}

char *folder_of(tinct_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return tinct_format(arena, ".");
    return tinct_clone(arena, path, slash == path ? 1 : (size_t)(slash - path), 1);
}

char *absolute_path(tinct_arena *arena, const char *path)
{
    char current[PATH_MAX];
    if (*path == '/' || !getcwd(current, sizeof current))
        return tinct_format(arena, "%s", path);
    return tinct_format(arena, "%s/%s", current, path);
}

/* The loader's origin is absolute, so it holds even after the host has changed directory. */
char *library_folder(tinct_arena *arena)
{
    static const char anchor = 0;
    Dl_info info;
    struct link_map *library;
    char origin[PATH_MAX], folder[PATH_MAX];
    if (!dladdr1(&anchor, &info, (void **)&library, RTLD_DL_LINKMAP) ||
        dlinfo(library, RTLD_DI_ORIGIN, origin) || !realpath(origin, folder))
        return NULL;
    return tinct_format(arena, "%s", folder);
}
