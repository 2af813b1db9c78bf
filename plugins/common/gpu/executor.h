/*
 * What the parts of the GPU executor share. A function named for a slot enters the device itself;
 * all others expect to be called within it.
 */
#ifndef TINCT_GPU_EXECUTOR_H
#define TINCT_GPU_EXECUTOR_H

#include <stdatomic.h>

#include "tinct/cache.h"
#include "tinct/gpu.h"
#include "tinct/pool.h"

static const gpu_vendor *const vendor = &tinct_gpu_vendor;

/* The device's block of pinned memory. */
typedef struct pinned {
    gpu_mailbox mailbox;
    uint64_t printed;
    char results[TINCT_IR_MAX_FRAME_BYTES];
    char staging[1 << 20]; /* for writes that need not wait */
} pinned;

/* The device's block of its own memory. Launches take turns with the frames. */
typedef struct resident {
    gpu_state state;
    _Alignas(TINCT_POOL_ALIGNMENT) char frames[2][TINCT_IR_MAX_FRAME_BYTES];
} resident;

typedef struct gpu_settings {
    uint64_t keep, print_buffer, scratch, reserve, stack;
} gpu_settings;

enum { EVENT_ORDER, EVENT_START, EVENT_END, EVENT_COUNT };

struct tinct_device {
    tinct_device_info info;
    const tinct_host *host;
    gpu_settings settings;
    tinct_cache *cache;

    gpu_driver *driver; /* NULL if it only compiles */
    gpu_facts facts;
    void *stream, *own_stream;
    void *events[EVENT_COUNT];
    bool is_timing;
    tinct_pool *pool;

    pinned *pinned;
    size_t staged; /* bytes of `staging` that queued work may still read */
    uint64_t resident;
    gpu_state state; /* the addresses and sizes in the device's */

    _Atomic uint64_t last_task; /* of the latest launch to begin */
    uint32_t frame;             /* the one that is zero once queued work has run */
    uint32_t stale_size;        /* how much of the other may not be */
    bool may_have_printed;
    void *print_origin;
};

typedef struct gpu_task {
    void *function;
    uint32_t blocks, block;
} gpu_task;

struct tinct_program {
    gpu_code_header header;
    void *image, *module;
    tinct_buffer params; /* if there are too many to pass directly */
    gpu_task tasks[];
};

/* device.c */

/* Turns a driver's result into a status. `doing` follows "cannot". */
tinct_status gpu_check(tinct_device *device, gpu_result result, const char *doing,
                       tinct_error *error);
tinct_status gpu_enter(tinct_device *device, tinct_error *error);

/* Gives `status` back. */
tinct_status gpu_leave(tinct_device *device, tinct_status status);

/* Waits for the stream, and leaves a launch's failure for gpu_settle. */
tinct_status gpu_drain(tinct_device *device, tinct_error *error);

/* Runs `work` within the device, and gives its status. */
#define GPU_WITHIN_DEVICE(device, error, work)                                                     \
    (gpu_enter(device, error) ? (error)->status : gpu_leave(device, work))

/* For what cannot fail: runs `work` within the device when all earlier work has ended. */
void gpu_when_idle(tinct_device *device, void (*work)(tinct_device *device, void *data),
                   void *data);

/* memory.c */
tinct_pool_source gpu_pool_source(tinct_device *device);

/* Explains an allocation that the driver refused. */
tinct_status gpu_check_allocation(tinct_device *device, gpu_result result, uint64_t size,
                                  tinct_error *error);
tinct_status gpu_zero(tinct_device *device, uint64_t address, uint64_t size, tinct_error *error);
tinct_status gpu_upload(tinct_device *device, uint64_t to, const void *from, uint64_t size,
                        tinct_error *error);

/* `to` holds the bytes after the next gpu_drain. */
tinct_status gpu_download(tinct_device *device, void *to, uint64_t from, uint64_t size,
                          tinct_error *error);

/* growing.c: buffers whose capacity is more than their size. */
tinct_status gpu_reserve(tinct_device *device, uint64_t size, uint64_t capacity,
                         tinct_buffer *buffer, tinct_error *error);
tinct_status gpu_extend(tinct_device *device, tinct_buffer *buffer, uint64_t size,
                        tinct_error *error);
void gpu_unreserve(tinct_device *device, void *handle);

/* They share `handle` with the pool, whose own are aligned. */
static inline bool gpu_can_grow(const tinct_buffer *buffer)
{
    return (uintptr_t)buffer->handle & 1;
}

/* launch.c */

/* Waits, hands over what was printed, and returns the failure of a launch. */
tinct_status gpu_settle(tinct_device *device, tinct_error *error);
tinct_status gpu_launch(tinct_device *device, tinct_program *program,
                        const tinct_launch_request *request, tinct_error *error);
tinct_status gpu_synchronise(tinct_device *device, tinct_error *error);
void gpu_cancel(tinct_device *device);

#endif
