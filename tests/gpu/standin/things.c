/* The pretend GPU's calls, handles and memory. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "standin.h"

enum { GUARD = 4096, ALIGNMENT = 256, DIRTY_SIZE = 4 << 20 };

controls standin_controls = {.devices = MOST_DEVICES, .has_pages = true, .stack_limit = 1024};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static thing *things;

__attribute__((constructor)) static void read_environment(void)
{
    if (getenv("STANDIN_NO_DEVICE"))
        standin_controls.devices = 0;
}

void violation(const char *where, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(stderr, "stand-in driver, in %s: ", where);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
    abort();
}

outcome begin_call(void)
{
    controls *c = &standin_controls;
    pthread_mutex_lock(&lock);
    c->calls++;
    c->lost |= c->calls_until_lost == 1;
    c->calls_until_lost -= c->calls_until_lost > 0;
    return c->lost ? LOST : DONE;
}

void end_call(void)
{
    pthread_mutex_unlock(&lock);
}

thing *add_thing(kind which, int device, uint64_t address, uint64_t size)
{
    thing *added = malloc(sizeof *added);
    REQUIRE(added, "the host is out of memory");
    *added =
        (thing){.next = things, .kind = which, .device = device, .address = address, .size = size};
    standin_controls.live++;
    return things = added;
}

void remove_thing(thing *gone)
{
    thing **link = &things;
    while (*link != gone)
        link = &(*link)->next;
    *link = gone->next;
    standin_controls.live--;
    free(gone);
}

bool exists(const thing *sought)
{
    const thing *t = things;
    while (t && t != sought)
        t = t->next;
    return t != NULL;
}

thing *checked(void *handle, kind which, int device)
{
    thing *t = handle;
    REQUIRE(exists(t) && t->kind == which, "%p is not a live handle of kind %d", handle, which);
    REQUIRE(device < 0 || t->device == device, "a handle of device %d is used on device %d",
            t->device, device);
    return t;
}

thing *holder_of(kind which, uint64_t address, uint64_t size)
{
    thing *t = things;
    while (t && !(t->kind == which && address >= t->address && address - t->address < t->size &&
                  size <= t->size - (address - t->address)))
        t = t->next;
    return t;
}

int owner_of(uint64_t address, uint64_t size)
{
    const thing *t = holder_of(MEMORY, address, size);
    if (t)
        return t->device;
    for (uint64_t at = address; at < address + size; at = t->address + t->size)
        if (!(t = holder_of(MAPPING, at, 1)) || !t->accessible)
            return -1;
    return t ? t->device : -1;
}

static bool has_room(int device, uint64_t size)
{
    controls *c = &standin_controls;
    uint64_t used = 0;
    c->allocations++;
    if (c->refusals_from == 1)
        return false;
    c->refusals_from -= c->refusals_from > 0;
    for (const thing *t = things; t; t = t->next)
        used += t->device == device && (t->kind == MEMORY || t->kind == PAGES) ? t->size : 0;
    return size <= DEVICE_MEMORY - used;
}

static uint64_t rounded(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void make_usable(uint64_t address, uint64_t size)
{
    uint64_t first = address / GUARD * GUARD;
    REQUIRE(!mprotect((void *)first, address + size - first, PROT_READ | PROT_WRITE), "mprotect");
    memset((void *)address, 0xCD, size < DIRTY_SIZE ? size : DIRTY_SIZE);
}

/* Memory ends as near to a guard page as its alignment allows. */
outcome allocate(kind which, int device, uint64_t size, uint64_t *address)
{
    REQUIRE(size && (which != ADDRESSES || size % PAGE == 0), "a wrong size, %zu", size);
    if (size >> 46 || !has_room(device, which == MEMORY ? size : 0))
        return NO_MEMORY;
    uint64_t whole = rounded(size, GUARD);
    char *start =
        mmap(NULL, whole + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return NO_MEMORY;
    *address = (uintptr_t)start + whole - rounded(size, ALIGNMENT);
    if (which != ADDRESSES)
        make_usable(*address, size);
    add_thing(which, device, *address, size);
    return DONE;
}

outcome deallocate(kind which, int device, uint64_t address)
{
    thing *t = holder_of(which, address, 1);
    REQUIRE(t && t->address == address && t->device == device, "%#zx was not allocated", address);
    REQUIRE(which != ADDRESSES || !holder_of(MAPPING, address, 1),
            "the addresses are still mapped");
    munmap((void *)(address / GUARD * GUARD), rounded(t->size, GUARD) + GUARD);
    remove_thing(t);
    return DONE;
}

outcome create_pages(int device, uint64_t size, thing **pages)
{
    REQUIRE(standin_controls.has_pages && size && size % PAGE == 0, "not whole pages");
    if (!has_room(device, size))
        return NO_MEMORY;
    *pages = add_thing(PAGES, device, 0, size);
    return DONE;
}

outcome map_pages(uint64_t address, uint64_t size, thing *pages)
{
    const thing *reserved = holder_of(ADDRESSES, address, size);
    REQUIRE(reserved && (address - reserved->address) % PAGE == 0, "not reserved pages");
    REQUIRE(size == pages->size && !holder_of(MAPPING, address, 1), "a wrong or second mapping");
    if (!has_room(pages->device, 0))
        return NO_MEMORY;
    add_thing(MAPPING, pages->device, address, size);
    return DONE;
}

outcome allow_access(int device, uint64_t address, uint64_t size)
{
    if (!has_room(device, 0))
        return NO_MEMORY;
    for (uint64_t at = address; at < address + size;) {
        thing *t = checked(holder_of(MAPPING, at, 1), MAPPING, device);
        REQUIRE(t->address == at && t->size <= address + size - at, "not whole mappings");
        if (!t->accessible)
            make_usable(at, t->size);
        t->accessible = true;
        at += t->size;
    }
    return DONE;
}

outcome unmap_pages(uint64_t address, uint64_t size)
{
    thing *t = holder_of(MAPPING, address, size);
    REQUIRE(t && t->size == size, "the range is not that of one mapping");
    remove_thing(t);
    madvise((void *)address, size, MADV_DONTNEED);
    mprotect((void *)address, size, PROT_NONE);
    return DONE;
}

outcome destroy(void *handle, kind which, int device)
{
    thing *t = checked(handle, which, device);
    REQUIRE(!t->first, "a stream is destroyed with work that nobody waited for");
    if (t->image)
        unload_image(t->image);
    remove_thing(t);
    return DONE;
}
