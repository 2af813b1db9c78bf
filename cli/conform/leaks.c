/* Cases: what is released really goes back. Each lets one round warm up before it measures. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "trial.h"

enum { ROUNDS = 32 };

static void expect_flat(trial *t, int64_t growth, int64_t allowed, const char *what)
{
    REQUIRE(t, growth <= allowed, "after %d rounds there are %" PRId64 " more %s", ROUNDS, growth,
            what);
}

static void churn(trial *t, uint64_t size, uint64_t capacity, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        tinct_buffer buffer;
        EXECUTE(t, allocate, size, capacity, &buffer);
        EXECUTE(t, fill, buffer.address, 1, 1, 64);
        t->executor->deallocate(t->device, &buffer);
    }
    trial_expect_status(t, TINCT_OK, t->executor->synchronise(t->device, &t->error), "synchronise");
}

static void buffers(trial *t)
{
    const int64_t size = 32 << 20;
    /* A device's own memory cannot be watched, but a leak would use it all up. */
    if (!(t->info->flags & TINCT_DEVICE_HOST_MEMORY) && t->info->memory) {
        churn(t, t->info->memory / 16, t->info->memory / 16, ROUNDS);
        return;
    }
    for (int64_t capacity = size; capacity <= 2 * size; capacity += size) {
        churn(t, size, capacity, 1);
        int64_t before = os_measure_usage().address_space;
        churn(t, size, capacity, ROUNDS);
        expect_flat(t, os_measure_usage().address_space - before, ROUNDS / 2 * size,
                    "bytes of address space");
    }
}

typedef struct ledger {
    _Atomic int64_t bytes;
    atomic_bool empty;
} ledger;

static void *take_from_host(void *user, size_t size, size_t alignment)
{
    ledger *account = user;
    void *memory;
    if (account->empty || posix_memalign(&memory, alignment < 16 ? 16 : alignment, size))
        return NULL;
    account->bytes += (int64_t)size;
    return memset(memory, 0xDD, size);
}

static void give_to_host(void *user, void *memory, size_t size)
{
    ledger *account = user;
    account->bytes -= (int64_t)size;
    free(memory);
}

/* A plugin need not use the host's allocator. One that does must clear and return what it takes. */
static void hosts_allocator(trial *t)
{
    ledger account = {0};
    t->host.user = &account;
    t->host.allocate = take_from_host;
    t->host.deallocate = give_to_host;
    trial_open(t);
    for (uint64_t size = 1; size < 1 << 20; size = 7 * size + 3) {
        tinct_buffer buffer;
        uint8_t last;
        account.empty = size % 2;
        tinct_status status = t->executor->allocate(t->device, size, size, &buffer, &t->error);
        trial_expect_status(t, status && account.empty ? TINCT_ERROR_MEMORY : TINCT_OK, status,
                            "allocate");
        account.empty = false;
        if (status)
            continue;
        EXECUTE(t, read, &last, buffer.address + size - 1, 1);
        trial_expect(t, TINCT_U8, 0, last, "the last byte of a new buffer");
        t->executor->deallocate(t->device, &buffer);
    }
    trial_close(t);
    trial_expect(t, TINCT_I64, 0, account.bytes, "the bytes that the host's allocator is owed");
}

/* Loads, runs and releases a program `rounds` times, with no allocation of the suite's own. */
static void cycle_program(trial *t, tinct_text code, int rounds)
{
    enum { COUNT = 20000 };
    tinct_buffer out;
    EXECUTE(t, allocate, 4 * COUNT, 4 * COUNT, &out);
    for (int round = 0; round < rounds; round++) {
        tinct_program *program;
        trial_expect_status(
            t, TINCT_OK,
            t->plugin->program->load(t->device, code.chars, code.size, &program, &t->error),
            "load");
        trial_run(t, program, WORDS({out.address, out.size}, trial_i32(COUNT)));
        t->plugin->program->release(t->device, program);
    }
    t->executor->deallocate(t->device, &out);
}

static void cycle_device(trial *t, tinct_text code, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        trial_close(t);
        trial_open(t);
        cycle_program(t, code, 1);
    }
}

static void expect_no_leak(trial *t, void (*cycle)(trial *t, tinct_text code, int rounds))
{
    tinct_compile_request request = trial_compile_request(t, trial_sample);
    tinct_text code = trial_compile(t, &request);
    cycle(t, code, 8);
    os_usage before = os_measure_usage();
    cycle(t, code, ROUNDS);
    os_usage after = os_measure_usage();
    expect_flat(t, after.heap - before.heap, ROUNDS * 1024, "bytes on the heap");
    expect_flat(t, after.files - before.files, ROUNDS / 2, "open files");
    expect_flat(t, after.threads - before.threads, ROUNDS / 2, "threads");
}

static void programs(trial *t)
{
    expect_no_leak(t, cycle_program);
}

static void devices(trial *t)
{
    expect_no_leak(t, cycle_device);
}

const trial_case leak_cases[] = {
    {.name = "leaks/buffers", .run = buffers},
    {.name = "leaks/hosts-allocator", .run = hosts_allocator, .opens_itself = true},
    {.name = "leaks/programs", .run = programs},
    {.name = "leaks/devices", .run = devices},
    {0},
};
