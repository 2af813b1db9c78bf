/* A cache in a temporary folder, around a pretend compiler. */
#ifndef CACHE_FIXTURE_H
#define CACHE_FIXTURE_H

#include <sys/stat.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>

#include "internal.h"

enum { CODE_SIZE = 700 }; /* so that an entry takes just under 1 KiB */

struct tinct_device {
    char directory[32];
    tinct_arena arena;
    tinct_host host;
    tinct_cache *cache;
    const char *target, *options;
    atomic_int compilations, warnings;
};

typedef struct tinct_device fixture;

/* What the cache's calls of write and readdir do and have done. */
extern enum write_mode { WRITES_WORK, DISK_FILLS, WRITER_DIES } write_mode;
extern atomic_int names_read;

int set_up(void **state);
int tear_down(void **state);

#define CACHE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

/* `settings` are further members of the JSON object, each with a comma before it. */
void reopen(fixture *f, const char *settings);

/* Asks for kernel number `k`, and gives whether the right code came back. */
bool request_kernel(fixture *f, int k);

/* The same, but asserts that, and gives whether it was a hit. */
bool hits(fixture *f, int k);

/* Valid until the test ends. */
const char *path_in(fixture *f, const char *name);
const char *entry_path(fixture *f, int k, const char *form);

bool is_stored(fixture *f, int k);
tinct_store_entries list_entries(fixture *f);
void write_file(const char *path, const void *bytes, size_t size);

/* Starts a process that exits with success if work(f, k) holds. */
pid_t start_child(fixture *f, bool (*work)(fixture *f, int k), int k);
int finish_child(pid_t child);

#endif
