/*
 * The backend ABI. A plugin is a shared library, libtinct-NAME.so, whose one export is
 * tinct_plugin_entry.
 *
 * Versions. The major version must match. A minor version is never a reason to refuse, in either
 * direction: a struct that starts with a tinct_header only grows, and whoever reads a member added
 * after 1.0 first asks TINCT_HAS. Structs without a header never change.
 *
 * Errors. A slot that fails fills in its tinct_error and returns the status. Nothing exits, aborts,
 * prints or jumps across the boundary.
 *
 * Ownership. A pointer passed to a slot is borrowed until the slot returns, unless it says more.
 *
 * Threads. Any slot may be called from any thread, and devices are independent of each other. On
 * one device the host makes one call at a time, except for the slots marked "concurrent", which may
 * overlap any call but close.
 *
 * Order. A device does its work in the order of the calls, but may do it after they return. A slot
 * marked "waits" returns when all earlier work has ended. If a launch fails, the launches queued
 * behind it are skipped, and the error is returned exactly once: by that launch, by a later one, or
 * at the latest by the next slot that waits, which then does nothing else. The device stays usable.
 */
#ifndef TINCT_PLUGIN_H
#define TINCT_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TINCT_ABI_MAJOR 1
#define TINCT_ABI_MINOR 0

typedef struct tinct_header {
    uint16_t major;
    uint16_t minor;
    uint32_t size; /* of the whole struct, as its writer compiled it */
} tinct_header;

#define TINCT_HEADER(type) {TINCT_ABI_MAJOR, TINCT_ABI_MINOR, sizeof(type)}

/* Whether *table, a `type` that the other side wrote, is long enough to hold `member`. */
#define TINCT_HAS(type, table, member)                                                             \
    ((table)->header.size >= offsetof(type, member) + sizeof((table)->member))

/* The sizes at 1.0, which are the least that any reader may demand. */
#define TINCT_PLUGIN_MIN_SIZE 64
#define TINCT_PROGRAM_TABLE_MIN_SIZE 40
#define TINCT_EXECUTOR_TABLE_MIN_SIZE 88

#define TINCT_MESSAGE_SIZE 1024
#define TINCT_FAULT_VALUES 32

/* What a failed `check` or `call` leaves behind. */
typedef struct tinct_fault {
    void *origin; /* of the launch that faulted */
    uint32_t site;
    uint32_t count;
    uint64_t values[TINCT_FAULT_VALUES]; /* the check's operands, each zero-extended */
} tinct_fault;

/* Belongs to the caller, who need not initialise it. */
typedef struct tinct_error {
    tinct_status status;
    char message[TINCT_MESSAGE_SIZE]; /* UTF-8, with a terminator */
    tinct_fault fault;                /* set only with TINCT_ERROR_FAULT */
} tinct_error;

/* The host's services. They outlive the device, and may be called from any thread. */
typedef struct tinct_host {
    tinct_header header;
    void *user;

    void (*log)(void *user, tinct_log_level level, const char *message);

    /* One executed `print`, with its operands zero-extended. Due by the next slot that waits. */
    void (*print)(void *user, void *origin, uint32_t site, const uint64_t *values, uint32_t count);

    /* Optional, both or neither: where buffers in host memory come from. NULL means no memory. */
    void *(*allocate)(void *user, size_t size, size_t alignment);
    void (*deallocate)(void *user, void *memory, size_t size);

    /* Optional: calls job(data, k) for each k below count, in any order and on any threads, and
     * returns when all have. A plugin that uses it starts no threads of its own for kernels. */
    void (*parallel_for)(void *user, uint32_t count, void (*job)(void *data, uint32_t k),
                         void *data);
} tinct_host;

/* As a device index: only compile, export and close will be called, so no driver is needed. */
#define TINCT_NO_DEVICE (-1)

typedef struct tinct_open_request {
    tinct_header header;
    const tinct_host *host;
    const char *config;       /* a JSON object: the plugin's own section, or "{}" */
    const char *cache_config; /* a JSON object for the cache helper, or NULL for no cache */
    int32_t device;           /* from 0, or TINCT_NO_DEVICE */
} tinct_open_request;

/* An address on the device is a pointer on the host and the reverse, whenever no work is queued. */
#define TINCT_DEVICE_HOST_MEMORY 1u

/* Belongs to the device, and does not change while that is open. */
typedef struct tinct_device_info {
    tinct_header header;
    const char *name;     /* for people */
    const char *target;   /* what compile produces when it is given no target */
    const char *features; /* the IR feature sets that it runs, separated by spaces */
    uint64_t memory;      /* in bytes; 0 if unknown */
    uint32_t flags;
} tinct_device_info;

typedef struct tinct_device tinct_device; /* each plugin defines these two */
typedef struct tinct_program tinct_program;

typedef struct tinct_compile_request {
    tinct_header header;
    const char *ir;     /* one verified kernel in text form, with a terminator */
    size_t ir_size;     /* without the terminator */
    const char *target; /* NULL for the device's own */
    const char *name;   /* for listings and messages; must not change the result */
} tinct_compile_request;

