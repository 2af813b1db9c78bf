/*
 * Extensions for devices with memory and a queue of their own. A plugin offers each through its
 * `extension` slot, or not at all. The rules of plugin.h hold for every function here.
 */
#ifndef TINCT_EXTENSIONS_H
#define TINCT_EXTENSIONS_H

#include "plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TINCT_PEER_EXTENSION "tinct.peer"
#define TINCT_PEER_EXTENSION_VERSION 1

typedef struct tinct_peer_extension {
    tinct_header header;

    /* From another device of the same plugin. It counts as a call on both, and takes its place in
     * the order of both. */
    tinct_status (*copy)(tinct_device *device, uint64_t to, tinct_device *source, uint64_t from,
                         uint64_t size, tinct_error *error);
} tinct_peer_extension;

#define TINCT_NATIVE_EXTENSION "tinct.native"
#define TINCT_NATIVE_EXTENSION_VERSION 1

/* For a host that uses the vendor's API too. A stream is that API's: a CUstream, say. */
typedef struct tinct_native_extension {
    tinct_header header;

    /* Where the device's work goes now. */
    void *(*stream)(tinct_device *device);

    /* Sends later work to a stream of the host's, behind all earlier work. The stream must live
     * until the device has been given another, or closed. */
    tinct_status (*use_stream)(tinct_device *device, void *stream, tinct_error *error);

    /* TINCT_ERROR_ARGUMENT, unless the range is memory that kernels on this device can use. */
    tinct_status (*check_memory)(tinct_device *device, uint64_t address, uint64_t size,
                                 tinct_error *error);
} tinct_native_extension;

#define TINCT_TIMER_EXTENSION "tinct.timer"
#define TINCT_TIMER_EXTENSION_VERSION 1

/* Times work by the device's own clock. */
typedef struct tinct_timer_extension {
    tinct_header header;

    /* Marks this point in the order of the device's work. */
    tinct_status (*start)(tinct_device *device, tinct_error *error);

    /* Waits. The time from the latest mark to the end of all work since. */
    tinct_status (*read)(tinct_device *device, double *seconds, tinct_error *error);
} tinct_timer_extension;

#ifdef __cplusplus
}
#endif

#endif
