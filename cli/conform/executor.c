/* Cases: the executor's memory slots, and the order of its work. */
#include <inttypes.h>
#include <string.h>

#include "trial.h"

static void expect_bytes(trial *t, uint64_t address, uint64_t size, uint8_t byte, const char *what)
{
    uint8_t *bytes = tinct_alloc(&t->arena, size, 1);
    EXECUTE(t, read, bytes, address, size);
    for (uint64_t k = 0; k < size; k++)
        if (bytes[k] != byte)
            trial_expect(t, TINCT_U8, byte, bytes[k], "byte %" PRIu64 " of %s", k, what);
}

/* The second round may get the memory that the first one dirtied. */
static void allocation(trial *t)
{
    static const uint64_t sizes[] = {0, 1, 63, 64, 65, 4097, 100000, (3 << 20) + 1};
    tinct_buffer buffers[TINCT_COUNT(sizes)];
    for (int round = 0; round < 2; round++) {
        for (size_t k = 0; k < TINCT_COUNT(sizes); k++) {
            tinct_buffer *buffer = &buffers[k];
            EXECUTE(t, allocate, sizes[k], sizes[k], buffer);
            trial_expect(t, TINCT_U64, sizes[k], buffer->size, "the size of a new buffer");
            trial_expect(t, TINCT_U64, 0, buffer->address % TINCT_BUFFER_ALIGNMENT,
                         "a buffer's address modulo %d", TINCT_BUFFER_ALIGNMENT);
            expect_bytes(t, buffer->address, sizes[k], 0, "a new buffer");
            EXECUTE(t, fill, buffer->address, k + 1, 1, sizes[k]);
        }
        for (size_t k = 0; k < TINCT_COUNT(sizes); k++) {
            expect_bytes(t, buffers[k].address, sizes[k], k + 1, "a buffer that was filled");
            t->executor->deallocate(t->device, &buffers[k]);
        }
    }
}

static void too_large(trial *t)
{
    static const uint64_t sizes[] = {(uint64_t)1 << 60, UINT64_MAX - 8, UINT64_MAX};
    for (size_t k = 0; k < TINCT_COUNT(sizes); k++) {
        tinct_buffer buffer;
        trial_expect_status(
            t, TINCT_ERROR_MEMORY,
            t->executor->allocate(t->device, sizes[k], sizes[k], &buffer, &t->error),
            tinct_format(&t->arena, "allocate, of %" PRIu64 " bytes", sizes[k]));
    }
    trial_check_sample(t, trial_build(t, trial_sample), 100);
}

static void transfers(trial *t)
{
    enum { SIZE = 1 << 18, HALF = SIZE / 2 };
    char *model = trial_random_items(t, TINCT_U8, SIZE);
    tinct_word buffer = trial_buffer(t, model, SIZE);
    for (size_t k = 0; k < TINCT_COUNT(trial_sizes); k++) {
        uint64_t size = (uint64_t)trial_sizes[k] * (k % 2 ? 33 : 1), at = k * 131 % 1000;
        char *piece = trial_random_items(t, TINCT_U8, size);
        EXECUTE(t, write, buffer.bits + at, piece, size);
        memcpy(model + at, piece, size);
        memset(piece, 0, size); /* it was only borrowed */
        EXECUTE(t, copy, buffer.bits + HALF + k, buffer.bits + at + 1, size);
        memcpy(model + HALF + k, model + at + 1, size);
        EXECUTE(t, read, piece, buffer.bits + HALF + k, size);
        REQUIRE(t, memcmp(piece, model + HALF + k, size) == 0,
                "%" PRIu64 " bytes changed on their way through write, copy and read", size);
    }
    trial_expect_items(t, TINCT_U8, model, buffer, "the buffer after writes and copies");
}

static void fills(trial *t)
{
    uint32_t width = tinct_type_size(t->type);
    for (size_t k = 0; k < TINCT_COUNT(trial_sizes); k++) {
        size_t count = (size_t)trial_sizes[k] * (k % 2 ? 9 : 1);
        uint64_t pattern = k % 3 ? trial_random(t) : 0x0101010101010101 * k;
        void *model = trial_random_items(t, t->type, count + 2);
        tinct_word buffer = trial_buffer(t, model, (count + 2) * width);
        EXECUTE(t, fill, buffer.bits + width, pattern, width, count);
        for (size_t item = 1; item <= count; item++)
            trial_set_item(t->type, model, item, pattern);
        trial_expect_items(t, t->type, model, buffer, "a buffer filled but for its ends");
    }
}

