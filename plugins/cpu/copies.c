/*
 * Scatter without atomics. Seat 0 updates the buffer itself. Every other seat updates a copy that
 * starts as the update's identity, and that is merged in when the loop has ended.
 */
#include <math.h>
#include <string.h>

#include "cpu.h"

enum {
    MAX_COPY = 256 << 20,
    BYTES_PER_COST = 4,   /* what can be cleared and merged for the price of one instruction */
    MERGE_GRAIN = 1 << 14 /* cells */
};

/* A cell that still holds the identity may be anything else's, and must keep its very bits. */
#define DEFINE_MERGE(name, type, word, merged)                                                     \
    static void name(void *buffer, const void *copy, uint64_t count, uint64_t identity)            \
    {                                                                                              \
        typedef union {                                                                            \
            type value;                                                                            \
            word bits;                                                                             \
        } __attribute__((may_alias)) cell;                                                         \
        cell *to = buffer;                                                                         \
        const cell *from = copy;                                                                   \
        for (uint64_t k = 0; k < count; k++) {                                                     \
            type x = to[k].value;                                                                  \
            type y = from[k].value;                                                                \
            word result = (cell){merged}.bits;                                                     \
            word keep = from[k].bits == (word)identity ? (word) - 1 : 0;                           \
            to[k].bits = (to[k].bits & keep) | (result & ~keep);                                   \
        }                                                                                          \
    }

#define DEFINE_MERGES(name, type, word, sum)                                                       \
    DEFINE_MERGE(add_##name, type, word, sum)                                                      \
    DEFINE_MERGE(min_##name, type, word, y < x || isnan((double)x) ? y : x)                        \
    DEFINE_MERGE(max_##name, type, word, y > x || isnan((double)x) ? y : x)

DEFINE_MERGES(i32, int32_t, uint32_t, (int32_t)((uint32_t)x + (uint32_t)y))
DEFINE_MERGES(i64, int64_t, uint64_t, (int64_t)((uint64_t)x + (uint64_t)y))
DEFINE_MERGES(u32, uint32_t, uint32_t, x + y)
DEFINE_MERGES(u64, uint64_t, uint64_t, x + y)
DEFINE_MERGES(f32, float, uint32_t, x + y)
DEFINE_MERGES(f64, double, uint64_t, x + y)

typedef void merge_function(void *buffer, const void *copy, uint64_t count, uint64_t identity);

static merge_function *merge_for(const copy_header *copy)
{
    static merge_function *const merges[][3] = {
        [TINCT_I32] = {add_i32, min_i32, max_i32}, [TINCT_I64] = {add_i64, min_i64, max_i64},
        [TINCT_U32] = {add_u32, min_u32, max_u32}, [TINCT_U64] = {add_u64, min_u64, max_u64},
        [TINCT_F32] = {add_f32, min_f32, max_f32}, [TINCT_F64] = {add_f64, min_f64, max_f64}};
    return merges[copy->type][copy->update == TINCT_OP_ADD   ? 0
                              : copy->update == TINCT_OP_MIN ? 1
                                                             : 2];
}

static char *buffer_of(const tinct_device *device, const copy_header *copy)
{
    return tinct_host_pointer(device->request->params[copy->param].bits);
}

static uint64_t within(int64_t offset, uint64_t size)
{
    return offset < 0 ? 0 : (uint64_t)offset < size ? (uint64_t)offset : size;
}

uint64_t plan_copies(const tinct_device *device, copy_plan *plan, uint32_t seats, uint64_t cost)
{
    uint64_t total = 0;
    for (uint32_t k = 0; k < plan->task->copy_count; k++) {
        const copy_header *copy = &plan->task->copies[k];
        uint64_t size = device->request->params[copy->param].size;
        size = copy->limit && copy->limit < size ? copy->limit : size;
        if (!copy->whole) {
            plan->starts[k] =
                within(plan->measured->windows[k][0], size) & -(uint64_t)TINCT_BUFFER_ALIGNMENT;
            size = within(plan->measured->windows[k][1], size);
            size = size > plan->starts[k] ? size - plan->starts[k] : 0;
        }
        bool pays = size <= MAX_COPY / seats && size / BYTES_PER_COST <= cost / seats;
        plan->sizes[k] = copy->required || pays ? size : 0;
        total += aligned_size(plan->sizes[k]);
    }
    return total;
}

void begin_copies(const copy_plan *plan, seat *self, uint32_t seats)
{
    char *free_space = self->copies.bytes;
    for (uint32_t k = 0; k < plan->task->copy_count; k++) {
        const copy_header *copy = &plan->task->copies[k];
        if (seats > 1 && !plan->sizes[k]) {
            self->worker.copies[k] = NULL;
        } else if (self == self->device->seats) {
            self->worker.copies[k] = buffer_of(self->device, copy);
        } else {
            uint32_t width = tinct_type_size(copy->type);
            tinct_host_fill(self->device, (uintptr_t)free_space, copy->identity, width,
                            plan->sizes[k] / width, NULL);
            self->worker.copies[k] = tinct_host_pointer((uintptr_t)free_space - plan->starts[k]);
            free_space += aligned_size(plan->sizes[k]);
        }
    }
}

typedef struct merging {
    const copy_header *copy;
    uint32_t index, seats;
    uint64_t start;
} merging;

static bool merge_cells(void *data, seat *self, uint64_t first, uint64_t count)
{
    const merging *m = data;
    const tinct_device *device = self->device;
    uint64_t offset = m->start + first * tinct_type_size(m->copy->type);
    for (const seat *other = device->seats + 1; other < device->seats + m->seats; other++)
        if (other->is_ready)
            merge_for(m->copy)(
                buffer_of(device, m->copy) + offset,
                tinct_host_pointer((uintptr_t)other->worker.copies[m->index] + offset), count,
                m->copy->identity);
    return true;
}

void merge_copies(tinct_device *device, const copy_plan *plan, uint32_t seats)
{
    for (uint32_t k = 0; k < plan->task->copy_count; k++) {
        merging m = {&plan->task->copies[k], k, seats, plan->starts[k]};
        uint64_t cells = plan->sizes[k] / tinct_type_size(m.copy->type);
        share_out(device, cells > MERGE_GRAIN ? seats : 1, cells, MERGE_GRAIN, merge_cells, &m);
    }
}
