/* What the parts of the CPU plugin share. */
#ifndef TINCT_CPU_H
#define TINCT_CPU_H

#include <stdalign.h>

#include "code.h"
#include "object.h"
#include "pace.h"
#include "processor/processor.h"
#include "threads.h"
#include "tinct/cache.h"
#include "tinct/host_memory.h"
#include "tinct/os.h"

enum { STOP_FAULT = 1, STOP_CANCEL = 2 };

/* A frame is a whole number of these, and at least one. */
enum { FRAME_UNIT = 64 };

/* Memory that is kept from launch to launch, and only grows. */
typedef struct space {
    char *bytes;
    uint64_t size;
} space;

/* One thread's place in a launch. Seat 0 is the caller's, unless the host runs the threads. */
typedef struct seat {
    /* Its share of a loop. Others come here when they have finished theirs. */
    alignas(128) atomic_uint_fast64_t next;
    uint64_t end;

    alignas(128) worker worker;
    tinct_device *device;
    bool is_ready; /* for the current task */
    space scratch, copies;
    os_stack stack;
} seat;

typedef struct task {
    task_header header;
    task_function *run;
    measure_function *measure;
    pace pace;
} task;

struct tinct_program {
    code_header header;
    object code;
    char *frame;
    bool is_one_call; /* one serial task, with no calls and one unit of frame */
    task tasks[];
};

struct tinct_device {
    tinct_host_memory memory; /* first, where the memory slots look for it */
    tinct_device_info info;
    char name[64];
    tinct_cache *cache;
    codegen_settings settings;
    void *vector_maths; /* libmvec, once some code has needed it */
    thread_pool *pool;
    bool always_shares; /* even loops too small to gain from threads */
    uint32_t seat_count;
    seat *seats;

    /* The launch in progress. */
    const tinct_program *program;
    const tinct_launch_request *request;
    tinct_error *error;
    alignas(128) atomic_uint stop;
};

/* program.c */
tinct_status load_program(tinct_device *device, const void *code, size_t size,
                          tinct_program **loaded, tinct_error *error);
void release_program(tinct_device *device, tinct_program *program);

/* symbols.c: the address of a function that compiled code may call, or NULL. */
void *find_symbol(void *device, const char *name);

/* launch.c */
tinct_status launch_program(tinct_device *device, tinct_program *program,
                            const tinct_launch_request *request, tinct_error *error);
report_function report_fault, report_print;

/* Sets the floating-point mode that kernels need, and gives what to restore. */
uint32_t enter_float_mode(void);
void leave_float_mode(uint32_t saved);

/* Fills in a seat's worker, on the thread that will use it. */
void take_seat(seat *self);

/* loops.c */
tinct_status run_parallel(tinct_device *device, task *loop);

/* sharing.c */

/* Calls `work` for pieces of at most `grain` that cover 0 to `total`, until it returns false. */
typedef bool piece_function(void *data, seat *self, uint64_t first, uint64_t count);
void share_out(tinct_device *device, uint32_t seats, uint64_t total, uint64_t grain,
               piece_function *work, void *data);

static inline uint64_t aligned_size(uint64_t size)
{
    return (size + TINCT_BUFFER_ALIGNMENT - 1) / TINCT_BUFFER_ALIGNMENT * TINCT_BUFFER_ALIGNMENT;
}

static inline uint64_t least(uint64_t x, uint64_t y)
{
    return x < y ? x : y;
}

/* transfers.c: slots of the executor table. */
__typeof__(tinct_host_write) write_bytes;
__typeof__(tinct_host_read) read_bytes;
__typeof__(tinct_host_copy) copy_bytes;
__typeof__(tinct_host_fill) fill_bytes;

/* copies.c */

/* The bytes of each buffer that the seats copy: 0 where they use atomics. */
typedef struct copy_plan {
    const task_header *task;
    const box *measured;
    uint64_t starts[TASK_COPIES], sizes[TASK_COPIES];
} copy_plan;

/* Gives their bytes, for each seat but the first. */
uint64_t plan_copies(const tinct_device *device, copy_plan *plan, uint32_t seats, uint64_t cost);
void begin_copies(const copy_plan *plan, seat *self, uint32_t seats);
void merge_copies(tinct_device *device, const copy_plan *plan, uint32_t seats);

#endif
