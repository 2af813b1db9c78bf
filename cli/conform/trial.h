/*
 * One case of the suite, as it runs in a process of its own. A check that fails ends that process,
 * so nothing here returns an error, and whatever a case makes is released for it.
 */
#ifndef TINCT_CONFORM_TRIAL_H
#define TINCT_CONFORM_TRIAL_H

#include "tinct/ir.h"

#include "tinct/os.h"

typedef enum verdict { VERDICT_NONE, VERDICT_PASSED, VERDICT_FAILED, VERDICT_SKIPPED } verdict;

/* Shared with the parent process, which can show the latest kernel even after a crash. */
typedef struct trial_report {
    os_mutex lock;
    verdict verdict;
    char message[2 * TINCT_MESSAGE_SIZE];
    char ir[1 << 18];
} trial_report;

typedef struct trial_subject {
    const char *path;
    const char *config;
    int32_t device;
} trial_subject;

enum { TRIAL_PRINT_VALUES = 40, TRIAL_PRINTS = 1024 };

typedef struct trial_print {
    void *origin;
    uint32_t site, count;
    uint64_t values[TRIAL_PRINT_VALUES];
} trial_print;

typedef struct trial {
    const trial_subject *subject;
    trial_report *report;
    tinct_type type;  /* that the case is for, or TINCT_VOID */
    const void *data; /* the case's own */
    tinct_arena arena;
    tinct_error error;
    uint64_t random;

    tinct_host host;
    const tinct_plugin *plugin;
    const tinct_executor_table *executor;
    tinct_device *device;
    const tinct_device_info *info;

    TINCT_LIST(struct guarded_buffer) buffers;
    TINCT_LIST(tinct_program *) programs;
    trial_print *prints; /* the first TRIAL_PRINTS, once a case has set it */
    _Atomic uint32_t print_count;
} trial;

typedef struct trial_case {
    const char *name;
    void (*run)(trial *t);
    uint32_t types; /* it runs once for each of these, or just once if there are none */
    const void *data;
    bool opens_itself; /* it starts before the plugin is loaded */
} trial_case;

/* Each ends with a case that has no name. */
extern const trial_case plugin_cases[], executor_cases[], op_cases[], flow_cases[], box_cases[],
    access_cases[], atomic_cases[], launch_cases[], fault_cases[], thread_cases[], leak_cases[],
    foreign_cases[], block_cases[];

/* Runs the case on a trial of which only the first four members are set. */
void trial_perform(trial *t, const trial_case *which);

/* Verdicts. */

TINCT_PRINTF(2, 3) _Noreturn void trial_fail(trial *t, const char *format, ...);
TINCT_PRINTF(2, 3) _Noreturn void trial_skip(trial *t, const char *format, ...);

#define REQUIRE(t, condition, ...) ((condition) ? (void)0 : trial_fail(t, __VA_ARGS__))

/* `status` came from a slot that was given &t->error. */
void trial_expect_status(trial *t, tinct_status expected, tinct_status status, const char *what);

/* Calls a slot of the executor, which must succeed. */
#define EXECUTE(t, slot, ...)                                                                      \
    trial_expect_status(t, TINCT_OK, (t)->executor->slot((t)->device, __VA_ARGS__, &(t)->error),   \
                        #slot)

/* Whether two values are the same, as any two NaNs are. */
bool trial_same(tinct_type type, uint64_t a, uint64_t b);

/* Fails unless they are the same. The format says which value this is. */
TINCT_PRINTF(5, 6)
void trial_expect(trial *t, tinct_type type, uint64_t expected, uint64_t actual, const char *format,
                  ...);

/* Compares the whole buffer, as items of `type`, and checks its guards. */
void trial_expect_items(trial *t, tinct_type type, const void *expected, tinct_word buffer,
                        const char *what);

/* The device. */

void trial_load_plugin(trial *t);
tinct_open_request trial_open_request(const trial *t);
void trial_open(trial *t);
void trial_close(trial *t);

/* Kernels. A `source` is IR without its version line, in which `;` ends a line too, and $T and $S
 * stand for the name and the size of the case's type. */

const tinct_ir *trial_parse(trial *t, const char *source);

/* Skips the case if the device lacks a feature that the kernel needs. */
tinct_compile_request trial_compile_request(trial *t, const char *source);
tinct_text trial_compile(trial *t, const tinct_compile_request *request);
tinct_program *trial_load(trial *t, tinct_text code);
tinct_program *trial_build(trial *t, const char *source);

#define TRIAL_REQUEST(words) {.header = TINCT_HEADER(tinct_launch_request), .params = (words)}
#define WORDS(...) ((tinct_word[]){__VA_ARGS__})

/* Launches and waits, and returns the first failure. */
tinct_status trial_try(trial *t, tinct_program *program, const tinct_launch_request *request);
void trial_run(trial *t, tinct_program *program, const tinct_word *params);

/* A kernel for cases that are about something else, and a check that it works on `count` items. */
extern const char trial_sample[];
void trial_check_sample(trial *t, tinct_program *program, int32_t count);

/* Buffers, with guard bytes on both sides. `bytes` may be NULL, for zeros. */

tinct_word trial_buffer(trial *t, const void *bytes, uint64_t size);

/* If the device uses host memory, even reading past one end of this buffer is a crash. */
tinct_word trial_fenced_buffer(trial *t, const void *bytes, uint64_t size, bool at_start);

/* A copy of the contents. Fails if the guards have changed. */
void *trial_fetch(trial *t, tinct_word buffer);
void trial_free_buffers(trial *t);

/* Values. */

/* Counts on either side of every likely vector width, and some to share among threads. */
extern const int32_t trial_sizes[16];

uint64_t trial_random(trial *t);
void *trial_random_items(trial *t, tinct_type type, size_t count);
uint64_t trial_item(tinct_type type, const void *items, size_t k);
void trial_set_item(tinct_type type, void *items, size_t k, uint64_t bits);
const char *trial_show(trial *t, tinct_type type, uint64_t bits);

/* The bits of `number` as a `type`. */
uint64_t trial_number(tinct_type type, int64_t number);

static inline tinct_word trial_i32(int64_t number)
{
    return (tinct_word){.bits = (uint32_t)number};
}

typedef TINCT_LIST(uint64_t) trial_values;

/* The values at which ops and casts on the type tend to go wrong. */
trial_values trial_edges(trial *t, tinct_type type);

/* The result of a function of at most 64 instructions, all pure but for the last, its `return`. */
uint64_t trial_evaluate(const tinct_function *function, const uint64_t *args);

#endif
