/*
 * A whole plugin for a GPU, but for the calls to its driver. Link Tinct::gpu, define
 * tinct_gpu_vendor, and return a tinct_plugin with TINCT_GPU_SLOTS. The code comes from the
 * plugin's other half, which tinct/gpu_lower.h describes.
 */
#ifndef TINCT_GPU_H
#define TINCT_GPU_H

#include "tinct/gpu_code.h"
#include "tinct/targets.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The vendor defines this: its library, and one device of it. */
typedef struct gpu_driver gpu_driver;

/* The driver's own code; 0 is success. */
typedef int gpu_result;

typedef struct gpu_facts {
    char name[256];
    char target[GPU_TARGET_SIZE];
    uint64_t memory;
    uint32_t processors;
    uint64_t page; /* the unit of virtual memory management; 0 if the device has none */
} gpu_facts;

typedef enum gpu_direction { GPU_TO_DEVICE, GPU_TO_HOST, GPU_WITHIN } gpu_direction;

typedef struct gpu_grid {
    uint32_t blocks, block;
    void *arguments;
    size_t size;
} gpu_grid;

/* Streams, events, modules and functions are the driver's handles. Work on a stream may happen
 * after the call returns. What a call gives back is no longer in use by any such work. */
typedef struct gpu_vendor {
    const char *name;
    const char *default_target;      /* where there is no device */
    tinct_targets_extension bundled; /* what a bundle holds by default */
    gpu_result out_of_memory;

    /* Whether a device of one target runs code for another. */
    bool (*runs)(const char *device, const char *code);

    /* Loads the library. With no device it is TINCT_ERROR_UNAVAILABLE, and says what is missing. */
    tinct_status (*connect)(gpu_driver **driver, uint32_t *devices, tinct_error *error);
    gpu_result (*open)(gpu_driver *driver, int index, gpu_facts *facts);
    void (*disconnect)(gpu_driver *driver); /* also closes the device, however far `open` got */
    const char *(*explain)(gpu_driver *driver, gpu_result result);

    /* Make the device the thread's current one, and put back the host's. They nest. All that
     * follows is called between them. */
    gpu_result (*enter)(gpu_driver *driver);
    void (*leave)(gpu_driver *driver);

    gpu_result (*create_stream)(gpu_driver *driver, void **stream);
    void (*destroy_stream)(gpu_driver *driver, void *stream);
    gpu_result (*wait)(gpu_driver *driver, void *stream);

    gpu_result (*create_event)(gpu_driver *driver, void **event);
    void (*destroy_event)(gpu_driver *driver, void *event);
    gpu_result (*record)(gpu_driver *driver, void *event, void *stream);
    gpu_result (*follow)(gpu_driver *driver, void *event, void *stream);
    gpu_result (*elapsed)(gpu_driver *driver, void *from, void *to, float *milliseconds);

    gpu_result (*allocate)(gpu_driver *driver, uint64_t size, uint64_t *address);
    void (*deallocate)(gpu_driver *driver, uint64_t address);

    /* Host memory that is pinned, and coherent with the device, which knows it as `address`. */
    gpu_result (*allocate_host)(gpu_driver *driver, size_t size, void **memory, uint64_t *address);
    void (*deallocate_host)(gpu_driver *driver, void *memory);

    /* Whether kernels on this device can use the byte at `address`. */
    bool (*reaches)(gpu_driver *driver, uint64_t address);

    /* In whole pages. `commit` backs the range that follows the first `committed` bytes of the
     * reservation at `start`. `decommit` takes exactly the range and the handle of one `commit`. */
    gpu_result (*reserve)(gpu_driver *driver, uint64_t size, uint64_t *address);
    void (*unreserve)(gpu_driver *driver, uint64_t address, uint64_t size);
    gpu_result (*commit)(gpu_driver *driver, uint64_t start, uint64_t committed, uint64_t size,
                         uint64_t *handle);
    void (*decommit)(gpu_driver *driver, uint64_t address, uint64_t size, uint64_t handle);

    gpu_result (*copy)(gpu_driver *driver, gpu_direction direction, uint64_t to, uint64_t from,
                       uint64_t size, void *stream);
    gpu_result (*copy_peer)(gpu_driver *driver, uint64_t to, gpu_driver *source, uint64_t from,
                            uint64_t size, void *stream);

    /* `width` is 1, 2 or 4. */
    gpu_result (*fill)(gpu_driver *driver, uint64_t to, uint32_t pattern, uint32_t width,
                       uint64_t count, void *stream);

    /* The image is aligned, is followed by a zero byte, and outlives the module. */
    gpu_result (*load)(gpu_driver *driver, const void *image, void **module);
    void (*unload)(gpu_driver *driver, void *module);

    /* Also counts the blocks that one processor holds at once, and provides for `stack` as in
     * gpu_code_header. */
    gpu_result (*find)(gpu_driver *driver, void *module, const char *name, uint32_t block,
                       uint32_t stack, void **function, int *resident);
    gpu_result (*launch)(gpu_driver *driver, void *function, gpu_grid *grid, void *stream);
} gpu_vendor;

