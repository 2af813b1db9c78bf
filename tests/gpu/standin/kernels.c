/*
 * Runs a grid on the host, two blocks at a time. Where a block's threads shuffle or meet at a
 * barrier each is a fibre, and one that misses such a meeting is a violation.
 */
#include <dlfcn.h>
#include <elf.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "../../../plugins/cpu/object.h"
#include "standin.h"

enum { STACK = 128 << 10, SHARED_BYTES = 48 << 10, MOST_KERNELS = 1024 };

typedef struct image {
    object code;
    bool cooperates;
    uint32_t warp, count;
    function functions[MOST_KERNELS];
} image;

typedef enum state { READY, SHUFFLING, EXCHANGING, VOTING, AT_BARRIER, ENDED } state;

typedef struct fibre {
    ucontext_t context;
    state state;
    uint32_t offered, lane, mask;
    uint64_t received;
} fibre;

typedef struct grid {
    const function *function;
    const void *arguments;
    atomic_int blocks_left;
} grid;

static _Thread_local struct processor {
    const grid *grid;
    uint32_t block, thread;
    fibre *fibres;
    char *stacks, *shared;
    bool may_end; /* a thread, while others are at the barrier */
    ucontext_t scheduler;
} here;

/* The C library's own, since AddressSanitizer's prints a warning. This file is built without it. */
static __typeof__(swapcontext) *switch_fibre;

__attribute__((constructor)) static void find_switch(void)
{
    switch_fibre = dlsym(dlopen("libc.so.6", RTLD_LAZY), "swapcontext");
}

/* What kernels call. */

static uint32_t thread_index(void)
{
    return here.thread;
}

static uint32_t block_index(void)
{
    return here.block;
}

static void *shared_memory(void)
{
    return here.shared;
}

static uint64_t meet_lanes(state how, uint32_t mask, uint32_t value, uint32_t lane)
{
    fibre *self = &here.fibres[here.thread];
    REQUIRE(lane < here.grid->function->warp, "there is no lane %u", lane);
    REQUIRE(mask >> here.thread % 32 & 1, "a thread is not in its own mask");
    self->state = how;
    self->mask = mask;
    self->offered = value;
    self->lane = lane;
    switch_fibre(&self->context, &here.scheduler);
    return self->received;
}

static uint32_t shuffle(uint32_t value, uint32_t lane)
{
    return (uint32_t)meet_lanes(SHUFFLING, UINT32_MAX, value, lane);
}

static uint32_t exchange(uint32_t mask, uint32_t value, uint32_t lane)
{
    return (uint32_t)meet_lanes(EXCHANGING, mask, value, lane);
}

static uint64_t ballot(uint32_t mask, bool holds)
{
    return meet_lanes(VOTING, mask, holds, 0);
}

static void barrier(uint32_t may_end)
{
    here.may_end = may_end;
    here.fibres[here.thread].state = AT_BARRIER;
    switch_fibre(&here.fibres[here.thread].context, &here.scheduler);
}

static bool is_private(const char *pointer)
{
    return pointer >= (char *)__builtin_frame_address(0) &&
           pointer < (char *)__builtin_frame_address(0) + STACK;
}

__extension__ typedef _Float16 half;

static half double_to_half(double value)
{
    return (half)value;
}

static half single_to_half(float value)
{
    return (half)value;
}

static float half_to_single(half value)
{
    return (float)value;
}

/* Loading. */

