/* Parallel loops: how many seats run one, and what they need for it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cpu.h"

/* In estimated instructions. */
enum {
    SEAT_COST = 12000, /* the least work that pays for bringing in a thread */
    PIECE_COST = 3000, /* the least that pays for taking a piece */
    PIECES_PER_SEAT = 32
};

static const uint64_t MAX_STEPS = (uint64_t)1 << 62;

typedef struct running_loop {
    task *task;
    copy_plan copies;
    uint32_t seats;
    uint64_t done; /* steps */
} running_loop;

static uint64_t times(uint64_t x, uint64_t y)
{
    uint64_t product;
    return __builtin_mul_overflow(x, y, &product) ? UINT64_MAX : product;
}

static bool reserve_space(space *room, uint64_t size)
{
    if (size <= room->size)
        return true;
    free(room->bytes);
    room->bytes = aligned_alloc(TINCT_BUFFER_ALIGNMENT, aligned_size(size));
    room->size = room->bytes ? size : 0;
    return room->bytes != NULL;
}

static bool run_steps(void *data, seat *self, uint64_t first, uint64_t count)
{
    const running_loop *loop = data;
    if (atomic_load_explicit(&self->device->stop, memory_order_relaxed))
        return false;
    if (!self->is_ready) {
        take_seat(self);
        begin_copies(&loop->copies, self, loop->seats);
        self->worker.scratch = self->scratch.bytes;
        self->worker.has_company = loop->seats > 1;
        self->is_ready = true;
    }
    loop->task->run(&self->worker, loop->done + first, count);
    return true;
}

static uint64_t count_steps(const task_header *header, const box *measured)
{
    uint64_t steps = 1;
    for (uint32_t axis = 0; axis < header->axes; axis++) {
        uint64_t extent = measured->extents[axis];
        bool is_lanes = axis == header->lane_axis && extent;
        steps =
            times(steps, is_lanes ? ((extent - 1) >> __builtin_ctz(header->lanes)) + 1 : extent);
    }
    return steps;
}

static uint32_t count_seats(const tinct_device *device, const task_header *header, uint64_t steps)
{
    uint64_t worth =
        device->always_shares ? steps : least(times(steps, header->step_cost) / SEAT_COST, steps);
    uint64_t seats =
        least(least(worth, device->seat_count), header->threads ? header->threads : MAX_THREADS);
    return seats ? (uint32_t)seats : 1;
}

static uint64_t choose_grain(const task_header *header, uint64_t steps, uint32_t seats)
{
    if (seats <= 1)
        return MAX_CALL_STEPS;
    uint64_t even = steps / ((uint64_t)seats * PIECES_PER_SEAT);
    uint64_t cheapest = least(PIECE_COST / header->step_cost, steps / seats);
    return least((even > cheapest ? even : cheapest) + !(even | cheapest), MAX_CALL_STEPS);
}

static bool reserve_scratch(tinct_device *device, uint32_t seats, uint32_t lanes, int64_t each)
{
    uint64_t size = each > 0 ? times((uint64_t)each + 8, lanes) : 0;
    if (times(size, seats) > device->memory.limit - device->memory.used)
        return false;
    for (uint32_t k = 0; k < seats; k++)
        if (!reserve_space(&device->seats[k].scratch, size))
            return false;
    return true;
}

static bool reserve_copies(tinct_device *device, uint32_t seats, uint64_t size)
{
    for (uint32_t k = 1; k < seats; k++)
        if (!reserve_space(&device->seats[k].copies, size))
            return false;
    return true;
}

/* Runs the next `steps`. */
static void run_on_seats(tinct_device *device, running_loop *loop, uint32_t seats, uint64_t steps)
{
    loop->seats = seats;
    for (uint32_t k = 0; k < seats; k++)
        device->seats[k].is_ready = false;
    share_out(device, seats, steps, choose_grain(&loop->task->header, steps, seats), run_steps,
              loop);
    if (seats > 1)
        merge_copies(device, &loop->copies, seats);
    loop->done += steps;
}

static void run_timed(tinct_device *device, running_loop *loop, uint32_t seats, uint64_t steps,
                      bool guess)
{
    pace *record = &loop->task->pace;
    int64_t start = os_nanoseconds();
    if (!should_run_alone(record, guess)) {
        run_on_seats(device, loop, seats, steps);
        note_pace(record, false, steps, os_nanoseconds() - start);
        return;
    }
    uint64_t piece = is_long(record, steps) ? steps / (8 * (uint64_t)seats) + 1 : steps;
    int64_t taken = 0;
    while (loop->done < steps && !has_fallen_behind(record, steps, loop->done, taken)) {
        run_on_seats(device, loop, 1, least(piece, steps - loop->done));
        taken = os_nanoseconds() - start;
    }
    note_pace(record, true, loop->done, taken);
    if (loop->done < steps)
        run_on_seats(device, loop, seats, steps - loop->done);
}

tinct_status run_parallel(tinct_device *device, task *loop)
{
    const task_header *header = &loop->header;
    box measured;
    memset(measured.windows, 0, header->copy_count * sizeof *measured.windows);
    loop->measure(&device->seats->worker, &measured);
    uint64_t steps = count_steps(header, &measured);
    if (steps > MAX_STEPS)
        return tinct_fail(device->error, TINCT_ERROR_LIMIT,
                          "a parallel loop has more than 2^62 iterations");
    if (!steps)
        return TINCT_OK;

    running_loop running = {loop, {.task = header, .measured = &measured}, .done = 0};
    uint32_t seats = count_seats(device, header, steps);
    uint64_t copied =
        seats > 1 ? plan_copies(device, &running.copies, seats, times(steps, header->step_cost))
                  : 0;
    seats = reserve_copies(device, seats, copied) ? seats : 1;
    if (!reserve_scratch(device, seats, header->lanes, measured.scratch))
        return tinct_fail(device->error, TINCT_ERROR_MEMORY,
                          "out of memory: each iteration asks for %" PRId64 " bytes of scratch",
                          measured.scratch);
    if (seats == 1 || device->always_shares ||
        (!header->fewest_seats && is_long(&loop->pace, steps)))
        run_on_seats(device, &running, seats, steps);
    else
        run_timed(device, &running, seats, steps, !copied && seats < header->fewest_seats);
    return TINCT_OK;
}
