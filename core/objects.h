/* The objects behind the public handles. */
#ifndef TINCT_CORE_OBJECTS_H
#define TINCT_CORE_OBJECTS_H

#include <sys/queue.h>

#include "discovery.h"
#include "error.h"
#include "external.h"
#include "files.h"
#include "lock.h"
#include "map.h"
#include "ranges.h"
#include "workers.h"

/* What a program is made from: a kernel's IR, or a bundle's code, or both. */
typedef struct program_source {
    const char *ir, *code; /* either may be NULL */
    size_t ir_size, code_size;
    uint64_t hash[2];       /* of the IR */
    const tinct_ir *parsed; /* NULL unless it was just generated */
    const char *features;
    uint32_t result_size;
    bool draws; /* random numbers */
} program_source;

/* Code, shared by all specialisations with the same IR. */
typedef struct program {
    uint64_t hash[2];
    size_t users;
    tinct_program *loaded; /* NULL until it is finished */
    compile_job job;
} program;

struct tinct_runtime {
    lock *lock;
    tinct_device *device;
    const tinct_executor_table *executor;
    const tinct_plugin *plugin;
    tinct_runtime_info info;
    tinct_options options; /* only its callbacks outlive tinct_runtime_create */
    tinct_host host;
    tinct_arena arena;
    survey survey;
    externals externals;
    workers *workers;
    struct tape *_Atomic tape; /* the one that is open, or NULL */
    struct tape *held_tape;    /* the same, until it has been rewound */
    struct profiler *profiler; /* NULL until it first profiles */
    bool profiling;
    struct recorder *recorder; /* NULL unless it is recording */
    double timer_started;      /* by the host's clock; 0 if it has not been */
    LIST_HEAD(, tinct_module) modules;
    LIST_HEAD(, tinct_array) arrays;
    LIST_HEAD(, tinct_module) unrecorded; /* those with fields that no trace has */
    void *programs;                       /* a tree of search.h */
};

typedef struct tree {
    const tree_info *info;
    tinct_buffer buffer;
    uint64_t lent; /* the bytes of it that a trace knows of */
    bool allocated;
    address_range *range; /* all that it can grow to, as the module's `tree_ranges` has it */
    TINCT_LIST(struct specialisation *) users;
} tree;

/* A launch that drew random numbers, which its gradient may want again. */
typedef struct draw {
    uint64_t key;
    bool taken;
} draw;

enum { REMEMBERED_DRAWS = 4096 };

struct tinct_module {
    LIST_ENTRY(tinct_module) link, unrecorded_link;
    tinct_runtime *runtime;
    tinct_arena arena;
    compiler *compiler;
    tinct_module_info info;
    TINCT_LIST(tinct_kernel *) kernels; /* also those that only the top level launched */
    TINCT_LIST(tinct_array *) fields;   /* also the members of structs */
    map kernels_by_source, kernels_by_name;
    map fields_by_planes, fields_by_name, fields_by_constant;
    uint32_t fields_with_constants; /* how many of them the last map has been given */
    map shadowed[SHADOW_COUNT];     /* by each of its planes, a field that has that shadow */
    TINCT_LIST(tree) trees;
    range_set tree_ranges;
    TINCT_LIST(const data_type *) tensors; /* one of each, so that pointers can be compared */
    uint64_t counter;                      /* of the launches that drew random numbers */
    draw *draws;                           /* the latest of those, by their counters */

    uint32_t recorded_fields; /* how many of them the trace has */
    uint32_t specialisations; /* how many its kernels have had */
    bool is_loading;          /* its top level is running */
    bool hosted;              /* its code is the host's own, and may use any library */
    bool bundle;              /* its compiler has no source, and only reads arguments */

    /* A module of IR has these in place of what the compiler would make. */
    tinct_ir *ir;
    kernel_plan ir_plan;
};