static void *find_symbol(void *finder, const char *name)
{
    static const struct {
        const char *name;
        void *address;
    } own[] = {{"standin_thread", thread_index},  {"standin_block", block_index},
               {"standin_shared", shared_memory}, {"standin_shuffle", shuffle},
               {"standin_barrier", barrier},      {"standin_exchange", exchange},
               {"standin_ballot", ballot},        {"standin_is_private", is_private},
               {"__truncdfhf2", double_to_half},  {"__truncsfhf2", single_to_half},
               {"__extendhfsf2", half_to_single}};
    ((image *)finder)->cooperates |=
        !strcmp(name, "standin_shuffle") || !strcmp(name, "standin_barrier") ||
        !strcmp(name, "standin_exchange") || !strcmp(name, "standin_ballot");
    for (size_t k = 0; k < sizeof own / sizeof *own; k++)
        if (strcmp(own[k].name, name) == 0)
            return own[k].address;
    return dlsym(RTLD_DEFAULT, name);
}

/* The entry of the kernel NAME is "NAME.BLOCK.ARGUMENT_SIZE.WARP". */
static void note_function(void *user, const char *name, void *address)
{
    image *loaded = user;
    char *rest = strchr(name, '.');
    if (!rest)
        return;
    REQUIRE(loaded->count < MOST_KERNELS, "too many kernels");
    function *f = &loaded->functions[loaded->count++];
    snprintf(f->name, sizeof f->name, "%.*s", (int)(rest - name), name);
    f->enter = address;
    f->block = strtoul(rest + 1, &rest, 10);
    f->argument_size = strtoul(rest + 1, &rest, 10);
    f->warp = strtoul(rest + 1, &rest, 10);
    REQUIRE(f->warp == loaded->warp, "the code is for warps of %u", f->warp);
}

outcome load_module(int device, const void *code, uint32_t warp, thing **module)
{
    const Elf64_Ehdr *header = code;
    REQUIRE((uintptr_t)code % 8 == 0, "the image is misaligned");
    if (memcmp(code, ELFMAG, SELFMAG) != 0 || header->e_machine != EM_X86_64)
        return INVALID;
    image *loaded = calloc(1, sizeof *loaded);
    REQUIRE(loaded, "the host is out of memory");
    loaded->warp = warp;
    tinct_error error;
    size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    object_linker linker = {find_symbol, loaded, note_function, loaded};
    REQUIRE(!load_object(&loaded->code, code, size, &linker, &error), "%s", error.message);
    *module = add_thing(MODULE, device, 0, 0);
    (*module)->image = loaded;
    return DONE;
}

void unload_image(image *loaded)
{
    unload_object(&loaded->code);
    free(loaded);
}

outcome find_function(thing *module, const char *name, function **found)
{
    image *loaded = module->image;
    for (function *f = loaded->functions; f < loaded->functions + loaded->count; f++) {
        if (strcmp(f->name, name) == 0) {
            f->module = module;
            f->cooperates = loaded->cooperates;
            *found = f;
            return DONE;
        }
    }
    return NOT_FOUND;
}

/* Running. */

static void run_thread(void)
{
    here.grid->function->enter(here.grid->arguments);
}

static uint32_t count_in(state which, const fibre *first, uint32_t count)
{
    uint32_t found = 0;
    for (uint32_t k = 0; k < count; k++)
        found += first[k].state == which;
    return found;
}

static bool finish_shuffle(fibre *warp, uint32_t size)
{
    if (count_in(SHUFFLING, warp, size) < size)
        return false;
    for (uint32_t k = 0; k < size; k++) {
        warp[k].received = warp[warp[k].lane].offered;
        warp[k].state = READY;
    }
    return true;
}

/* Lets go the lanes of one mask, if all that have not ended have come. */
static bool finish_meeting(fibre *warp, uint32_t size, uint32_t caller)
{
    state how = warp[caller].state;
    uint64_t present = 0, votes = 0, mask = (uint64_t)warp[caller].mask << (caller & 32);
    for (uint32_t k = 0; k < size; k++) {
        if (!(mask >> k & 1) || warp[k].state == ENDED)
            continue;
        if (warp[k].state != how || warp[k].mask != warp[caller].mask)
            return false;
        present |= (uint64_t)1 << k;
        votes |= (uint64_t)(warp[k].offered != 0) << k;
    }
    for (uint32_t k = 0; k < size; k++) {
        if (!(present >> k & 1))
            continue;
        warp[k].received = how == VOTING                 ? votes
                           : present >> warp[k].lane & 1 ? warp[warp[k].lane].offered
                                                         : 0xCDCDCDCD;
        warp[k].state = READY;
    }
    return true;
}

