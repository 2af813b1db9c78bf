/* The fixture of the cache's tests. */
#include "fixture.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum write_mode write_mode;
atomic_int names_read;

/* NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage): the linker's names */
ssize_t __real_write(int file, const void *bytes, size_t size);
ssize_t __wrap_write(int file, const void *bytes, size_t size);
struct dirent *__real_readdir(DIR *listing);
struct dirent *__wrap_readdir(DIR *listing);

ssize_t __wrap_write(int file, const void *bytes, size_t size)
{
    if (write_mode == WRITES_WORK)
        return __real_write(file, bytes, size);
    if (size > 100)
        return __real_write(file, bytes, size / 2);
    if (write_mode == WRITER_DIES)
        raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}

struct dirent *__wrap_readdir(DIR *listing)
{
    names_read++;
    return __real_readdir(listing);
}
/* NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage) */

static void count_warning(void *user, tinct_log_level level, const char *message)
{
    fixture *f = user;
    f->warnings += level == TINCT_LOG_WARNING && strstr(message, f->directory);
}

void reopen(fixture *f, const char *settings)
{
    char json[256];
    snprintf(json, sizeof json, "{\"directory\": \"%s\"%s}", f->directory, settings);
    const tinct_open_request request = {.host = &f->host, .cache_config = json};
    tinct_error error;
    tinct_cache_close(f->cache);
    assert_int_equal(tinct_cache_open(&request, "pretend", &f->cache, &error), TINCT_OK);
}

int set_up(void **state)
{
    fixture *f = malloc(sizeof *f);
    assert_non_null(f);
    *f = (fixture){.directory = "/tmp/tinct-cache-XXXXXX",
                   .host = {.user = f, .log = count_warning},
                   .target = "target",
                   .options = "options"};
    assert_non_null(mkdtemp(f->directory));
    write_mode = WRITES_WORK;
    reopen(f, "");
    *state = f;
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int tear_down(void **state)
{
    fixture *f = *state;
    int failed = nftw(f->directory, remove_one, 4, FTW_DEPTH | FTW_PHYS);
    tinct_cache_close(f->cache);
    tinct_arena_free(&f->arena);
    free(f);
    return failed;
}

typedef struct code {
    char bytes[CODE_SIZE];
    size_t size;
} code;

static code code_for(const fixture *f, const char *ir)
{
    code made = {.size = CODE_SIZE};
    snprintf(made.bytes, sizeof made.bytes, "%s for %s with %s", ir, f->target, f->options);
    return made;
}

static tinct_status compile(fixture *f, const tinct_compile_request *request,
                            const tinct_sink *sink, tinct_error *error)
{
    f->compilations++;
    if (strchr(request->ir, '-'))
        return tinct_fail(error, TINCT_ERROR_COMPILE, "negative");
    code made = code_for(f, request->ir);
    sink->write(sink->user, made.bytes, 10);
    return sink->write(sink->user, made.bytes + 10, CODE_SIZE - 10);
}

static tinct_status export_as(fixture *f, const tinct_compile_request *request, const char *format,
                              const tinct_sink *sink, tinct_error *error)
{
    (void)f, (void)request;
    if (strcmp(format, "asm") != 0)
        return tinct_fail(error, TINCT_ERROR_UNSUPPORTED, "no such form");
    return sink->write(sink->user, "ret", 3);
}

static tinct_status receive(void *user, const void *bytes, size_t size)
{
    code *got = user;
    if (size > CODE_SIZE - got->size)
        return TINCT_ERROR_MEMORY;
    memcpy(got->bytes + got->size, bytes, size);
    got->size += size;
    return TINCT_OK;
}

typedef struct kernel {
    char ir[24];
    tinct_compile_request request;
} kernel;

static tinct_cache_job job_for(fixture *f, int k, kernel *in)
{
    size_t size = (size_t)snprintf(in->ir, sizeof in->ir, "kernel %d", k);
    in->request = (tinct_compile_request){.ir = in->ir, .ir_size = size, .name = in->ir};
    return (tinct_cache_job){f, &in->request, f->target, f->options, compile, export_as};
}

bool request_kernel(fixture *f, int k)
{
    kernel in;
    tinct_cache_job job = job_for(f, k, &in);
    code got = {0};
    code wanted = code_for(f, in.ir);
    tinct_error error;
    return !tinct_cache_compile(f->cache, &job, &(tinct_sink){&got, receive}, &error) &&
           got.size == CODE_SIZE && !memcmp(got.bytes, wanted.bytes, CODE_SIZE);
}

bool hits(fixture *f, int k)
{
    int before = f->compilations;
    assert_true(request_kernel(f, k));
    return f->compilations == before;
}

const char *path_in(fixture *f, const char *name)
{
    return tinct_format(&f->arena, "%s/%s", f->directory, name);
}

const char *entry_path(fixture *f, int k, const char *form)
{
    kernel in;
    tinct_cache_job job = job_for(f, k, &in);
    file_name name = cache_name_for(f->cache->build, cache_key_for(f->cache, &job), form);
    return tinct_format(&f->arena, "%s/pretend/%s", f->directory, name.chars);
}

bool is_stored(fixture *f, int k)
{
    return !access(entry_path(f, k, ENTRY_FORM), F_OK);
}

tinct_store_entries list_entries(fixture *f)
{
    tinct_store_entries entries;
    tinct_error error;
    assert_int_equal(tinct_store_list(&f->arena, f->directory, &entries, &error), TINCT_OK);
    return entries;
}

void write_file(const char *path, const void *bytes, size_t size)
{
    remove(path);
    FILE *file = fopen(path, "wb");
    assert_true(file && fwrite(bytes, 1, size, file) == size);
    assert_true(file && !fclose(file));
    assert_int_equal(chmod(path, 0600), 0);
}

pid_t start_child(fixture *f, bool (*work)(fixture *f, int k), int k)
{
    pid_t child = fork();
    if (!child)
        _exit(!work(f, k));
    assert_true(child > 0);
    return child;
}

int finish_child(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}
