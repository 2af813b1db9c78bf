/* Copies and fills. One core cannot use all of the memory's bandwidth, so large ones are shared. */
#include "cpu.h"

enum { SEAT_BYTES = 512 << 10, PIECE_BYTES = 256 << 10 };

typedef struct transfer {
    uint64_t to, from; /* of a fill, `from` is the pattern */
    uint32_t width;    /* 0 for a copy */
} transfer;

static void move_range(tinct_device *device, const transfer *job, uint64_t first, uint64_t size)
{
    if (job->width)
        tinct_host_fill(device, job->to + first, job->from, job->width, size / job->width, NULL);
    else
        tinct_host_copy(device, job->to + first, job->from + first, size, NULL);
}

static bool move_pieces(void *job, seat *self, uint64_t first, uint64_t count)
{
    move_range(self->device, job, first * PIECE_BYTES, count * PIECE_BYTES);
    return true;
}

static tinct_status move(tinct_device *device, transfer job, uint64_t size)
{
    uint64_t seats = least(size / SEAT_BYTES, device->seat_count);
    bool overlaps = !job.width && job.to < job.from + size && job.from < job.to + size;
    uint64_t pieces = seats > 1 && !overlaps ? size / PIECE_BYTES : 0;
    if (pieces)
        share_out(device, (uint32_t)seats, pieces, 1, move_pieces, &job);
    move_range(device, &job, pieces * PIECE_BYTES, size - pieces * PIECE_BYTES);
    return TINCT_OK;
}

tinct_status copy_bytes(tinct_device *device, uint64_t to, uint64_t from, uint64_t size,
                        tinct_error *error)
{
    (void)error;
    return move(device, (transfer){to, from, 0}, size);
}

tinct_status write_bytes(tinct_device *device, uint64_t to, const void *from, uint64_t size,
                         tinct_error *error)
{
    return copy_bytes(device, to, (uintptr_t)from, size, error);
}

tinct_status read_bytes(tinct_device *device, void *to, uint64_t from, uint64_t size,
                        tinct_error *error)
{
    return copy_bytes(device, (uintptr_t)to, from, size, error);
}

tinct_status fill_bytes(tinct_device *device, uint64_t to, uint64_t pattern, uint32_t width,
                        uint64_t count, tinct_error *error)
{
    (void)error;
    return move(device, (transfer){to, pattern, width}, count * width);
}