extern const gpu_vendor tinct_gpu_vendor;

/* Its functions, for a vendor that gives its own these names. */
#define TINCT_GPU_VENDOR_FUNCTIONS                                                                 \
    .runs = runs, .connect = connect_driver, .open = open_device, .disconnect = disconnect,        \
    .explain = explain, .enter = enter, .leave = leave, .create_stream = create_stream,            \
    .destroy_stream = destroy_stream, .wait = wait_for, .create_event = create_event,              \
    .destroy_event = destroy_event, .record = record, .follow = follow, .elapsed = elapsed,        \
    .allocate = allocate, .deallocate = deallocate, .allocate_host = allocate_host,                \
    .deallocate_host = deallocate_host, .reaches = reaches, .reserve = reserve,                    \
    .unreserve = unreserve, .commit = commit, .decommit = decommit, .copy = copy,                  \
    .copy_peer = copy_peer, .fill = fill, .load = load, .unload = unload, .find = find,            \
    .launch = launch

typedef struct tinct_gpu_symbol {
    const char *name;
    size_t offset; /* of its pointer in the table */
} tinct_gpu_symbol;

/* For `connect`: loads a vendor's library for good, since they start threads and do not survive
 * being unloaded. With NULL, `*problem` says why. */
void *tinct_gpu_open_library(const char *file, const char **problem);

/* For `connect`: fills a table of function pointers, or says that the library is too old. */
tinct_status tinct_gpu_find_symbols(void *library, const char *file,
                                    const tinct_gpu_symbol *symbols, size_t count, void *table,
                                    tinct_error *error);

/* A name as the vendor's header expands it, which is how versioned entry points are chosen. */
#define TINCT_GPU_SYMBOL(name) TINCT_GPU_QUOTE(name)
#define TINCT_GPU_QUOTE(name) #name

extern const tinct_program_table tinct_gpu_program;
extern const tinct_executor_table tinct_gpu_executor;
tinct_status tinct_gpu_probe(uint32_t *devices, int32_t *rank, tinct_error *error);
tinct_status tinct_gpu_open(const tinct_open_request *request, tinct_device **opened,
                            const tinct_device_info **info, tinct_error *error);
void tinct_gpu_close(tinct_device *device);
const void *tinct_gpu_extension(const char *name, uint32_t version);

/* All of a tinct_plugin but its description. */
#define TINCT_GPU_SLOTS                                                                            \
    .header = TINCT_HEADER(tinct_plugin), .program = &tinct_gpu_program,                           \
    .executor = &tinct_gpu_executor, .probe = tinct_gpu_probe, .open = tinct_gpu_open,             \
    .close = tinct_gpu_close, .extension = tinct_gpu_extension

#ifdef __cplusplus
}
#endif

#endif
