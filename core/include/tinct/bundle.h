/*
 * Bundles: kernels compiled ahead of time, with their fields, in one file. tinct_module_load and
 * tinct_module_load_source open one as they would a module. docs/bundles.md has examples.
 */
#ifndef TINCT_BUNDLE_H
#define TINCT_BUNDLE_H

#include "tinct/tinct.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* One instance of a kernel. Instances that share a name become one kernel, whose arguments choose
 * among them. A template whose value cannot be written down, such as the object of a bound method,
 * is fixed and leaves the parameters. */
typedef struct tinct_bundle_kernel {
    const char *name; /* NULL for the kernel's own */
    tinct_call call;  /* with the arguments that tinct_kernel_prepare needs */
} tinct_bundle_kernel;

typedef struct tinct_bundle_field {
    const char *name; /* NULL for the field's own */
    tinct_array *field;
} tinct_bundle_field;

typedef struct tinct_bundle_target {
    tinct_runtime *runtime; /* whose backend compiles, with or without a device; NULL for the
                               module's */
    const char *target;     /* NULL for that backend's usual set */
} tinct_bundle_target;

/* Every member may be zero. */
typedef struct tinct_bundle_options {
    const tinct_bundle_kernel *kernels; /* NULL for all of the module's that need no argument */
    size_t kernel_count;
    const tinct_bundle_field *fields; /* NULL for all of the module's */
    size_t field_count;
    const tinct_bundle_target *targets; /* none for the usual set of the module's backend */
    size_t target_count;
    bool every_kernel; /* takes those that need no argument as well as any that are listed */
    bool strip;        /* leaves out the IR, so that only these targets can run it */

    uint64_t reserved[8]; /* must be zero, as in tinct_options */
} tinct_bundle_options;

/* Replaces the file at `path`, whole or not at all. The bundle holds what is now in every field
 * that is listed or that a listed kernel uses, so the module's runtime needs a device. `options`
 * may be NULL. */
tinct_status tinct_module_export(tinct_module *module, const tinct_bundle_options *options,
                                 const char *path);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
