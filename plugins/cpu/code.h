/*
 * What the plugin and its code generator agree on. Compiled code is a code_header, a task_header
 * for each task, and an ELF object with the functions "task<k>" and, if that is parallel,
 * "measure<k>".
 */
#ifndef TINCT_CPU_CODE_H
#define TINCT_CPU_CODE_H

#include <stdatomic.h>

#include "tinct/ir.h"

/* Changes with the layout of anything in this file. */
#define CODE_MAGIC "tinctc3"

#define TASK_COPIES 16

/* The most steps that one call of a task may take. */
#define MAX_CALL_STEPS (1 << 16)

/* The targets, by level. Within an architecture, each runs the code of those before it. */
enum { X86_64_V2, X86_64_V3, X86_64_V4, X86_64_VBMI, AARCH64, AARCH64_LSE, TARGET_COUNT };
#define TARGET_NAMES "x86-64-v2", "x86-64-v3", "x86-64-v4", "x86-64-vbmi", "aarch64", "aarch64-lse"

typedef struct codegen_settings {
    uint32_t level; /* of the target */
    uint32_t lanes; /* 0 to choose for each task */
} codegen_settings;

typedef struct code_header {
    char magic[8];
    uint32_t level;
    uint32_t frame_size, result_size;
    uint32_t task_count;
    uint32_t has_calls;
    uint32_t only_integers; /* in its tasks, so the floating-point mode cannot matter to them */
} code_header;

/* A buffer that threads may update in copies of their own. */
typedef struct copy_header {
    uint64_t limit; /* as in tinct_param */
    uint64_t identity;
    uint32_t param, update, type;
    uint16_t required; /* the code has no atomics to fall back on */
    uint16_t whole;    /* of the buffer; else only of its window in the box */
} copy_header;

/* A step of a parallel task is one vector of iterations along `lane_axis`. */
typedef struct task_header {
    uint32_t axes; /* 0 if it is serial */
    uint32_t lane_axis, lanes;
    uint32_t threads;      /* 0 for no limit */
    uint32_t step_cost;    /* an estimate, in instructions */
    uint32_t fewest_seats; /* that should beat one seat, with no copies; 0 if it has no atomics */
    uint32_t copy_count;
    copy_header copies[TASK_COPIES];
} task_header;

/* All that compiled code is given. */
typedef struct worker {
    const tinct_word *params;
    char *frame;
    uint64_t seed, counter;
    atomic_uint *stop; /* not zero after a fault or a cancellation */
    char *scratch;
    uintptr_t stack_limit;
    uint32_t has_company;      /* other threads run this task too */
    char *copies[TASK_COPIES]; /* NULL where atomics are needed */
} worker;

typedef struct box {
    uint64_t extents[TINCT_IR_MAX_AXES];
    int64_t scratch; /* bytes for each lane */
    int64_t windows[TASK_COPIES]
                   [2]; /* no update of a copy is before the first or past the second */
} box;

typedef void measure_function(const worker *self, box *measured);

/* Steps are numbered row by row. A serial task ignores them. */
typedef void task_function(const worker *self, uint64_t first_step, uint64_t steps);

/* Compiled code calls these by name. */
typedef void report_function(worker *self, uint32_t site, const uint64_t *words, uint32_t count);
#define FAULT_SYMBOL "tinct_fault"
#define PRINT_SYMBOL "tinct_print"

#endif
