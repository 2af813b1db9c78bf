/*
 * Work in pieces. Each seat starts on its own share, the same one every launch, so that its data
 * stays in its core's cache. Then it takes pieces of the others' shares, which evens out the load.
 */
#include "cpu.h"

typedef struct sharing {
    tinct_device *device;
    uint32_t seats;
    uint64_t grain;
    piece_function *work;
    void *data;
} sharing;

static void take_pieces(void *data, uint32_t k)
{
    const sharing *shared = data;
    seat *seats = shared->device->seats;
    uint32_t mode = enter_float_mode();
    for (uint32_t turn = 0; turn < shared->seats; turn++) {
        seat *owner = &seats[(k + turn) % shared->seats];
        while (atomic_load_explicit(&owner->next, memory_order_relaxed) < owner->end) {
            uint64_t first =
                atomic_fetch_add_explicit(&owner->next, shared->grain, memory_order_relaxed);
            if (first < owner->end && !shared->work(shared->data, &seats[k], first,
                                                    least(shared->grain, owner->end - first)))
                break;
        }
    }
    leave_float_mode(mode);
}

void share_out(tinct_device *device, uint32_t seats, uint64_t total, uint64_t grain,
               piece_function *work, void *data)
{
    if (seats == 1) {
        for (uint64_t first = 0;
             first < total && work(data, device->seats, first, least(grain, total - first));)
            first += grain;
        return;
    }
    for (uint64_t k = 0, first = 0; k < seats; k++) {
        atomic_store_explicit(&device->seats[k].next, first, memory_order_relaxed);
        device->seats[k].end = first += total / seats + (k < total % seats);
    }
    sharing shared = {device, seats, grain, work, data};
    const tinct_host *host = device->memory.host;
    if (host->parallel_for)
        host->parallel_for(host->user, seats, take_pieces, &shared);
    else
        run_on_pool(device->pool, seats, take_pieces, &shared);
}