static bool finish_meetings(fibre *warp, uint32_t size)
{
    bool any = false;
    for (uint32_t k = 0; k < size; k++)
        any |= (warp[k].state == EXCHANGING || warp[k].state == VOTING) &&
               finish_meeting(warp, size, k);
    return any;
}

/* Runs one warp as far as it can go alone, so that a missing barrier shows. */
static void run_warp(uint32_t first, uint32_t size)
{
    do {
        for (here.thread = first; here.thread < first + size; here.thread++) {
            fibre *f = &here.fibres[here.thread];
            if (f->state == READY) {
                f->state = ENDED;
                switch_fibre(&here.scheduler, &f->context);
            }
        }
    } while (finish_meetings(here.fibres + first, size) ||
             (size == here.grid->function->warp && finish_shuffle(here.fibres + first, size)));
}

static void start_fibre(uint32_t k)
{
    ucontext_t *context = &here.fibres[k].context;
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = here.stacks + (size_t)k * STACK, .ss_size = STACK};
    context->uc_link = &here.scheduler;
    makecontext(context, run_thread, 0);
    here.fibres[k].state = READY;
}

static void run_fibres(const function *f)
{
    memset(here.shared, 0xCD, SHARED_BYTES);
    for (uint32_t k = 0; k < f->block; k++)
        start_fibre(k);
    for (;;) {
        for (uint32_t first = 0; first < f->block; first += f->warp)
            run_warp(first, f->block - first < f->warp ? f->block - first : f->warp);
        uint32_t ended = count_in(ENDED, here.fibres, f->block);
        if (ended == f->block)
            return;
        REQUIRE(count_in(AT_BARRIER, here.fibres, f->block) ==
                    f->block - (here.may_end ? ended : 0),
                "some threads wait for others that never come");
        for (uint32_t k = 0; k < f->block; k++)
            if (here.fibres[k].state == AT_BARRIER)
                here.fibres[k].state = READY;
    }
}

static void *run_blocks(void *data)
{
    grid *g = data;
    const function *f = g->function;
    size_t stacks = (size_t)f->block * STACK;
    here.grid = g;
    fesetenv(FE_DFL_ENV);
    if (f->cooperates) {
        here.fibres = calloc(f->block, sizeof(fibre));
        here.shared = malloc(SHARED_BYTES);
        here.stacks = mmap(NULL, stacks, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        REQUIRE(here.fibres && here.shared && here.stacks != MAP_FAILED,
                "the host is out of memory");
    }
    for (int block; (block = atomic_fetch_sub(&g->blocks_left, 1) - 1) >= 0;) {
        here.block = (uint32_t)block;
        if (f->cooperates)
            run_fibres(f);
        for (here.thread = f->block; !f->cooperates && here.thread-- > 0;)
            run_thread();
    }
    if (f->cooperates) {
        munmap(here.stacks, stacks);
        free(here.shared);
        free(here.fibres);
    }
    return NULL;
}

/* On threads of their own, whose stacks and floating-point modes are not the host's. */
void run_grid(const function *f, uint32_t blocks, const void *arguments)
{
    grid g = {f, arguments, (int)blocks};
    pthread_t threads[PROCESSORS];
    uint32_t count = blocks < PROCESSORS ? blocks : PROCESSORS;
    for (uint32_t k = 0; k < count; k++)
        REQUIRE(!pthread_create(&threads[k], NULL, run_blocks, &g), "cannot start a thread");
    for (uint32_t k = 0; k < count; k++)
        pthread_join(threads[k], NULL);
}
