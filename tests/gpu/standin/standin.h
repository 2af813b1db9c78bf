/*
 * A pretend GPU behind the stand-ins for the vendors' libraries. It is as awkward as their
 * documentation allows: work waits until someone waits for it, new memory is dirty, and freed
 * memory is gone. A call that breaks the protocol ends the process with a message.
 */
#ifndef STANDIN_H
#define STANDIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_DEVICES = 2,
    DEVICE_MEMORY = 256 << 20,
    PROCESSORS = 2,
    PROCESSOR_THREADS = 512,
    PAGE = 2 << 20
};

/* What tests reach through the symbol `standin_controls`. */
typedef struct controls {
    int devices;
    bool has_pages;
    int calls_until_lost; /* counts down; 0 for never */
    int refusals_from;    /* allocations fail from this one on; counts down to 1; 0 for never */
    bool lost;
    int live; /* things made and not destroyed */
    int calls, allocations, launches, peer_copies;
    size_t stack_limit;
} controls;

extern controls standin_controls;

typedef enum outcome { DONE, INVALID, NO_MEMORY, NO_DEVICE, NOT_FOUND, NOT_READY, LOST } outcome;

typedef enum kind { MEMORY, PINNED, ADDRESSES, PAGES, MAPPING, STREAM, EVENT, MODULE } kind;

/* Its own address is the handle of one that has no other. */
typedef struct thing {
    struct thing *next;
    kind kind;
    int device;
    uint64_t address, size;
    bool accessible;           /* a mapping */
    struct work *first, *last; /* of a stream */
    uint64_t queued, done;     /* a stream's counts; `queued` is also an event's place in it */
    struct thing *stream;      /* on which an event was recorded */
    double time;               /* when that was reached */
    struct image *image;
} thing;

#define REQUIRE(condition, ...) ((condition) ? (void)0 : violation(__func__, __VA_ARGS__))
__attribute__((noreturn, format(printf, 2, 3))) void violation(const char *where,
                                                               const char *format, ...);

/* Every entry point runs under one lock, and begins with this. It gives LOST or DONE. */
outcome begin_call(void);
void end_call(void);

/* things.c. `device` is the calling thread's current one. */
thing *add_thing(kind which, int device, uint64_t address, uint64_t size);
void remove_thing(thing *gone);
bool exists(const thing *sought);
thing *checked(void *handle, kind which, int device);

/* What holds all of the range, or NULL. */
thing *holder_of(kind which, uint64_t address, uint64_t size);

/* The device whose memory the range is, or -1. */
int owner_of(uint64_t address, uint64_t size);

outcome allocate(kind which, int device, uint64_t size, uint64_t *address);
outcome deallocate(kind which, int device, uint64_t address);
outcome create_pages(int device, uint64_t size, thing **pages);
outcome map_pages(uint64_t address, uint64_t size, thing *pages);
outcome allow_access(int device, uint64_t address, uint64_t size);
outcome unmap_pages(uint64_t address, uint64_t size);
outcome destroy(void *handle, kind which, int device);

/* streams.c. A device of -1 is the host. */
outcome queue_copy(thing *stream, uint64_t to, int to_device, uint64_t from, int from_device,
                   uint64_t size);
outcome queue_fill(thing *stream, uint64_t to, uint32_t pattern, uint32_t width, uint64_t count);

/* `extra` is the vendors' list of keys and values, with these three keys. */
typedef struct launch_keys {
    void *buffer, *size, *end;
} launch_keys;

typedef struct function function;
outcome queue_launch(thing *stream, function *f, const unsigned grid[3], const unsigned block[3],
                     void **extra, launch_keys keys);
outcome record_event(thing *event, thing *stream);
outcome follow_event(thing *event, thing *stream);
outcome wait_for_stream(thing *stream);
outcome time_between(const thing *from, const thing *to, float *milliseconds);

/* kernels.c. An image is what tests/gpu/hosted.c compiles. */
struct function {
    char name[32];
    thing *module;
    void (*enter)(const void *arguments);
    uint32_t block, argument_size, warp;
    bool cooperates;
};

outcome load_module(int device, const void *image, uint32_t warp, thing **module);
void unload_image(struct image *image);
outcome find_function(thing *module, const char *name, function **found);
void run_grid(const function *f, uint32_t blocks, const void *arguments);

#endif