static void growth(trial *t)
{
    enum { FIRST = 1000, LAST = 9 << 20 };
    const uint64_t capacity = (uint64_t)1 << 36;
    tinct_program *mark_end = trial_build(t, "params memory; task; %m = buffer 0; %n = size %m;"
                                             "%n = sub i64 %n 1; store %m %n 7:u8");
    tinct_buffer buffer;
    EXECUTE(t, allocate, FIRST, capacity, &buffer);
    uint64_t address = buffer.address;
    REQUIRE(t, buffer.size >= FIRST && buffer.capacity >= capacity,
            "allocate gave less size or capacity than it was asked for");
    for (uint64_t size = 0, larger = FIRST; larger < LAST; size = larger, larger = 9 * size + 1) {
        EXECUTE(t, grow, &buffer, larger);
        trial_expect(t, TINCT_U64, address, buffer.address, "the address of a buffer that grew");
        REQUIRE(t, buffer.size >= larger, "a buffer grew to less than was asked for");
        expect_bytes(t, address, size, 7, "what a buffer held before it grew");
        expect_bytes(t, address + size, larger - size, 0, "the new part of a buffer");
        /* These may still be queued when the buffer next grows. */
        EXECUTE(t, fill, address + size, 7, 1, larger - size - 1);
        EXECUTE(t, launch, mark_end,
                &(tinct_launch_request)TRIAL_REQUEST(WORDS({address, larger})));
    }
    uint64_t size = buffer.size;
    EXECUTE(t, grow, &buffer, 1);
    REQUIRE(t, buffer.size >= size, "grow made a buffer smaller");
    t->executor->deallocate(t->device, &buffer);
}

/* Slow enough that what follows is queued behind it: cell 0 becomes 3 * cell 0 + the parameter. */
static const char slow_step[] =
    "params memory u32; task; %m = buffer 0; %x = param u32 1; parallel 0:i32 3000;"
    "atomic u32 add %m 4 1 seq_cst; end;"
    "task; %m = buffer 0; %x = param u32 1; %v = load u32 %m 0; %v = mul u32 %v 3;"
    "%v = add u32 %v %x; store %m 0 %v";

static void order(trial *t)
{
    tinct_program *program = trial_build(t, slow_step);
    enum { ROUNDS = 40 };
    uint32_t history[ROUNDS], value = 0;
    tinct_word cells = trial_buffer(t, NULL, 8), log = trial_buffer(t, NULL, sizeof history);
    for (uint32_t k = 0; k < ROUNDS; k++) {
        tinct_word params[] = {cells, {k, 0}};
        tinct_launch_request request = TRIAL_REQUEST(params);
        EXECUTE(t, launch, program, &request);
        params[1].bits = 0xBAD; /* they were only borrowed */
        history[k] = value = 3 * value + k;
        EXECUTE(t, copy, log.bits + k * sizeof value, cells.bits, sizeof value);
        if (k % 5 == 3)
            EXECUTE(t, fill, cells.bits, value = 100 + k, sizeof value, 1);
        if (k % 7 == 2) {
            value = 200 + k;
            EXECUTE(t, write, cells.bits, &value, sizeof value);
        }
    }
    trial_expect_items(t, TINCT_U32, history, log, "the cell after each launch");
}

static void release_while_queued(trial *t)
{
    tinct_program *program = trial_build(t, slow_step);
    tinct_word out = trial_buffer(t, NULL, sizeof(uint32_t));
    tinct_buffer cells, next;
    EXECUTE(t, allocate, 1 << 20, 1 << 20, &cells);
    for (int k = 0; k < 5; k++)
        EXECUTE(t, launch, program,
                &(tinct_launch_request)TRIAL_REQUEST(WORDS({cells.address, cells.size}, {1, 0})));
    EXECUTE(t, copy, out.bits, cells.address, out.size);
    t->executor->deallocate(t->device, &cells);
    EXECUTE(t, allocate, 1 << 20, 1 << 20, &next);
    expect_bytes(t, next.address, 8, 0, "a new buffer");
    for (int k = 0; k < 5; k++)
        EXECUTE(t, launch, program,
                &(tinct_launch_request)TRIAL_REQUEST(WORDS({next.address, next.size}, {0, 0})));
    t->plugin->program->release(t->device, t->programs.items[--t->programs.count]);
    trial_expect_items(t, TINCT_U32, &(uint32_t){121}, out, "the copy from a freed buffer");
    uint32_t count;
    EXECUTE(t, read, &count, next.address + sizeof count, sizeof count);
    trial_expect(t, TINCT_U32, 15000, count, "the count of a released program's iterations");
    t->executor->deallocate(t->device, &next);
}

static void host_memory(trial *t)
{
    if (!(t->info->flags & TINCT_DEVICE_HOST_MEMORY))
        trial_skip(t, "needs a device that uses host memory");
    tinct_word cells = trial_buffer(t, NULL, 8);
    trial_run(t, trial_build(t, slow_step), WORDS(cells, {5, 0}));
    trial_expect(t, TINCT_U32, 5, *(uint32_t *)(uintptr_t)cells.bits, "the cell, read directly");
    *(uint32_t *)(uintptr_t)cells.bits = 9;
    trial_expect_items(t, TINCT_U32, (uint32_t[]){9, 3000}, cells, "the cells, written directly");
}

const trial_case executor_cases[] = {
    {.name = "executor/allocate", .run = allocation},
    {.name = "executor/too-large", .run = too_large},
    {.name = "executor/transfers", .run = transfers},
    {.name = "executor/fill",
     .run = fills,
     .types = 1 << TINCT_U8 | 1 << TINCT_U16 | 1 << TINCT_U32 | 1 << TINCT_U64},
    {.name = "executor/grow", .run = growth},
    {.name = "executor/order", .run = order},
    {.name = "executor/release-while-queued", .run = release_while_queued},
    {.name = "executor/host-memory", .run = host_memory},
    {0},
};