struct tinct_array {
    LIST_ENTRY(tinct_array) link; /* of an ndarray */
    tinct_runtime *runtime;
    tinct_array_info info;
    int64_t shape[TINCT_MAX_RANK], strides[TINCT_MAX_RANK];
    uint32_t ndim; /* without the element's axes */
    size_t element_size;
    bool strided;        /* `strides` describe it */
    bool packed;         /* it is info.size bytes in a row, all its own */
    bool wrapped;        /* its buffer is the host's to free */
    tinct_buffer buffer; /* of an ndarray */
    tinct_array *shadows[SHADOW_COUNT];
    tinct_array *owner; /* the ndarray whose shadow it is */
    bool doomed;        /* it was destroyed while a tape might need it */

    /* Of a field. */
    tinct_module *module;
    field_info field;
    uint32_t constant; /* 0 until it is first a template's argument */
    tinct_level **levels;
    bool indirect;                           /* sparse or quantised */
    tinct_kernel *accessors[ACCESSOR_COUNT]; /* then, those that it has needed */
};

/* Which numbers a scalar takes: see numbers.h. */
typedef struct number_rule {
    tinct_type type;
    int64_t least; /* these three are of an integer or a u1 */
    uint64_t most, mask;
} number_rule;

/* A scalar parameter, and the word of a launch that takes it. */
typedef struct number_route {
    number_rule rule;
    uint64_t *bits;
} number_route;

/* A kernel compiled for one variant. Launches name it as their origin. */
typedef struct specialisation {
    LIST_ENTRY(specialisation) link;
    const uint64_t *key; /* its variant, as the kernel's `key` has one */
    kernel_plan plan;
    program *program;
    tinct_word *words;
    void *result;
    tinct_launch_request request;
    number_route *routes; /* one for each parameter, if a launch needs nothing else; or NULL */
    bool draws;           /* random numbers */
    uint32_t recorded_as; /* its number in the trace, from 1; 0 if it is not there */
    bool stale;           /* it uses a tree that has been destroyed */
    struct timer *timer;  /* the profiler's, both NULL until it needs them */
    struct timed_kernel *timed;
    bool grows; /* it uses a tree that can */
} specialisation;

/* One argument of the launch being made. */
typedef struct binding {
    unsigned char *bytes; /* a value, with room for a whole word after any of its scalars */
    number_rule rule;     /* of a scalar; any other has no type here */
    tinct_value fallback; /* the default, once it has been needed */
    tinct_value number;   /* the last number that a template was given */
    uint32_t number_constant;

    tinct_view view;
    int64_t strides[TINCT_MAX_RANK];
    uint64_t low, size; /* the bytes that the view covers */
    uint64_t address;   /* of `low` on the device */
    tinct_buffer staging;
    bool staged; /* it owns `staging` */
} binding;

/* What a tape adds to a launch. */
typedef struct launch_extras {
    tinct_word sums;
    uint64_t counter;
    bool replays; /* it takes that counter, and not the module's */
} launch_extras;

struct tinct_kernel {
    tinct_module *module;
    const kernel_info *source;
    tinct_kernel_info info;
    uint32_t number;        /* its place among the module's kernels */
    kernel_variant variant; /* of the launch being made */
    argument_form *forms;   /* its arguments */
    binding *bindings;
    uint64_t *key; /* the variant that was last looked up, with no padding */
    LIST_HEAD(, specialisation) specialisations;
    map specialisations_by_key;
    specialisation *last_used;
    bool draws;              /* any of them has drawn random numbers */
    bool only_values;        /* so every launch by the host has one variant */
    specialisation *settled; /* that variant, once it is compiled */
    bool borrows;            /* the launch being made has memory of the host */
    kernel_mode mode;
    tinct_kernel *primal, *derived[MODE_COUNT];
    launch_extras extras;
    void *closure;
    tinct_function_pointer function;
};

static inline void runtime_lock(const tinct_runtime *runtime)
{
    lock_take(runtime->lock);
}

/* Returns `status`, so that it can wrap the work. */
static inline tinct_status runtime_unlock(const tinct_runtime *runtime, tinct_status status)
{
    lock_release(runtime->lock);
    return status;
}

#endif
