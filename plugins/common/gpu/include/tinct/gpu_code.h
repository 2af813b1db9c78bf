/*
 * What the GPU executor and the GPU lowering agree on. Compiled code is a gpu_code_header, a
 * gpu_task_header for each task, and the vendor's image, with a kernel "task<k>" for each.
 */
#ifndef TINCT_GPU_CODE_H
#define TINCT_GPU_CODE_H

#include "tinct/ir.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Changes with anything in this file. */
#define GPU_CODE_MAGIC "tinctg1"

#define GPU_FEATURES "f16 f64 atomic64 foreign_llvm foreign_asm blocks"

#define GPU_TARGET_SIZE 32

/* With up to this many parameters, all that a task is given fits the 4 KiB that drivers allow. */
#define GPU_DIRECT_PARAMS 224

/* The `settings` of a tinct_codegen_job. */
typedef struct gpu_codegen_settings {
    uint32_t stack; /* bytes for each thread, in kernels that recurse */
} gpu_codegen_settings;

typedef struct gpu_code_header {
    char magic[8];
    char target[GPU_TARGET_SIZE];
    uint64_t image_size;
    uint32_t param_count, task_count;
    uint32_t frame_size, result_size;
    uint32_t stack; /* bytes that each thread needs for calls; 0 if the compiler can tell */
    uint16_t prints, uses_scratch;
} gpu_code_header;

typedef struct gpu_task_header {
    uint32_t block;       /* threads; the code relies on exactly this many */
    uint32_t most_blocks; /* more would find no iteration */
} gpu_task_header;

/* Why a thread gave up. */
typedef enum gpu_halt {
    GPU_RUNNING,
    GPU_FOLLOWED, /* another had */
    GPU_FAULTED,
    GPU_CANCELLED,
    GPU_PRINTS_FULL,
    GPU_SCRATCH_SHORT /* the one value is the size of an iteration's */
} gpu_halt;

/* In host memory that the device can reach, so that neither side needs a copy or a driver call. */
typedef struct gpu_mailbox {
    uint64_t cancelled; /* from the host: tasks up to this number should stop */
    uint64_t halt;      /* this and the rest are from the first thread to give up */
    uint64_t origin, site, count;
    uint64_t values[TINCT_FAULT_VALUES];
} gpu_mailbox;

/* A print is a word of site | count << 32, and its values. This word ends a full buffer. */
#define GPU_NO_MORE_PRINTS UINT64_MAX

/* In device memory. */
typedef struct gpu_state {
    uint64_t stopped; /* the number of the task that failed, or 0 */
    uint64_t claimed; /* whether a thread has taken the mailbox */
    uint64_t printed; /* words asked for, which may be more than there are */
    uint64_t mailbox;
    uint64_t prints, print_words; /* there is room for one word more */
    uint64_t scratch, scratch_size;
} gpu_state;

/* What each task is given, as one 64-bit kernel parameter for each word. The launch's tinct_words
 * come next, unless there are more than GPU_DIRECT_PARAMS. */
typedef struct gpu_arguments {
    uint64_t state;
    uint64_t task;    /* counts from 1, over the life of the device */
    uint64_t threads; /* in the grid; below 2^31 */
    uint64_t frame;
    uint64_t stale, stale_words; /* an earlier launch's frame, to be zeroed for a later one */
    uint64_t checks_mailbox;     /* whether to look for a cancellation before starting */
    uint64_t origin, seed, counter;
    uint64_t params; /* where the tinct_words are, if they do not come next */
} gpu_arguments;

static inline uint32_t gpu_direct_params(uint32_t count)
{
    return count <= GPU_DIRECT_PARAMS ? count : 0;
}

#ifdef __cplusplus
}
#endif

#endif