/* Takes output, in any number of pieces. `write` copies them, and fails only for lack of memory. */
typedef struct tinct_sink {
    void *user;
    tinct_status (*write)(void *user, const void *bytes, size_t size);
} tinct_sink;

typedef struct tinct_program_table {
    tinct_header header;

    /* Concurrent. Writes self-contained code, which holds no address of this process. */
    tinct_status (*compile)(tinct_device *device, const tinct_compile_request *request,
                            const tinct_sink *code, tinct_error *error);

    /* Concurrent, optional. Writes a form for people and tools: `format` is "asm", "llvm" or a name
     * of the plugin's own. An unknown one is TINCT_ERROR_UNSUPPORTED. */
    tinct_status (*export_as)(tinct_device *device, const tinct_compile_request *request,
                              const char *format, const tinct_sink *text, tinct_error *error);

    /* Takes what compile wrote, in any process, and needs no compiler. Code that this device or
     * this build of the plugin cannot run is TINCT_ERROR_UNSUPPORTED. */
    tinct_status (*load)(tinct_device *device, const void *code, size_t size,
                         tinct_program **program, tinct_error *error);

    /* Launches of the program that are still queued run first. */
    void (*release)(tinct_device *device, tinct_program *program);
} tinct_program_table;

#define TINCT_BUFFER_ALIGNMENT 64

/* Device memory. The plugin fills this in, and the host hands it back unchanged. */
typedef struct tinct_buffer {
    uint64_t address;  /* aligned; byte k of the buffer is at address + k */
    uint64_t size;     /* usable now; more than was asked for only if it can grow */
    uint64_t capacity; /* how far it can grow */
    void *handle;      /* the plugin's own */
} tinct_buffer;

/* One kernel parameter: a scalar's bits, zero-extended; or an address and the bytes after it. */
typedef struct tinct_word {
    uint64_t bits;
    uint64_t size;
} tinct_word;

typedef struct tinct_launch_request {
    tinct_header header;
    const tinct_word *params; /* as many as the kernel declares */
    void *results;    /* NULL, or room for the kernel's results; the launch then waits for itself */
    void *origin;     /* comes back with this launch's prints and fault */
    uint64_t seed;    /* what the op `seed` gives */
    uint64_t counter; /* what the op `counter` gives */
} tinct_launch_request;

typedef struct tinct_executor_table {
    tinct_header header;

    /* `size` zero bytes, which may be none, that can grow to `capacity` >= size without moving. */
    tinct_status (*allocate)(tinct_device *device, uint64_t size, uint64_t capacity,
                             tinct_buffer *buffer, tinct_error *error);

    /* Makes at least `size` <= capacity bytes usable; new ones are zero. Failure changes nothing.
     */
    tinct_status (*grow)(tinct_device *device, tinct_buffer *buffer, uint64_t size,
                         tinct_error *error);

    /* Queued work that uses the buffer runs first. */
    void (*deallocate)(tinct_device *device, const tinct_buffer *buffer);

    /* From the host. `from` may be reused on return. */
    tinct_status (*write)(tinct_device *device, uint64_t to, const void *from, uint64_t size,
                          tinct_error *error);

    /* Waits. To the host. */
    tinct_status (*read)(tinct_device *device, void *to, uint64_t from, uint64_t size,
                         tinct_error *error);

    /* Within the device, between ranges that do not overlap. */
    tinct_status (*copy)(tinct_device *device, uint64_t to, uint64_t from, uint64_t size,
                         tinct_error *error);

    /* Stores the low `width` bytes of `pattern` (1, 2, 4 or 8) `count` times. `to` is aligned. */
    tinct_status (*fill)(tinct_device *device, uint64_t to, uint64_t pattern, uint32_t width,
                         uint64_t count, tinct_error *error);

    tinct_status (*launch)(tinct_device *device, tinct_program *program,
                           const tinct_launch_request *request, tinct_error *error);

    /* Waits. */
    tinct_status (*synchronise)(tinct_device *device, tinct_error *error);

    /* Concurrent, optional, safe in a signal handler. Makes the launches that have begun or are
     * queued fail soon with TINCT_ERROR_CANCELLED. If there are none, it does nothing. */
    void (*cancel)(tinct_device *device);
} tinct_executor_table;

typedef struct tinct_plugin {
    tinct_header header;
    const char *description; /* one line, with the plugin's own version */
    const tinct_program_table *program;
    const tinct_executor_table *executor;

    /* Counts the devices, cheaply, and ranks the plugin for the backend `auto`: highest first, and
     * never if negative. With no device it is TINCT_ERROR_UNAVAILABLE, and says what is missing. */
    tinct_status (*probe)(uint32_t *devices, int32_t *rank, tinct_error *error);

    /* A key in the config that the plugin does not know is TINCT_ERROR_CONFIG. */
    tinct_status (*open)(const tinct_open_request *request, tinct_device **device,
                         const tinct_device_info **info, tinct_error *error);

    /* The host has released every program and buffer by then. */
    void (*close)(tinct_device *device);

    /* Concurrent, optional. The constant table of a named, versioned extension, or NULL. */
    const void *(*extension)(const char *name, uint32_t version);
} tinct_plugin;

__attribute__((visibility("default"))) const tinct_plugin *tinct_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
