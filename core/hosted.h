/*
 * A module with no source, which a host fills through the evaluator. Not stable: such a host is
 * linked with the core's objects. The host lets one thread at a time use the module.
 */
#ifndef TINCT_HOSTED_H
#define TINCT_HOSTED_H

#include "tinct/tinct.h"

/* Second, since its types have the names of parameters there. */
#include "compiler/eval/host.h"

/* With no runtime it computes, but has no fields and runs no kernels. `host` must outlive it. */
tinct_status hosted_create(tinct_runtime *runtime, const host_callbacks *host,
                           tinct_module **module);
void hosted_destroy(tinct_module *module);
compiler *hosted_compiler(const tinct_module *module);

/* Runs `work` as a top level whose values are in `arena`, holding the runtime's lock. */
tinct_status hosted_run(tinct_module *module, tinct_arena *arena,
                        void (*work)(evaluator *ev, void *data), void *data);

/* Makes what run_protected gave the last error. */
tinct_status hosted_report(const tinct_module *module, tinct_status status,
                           const tinct_error *error);

/* A callback that wants the public API lets go of the runtime's lock meanwhile. */
void hosted_unlock(const tinct_module *module);
void hosted_lock(const tinct_module *module);

/* These give public handles, which live as long as the module. They raise. */
tinct_kernel *hosted_kernel(evaluator *ev, tinct_module *module, value kernel);
tinct_array *hosted_field(evaluator *ev, tinct_module *module, field *stored);

/* Tells the core of the derivatives that fields have by now, as a tape needs. Raises. */
void hosted_link_shadows(evaluator *ev, tinct_module *module);

/* Whether a tape is open, and not paused, that follows the array's derivative. */
tinct_status hosted_is_differentiated(tinct_array *storage, bool *is_differentiated);

const kernel_info *hosted_kernel_info(const tinct_kernel *kernel);

/* Forgets the kernel's code for trees that have been destroyed, since the host's names may now mean
 * other fields. False if there was none. */
bool hosted_forget_stale(tinct_kernel *kernel);

/* Releases its code. Nothing may use it afterwards. */
void hosted_destroy_kernel(tinct_kernel *kernel);

void hosted_destroy_tree(tinct_module *module, uint32_t number);

#endif
