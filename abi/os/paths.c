/* Whole files, by name. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tinct/os.h"

_Static_assert(OS_PATH_SIZE >= PATH_MAX, "realpath may fill that much");

bool os_exists(const char *path)
{
    return !access(path, F_OK);
}

const char *os_absolute_path(tinct_arena *arena, const char *folder, const char *path)
{
    const char *home = os_environment("HOME");
    if (home && !strncmp(path, "~/", 2))
        path = tinct_format(arena, "%s%s", home, path + 1);
    else if (folder && *path != '/')
        path = tinct_format(arena, "%s/%s", folder, path);
    char current[OS_PATH_SIZE];
    if (*path == '/' || !getcwd(current, sizeof current))
        return tinct_format(arena, "%s", path);
    return tinct_format(arena, "%s/%s", current, path);
}

int os_resolve(const char *path, char resolved[OS_PATH_SIZE])
{
    return realpath(path, resolved) ? 0 : errno;
}

typedef struct reading {
    tinct_text *text;
    os_file file;
    size_t limit;
    int failure;
} reading;

static void read_rest(void *data)
{
    reading *job = data;
    job->failure = os_read_rest(job->text, job->file, job->limit);
}

int os_read_file(tinct_text *text, const char *path, size_t limit, bool *opened)
{
    reading job = {text, open(path, O_RDONLY | O_CLOEXEC), limit, 0};
    if (opened)
        *opened = job.file >= 0;
    if (job.file < 0)
        return errno;
    tinct_error error;
    tinct_status status = tinct_protect(text->arena, read_rest, &job, &error);
    close(job.file);
    if (status)
        tinct_raise(text->arena, status, "%s", error.message);
    return job.failure;
}

/* It looks before it opens, since opening a pipe would disturb it. */
int os_map_file(const char *path, const char **bytes, uint64_t *size)
{
    struct stat facts;
    *bytes = NULL;
    *size = 0;
    if (!stat(path, &facts) && !S_ISREG(facts.st_mode))
        return ENODEV;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno;
    void *pages = fstat(file, &facts) ? MAP_FAILED
                  : facts.st_size     ? mmap(NULL, facts.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                                      : NULL;
    int failure = pages == MAP_FAILED ? errno : 0;
    if (pages != MAP_FAILED) {
        *bytes = pages;
        *size = facts.st_size;
    }
    close(file);
    return failure;
}

int os_make_temporary_folder(tinct_arena *arena, const char *prefix, const char **path)
{
    const char *base = os_environment("TMPDIR");
    *path = base && *base == '/' ? base : "/tmp";
    char *folder = tinct_format(arena, "%s/%s-XXXXXX", *path, prefix);
    if (!mkdtemp(folder))
        return errno;
    *path = folder;
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void os_remove_tree(const char *path)
{
    nftw(path, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}
