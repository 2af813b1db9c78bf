/* Buffers in the host's memory: small ones from the heap, large and growable ones mapped. */
#include "tinct/host_memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tinct/arena.h"
#include "tinct/os.h"

enum {
    SMALLEST_MAPPING = 64 << 10,
    HUGE_PAGE = 2 << 20,
    /* Arrays that start at one offset in their pages compete for the same cache sets. This many
     * cache lines is odd, and more than a page, so successive mappings differ at every level. */
    STAGGER = 73 * TINCT_BUFFER_ALIGNMENT,
    STAGGERED_STARTS = 32
};

/* The handle of a mapped buffer. One from a heap has none. */
typedef struct mapping {
    char *start;
    size_t length;
    uint64_t charged; /* its share of tinct_host_memory.used */
} mapping;

static tinct_host_memory *memory_of(tinct_device *device)
{
    return (tinct_host_memory *)device;
}

static uint64_t round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

void tinct_host_memory_init(tinct_host_memory *memory, const tinct_host *host)
{
    *memory = (tinct_host_memory){.host = host, .limit = os_memory_limit()};
}

/* The system would promise more than it has, and later kill the process for using it. */
static tinct_status check_room(const tinct_host_memory *memory, uint64_t size, tinct_error *error)
{
    if (size <= memory->limit - memory->used)
        return TINCT_OK;
    return tinct_fail(error, TINCT_ERROR_MEMORY,
                      "out of memory: cannot allocate %" PRIu64 " bytes, as this process may have "
                      "%" PRIu64 " and the device's buffers already take %" PRIu64,
                      size, memory->limit, memory->used);
}

static tinct_status refused(uint64_t size, const char *by, tinct_error *error)
{
    return tinct_fail(error, TINCT_ERROR_MEMORY, "out of memory: %s refused %" PRIu64 " bytes", by,
                      size);
}

static bool has_allocator(const tinct_host_memory *memory)
{
    return memory->host && memory->host->allocate;
}

/* Never zero, so that every buffer has an address of its own. */
static size_t heap_size(uint64_t size)
{
    return round_up(size ? size : 1, TINCT_BUFFER_ALIGNMENT);
}

static tinct_status take_from_heap(const tinct_host_memory *memory, uint64_t size,
                                   tinct_buffer *buffer, tinct_error *error)
{
    const tinct_host *host = memory->host;
    bool hosts = has_allocator(memory);
    void *bytes = hosts ? host->allocate(host->user, heap_size(size), TINCT_BUFFER_ALIGNMENT)
                        : aligned_alloc(TINCT_BUFFER_ALIGNMENT, heap_size(size));
    if (!bytes)
        return refused(size, hosts ? "the host's allocator" : "the system", error);
    memset(bytes, 0, heap_size(size));
    *buffer = (tinct_buffer){.address = (uintptr_t)bytes, .size = size, .capacity = size};
    return TINCT_OK;
}

static bool make_usable(tinct_buffer *buffer, uint64_t size)
{
    uint64_t page = os_page_size();
    uint64_t first = buffer->address / page * page;
    uint64_t length = round_up(buffer->address + size, page) - first;
    if (!os_commit(tinct_host_pointer(first), length))
        return false;
    buffer->size = size;
    return true;
}

/* Reserves addresses, none of which is usable yet. */
static bool reserve(tinct_host_memory *memory, uint64_t size, uint64_t capacity,
                    tinct_buffer *buffer)
{
    mapping *map = capacity < PTRDIFF_MAX / 2 ? malloc(sizeof *map) : NULL;
    if (!map)
        return false;
    uint64_t alignment = capacity >= HUGE_PAGE ? HUGE_PAGE : 1;
    uint64_t offset = (uint64_t)(memory->mappings++ % STAGGERED_STARTS) * STAGGER;
    *map = (mapping){.length = alignment + offset + capacity, .charged = size};
    map->start = os_map(map->length, capacity > size ? OS_SPARSE : OS_RESERVED);
    if (!map->start) {
        free(map);
        return false;
    }
    uint64_t first = round_up((uintptr_t)map->start, alignment);
    /* A buffer that starts small should not cost a huge page until it fills one. */
    uint64_t small = size < HUGE_PAGE ? HUGE_PAGE : 0;
    if (capacity >= small + HUGE_PAGE)
        os_prefer_huge_pages(tinct_host_pointer(first + small), offset + capacity - small);
    *buffer = (tinct_buffer){.address = first + offset, .capacity = capacity, .handle = map};
    return true;
}

static void unmap(mapping *map)
{
    os_unmap(map->start, map->length);
    free(map);
}

static tinct_status take_mapping(tinct_host_memory *memory, uint64_t size, uint64_t capacity,
                                 tinct_buffer *buffer, tinct_error *error)
{
    tinct_buffer reserved;
    if (!reserve(memory, size, capacity, &reserved))
        return refused(capacity, "the system", error);
    uint64_t room = memory->limit - memory->used;
    /* Under strict accounting the system grants only the second, and `grow` asks for the rest. */
    if (!make_usable(&reserved, capacity < room ? capacity : room) &&
        !make_usable(&reserved, size)) {
        unmap(reserved.handle);
        return refused(size, "the system", error);
    }
    *buffer = reserved;
    return TINCT_OK;
}

tinct_status tinct_host_allocate(tinct_device *device, uint64_t size, uint64_t capacity,
                                 tinct_buffer *buffer, tinct_error *error)
{
    tinct_host_memory *memory = memory_of(device);
    if (capacity < size)
        return tinct_fail(error, TINCT_ERROR_ARGUMENT, "a buffer's capacity is less than its size");
    tinct_status status = check_room(memory, size, error);
    if (status)
        return status;
    bool mapped = capacity > size || (size >= SMALLEST_MAPPING && !has_allocator(memory));
    status = mapped ? take_mapping(memory, size, capacity, buffer, error)
                    : take_from_heap(memory, size, buffer, error);
    if (!status)
        memory->used += size;
    return status;
}

tinct_status tinct_host_grow(tinct_device *device, tinct_buffer *buffer, uint64_t size,
                             tinct_error *error)
{
    tinct_host_memory *memory = memory_of(device);
    mapping *map = buffer->handle;
    if (size > buffer->capacity)
        return tinct_fail(error, TINCT_ERROR_ARGUMENT,
                          "a buffer with a capacity of %" PRIu64 " bytes cannot grow to %" PRIu64,
                          buffer->capacity, size);
    if (!map || size <= map->charged)
        return TINCT_OK;
    tinct_status status = check_room(memory, size - map->charged, error);
    if (status)
        return status;
    if (size > buffer->size && !make_usable(buffer, size))
        return refused(size, "the system", error);
    memory->used += size - map->charged;
    map->charged = size;
    return TINCT_OK;
}

void tinct_host_deallocate(tinct_device *device, const tinct_buffer *buffer)
{
    tinct_host_memory *memory = memory_of(device);
    mapping *map = buffer->handle;
    void *bytes = tinct_host_pointer(buffer->address);
    memory->used -= map ? map->charged : buffer->size;
    if (map)
        unmap(map);
    else if (has_allocator(memory))
        memory->host->deallocate(memory->host->user, bytes, heap_size(buffer->size));
    else
        free(bytes);
}
