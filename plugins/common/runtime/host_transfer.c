/* Moving bytes for a device whose memory is the host's. None of it can fail. */
#include <string.h>

#include "tinct/host_memory.h"

/* Copying from a piece this long reads only the first-level cache. */
enum { FILL_PIECE = 8 << 10 };

tinct_status tinct_host_synchronise(tinct_device *device, tinct_error *error)
{
    (void)device;
    (void)error;
    return TINCT_OK;
}

tinct_status tinct_host_copy(tinct_device *device, uint64_t to, uint64_t from, uint64_t size,
                             tinct_error *error)
{
    /* The host may pass a view of the very buffer that it reads or writes. */
    if (size)
        memmove(tinct_host_pointer(to), tinct_host_pointer(from), size);
    return tinct_host_synchronise(device, error);
}

tinct_status tinct_host_write(tinct_device *device, uint64_t to, const void *from, uint64_t size,
                              tinct_error *error)
{
    return tinct_host_copy(device, to, (uintptr_t)from, size, error);
}

tinct_status tinct_host_read(tinct_device *device, void *to, uint64_t from, uint64_t size,
                             tinct_error *error)
{
    return tinct_host_copy(device, (uintptr_t)to, from, size, error);
}

static void repeat(char *bytes, const void *pattern, uint32_t width, uint64_t size)
{
    memcpy(bytes, pattern, width);
    for (uint64_t done = width; done < size;) {
        uint64_t piece = done < FILL_PIECE ? done : FILL_PIECE;
        piece = piece < size - done ? piece : size - done;
        memcpy(bytes + done, bytes, piece);
        done += piece;
    }
}

tinct_status tinct_host_fill(tinct_device *device, uint64_t to, uint64_t pattern, uint32_t width,
                             uint64_t count, tinct_error *error)
{
    const unsigned char *bytes = (const unsigned char *)&pattern;
    if (count && !memcmp(bytes, bytes + 1, width - 1))
        memset(tinct_host_pointer(to), bytes[0], count * width);
    else if (count)
        repeat(tinct_host_pointer(to), bytes, width, count * width);
    return tinct_host_synchronise(device, error);
}
