/* The core's calls to Linux. */
#include "system.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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
