/*
 * What the core's files ask of each other. These functions expect the runtime's lock to be held,
 * and report their errors: see error.h.
 */
#ifndef TINCT_CORE_H
#define TINCT_CORE_H

#include "objects.h"

/* services.c */

tinct_host services_for(tinct_runtime *runtime);
void runtime_log(const tinct_runtime *runtime, tinct_log_level level, const char *message);
void runtime_print(const tinct_runtime *runtime, const char *text, size_t size);

/* Passes on what a slot returned. Any of them may bring the fault of an earlier launch. */
tinct_status device_result(tinct_status status, const tinct_error *error);

/* runtime.c */

/* The plugin's table of that name and version, or NULL. Needs no lock. */
const void *runtime_extension(const tinct_runtime *runtime, const char *name, uint32_t version);

tinct_status runtime_need_device(const tinct_runtime *runtime);
tinct_status runtime_wait(tinct_runtime *runtime);
tinct_status runtime_allocate(tinct_runtime *runtime, uint64_t size, tinct_buffer *buffer);
void runtime_deallocate(tinct_runtime *runtime, const tinct_buffer *buffer);
tinct_status runtime_read(tinct_runtime *runtime, void *to, uint64_t from, uint64_t size);
tinct_status runtime_write(tinct_runtime *runtime, uint64_t to, const void *from, uint64_t size);

/* Finishes the program, launches it and waits. */
tinct_status runtime_run(tinct_runtime *runtime, program *code,
                         const tinct_launch_request *request);

/* devices.c */

/* Whether kernels can use the range, as far as the plugin can tell. It reports nothing itself. */
tinct_status runtime_check_memory(tinct_runtime *runtime, uint64_t address, uint64_t size,
                                  tinct_error *error);

/* The two runtimes may be one. A copy needs both locks. */
void runtimes_lock(const tinct_runtime *a, const tinct_runtime *b);
tinct_status runtimes_unlock(const tinct_runtime *a, const tinct_runtime *b, tinct_status status);
tinct_status runtimes_copy(tinct_runtime *target, uint64_t to, tinct_runtime *source, uint64_t from,
                           uint64_t size);

/* Repeats an element of `size` bytes over `total`. */
tinct_status runtime_fill(tinct_runtime *runtime, uint64_t to, uint64_t total, const char *element,
                          size_t size);

/* program.c */

/* Whether it draws random numbers, and so advances its module's counter. */
bool ir_draws(const tinct_ir *ir);

/* These three need no lock. A job borrows its arguments. */
tinct_status program_describe(tinct_arena *arena, const tinct_ir *ir, program_source *source);
tinct_status program_check_features(const tinct_runtime *runtime, const program_source *source,
                                    const char *name);
compile_job program_job(const tinct_runtime *runtime, const program_source *source,
                        const char *name, const char *target);

/* Compiles nothing. A program may then be started on a worker, and must be finished to run. */
tinct_status program_acquire(tinct_runtime *runtime, const program_source *source, const char *name,
                             program **result);
void program_start(tinct_runtime *runtime, program *self);
tinct_status program_finish(tinct_runtime *runtime, program *self, const char *name);
void program_release(tinct_runtime *runtime, program *self);
tinct_status program_emit(tinct_runtime *runtime, tinct_arena *scratch, const tinct_ir *ir,
                          const char *name, const char *format, const char *target, char **text);

/* notes.c. Replaces `text`, a backend's report on `ir`, with one by source line. */
tinct_status notes_by_line(tinct_arena *scratch, const tinct_ir *ir, char **text);

/* types.c. These raise. */

const tinct_data_type *type_publish(tinct_arena *arena, const data_type *type);
const data_type *type_source(const tinct_data_type *type); /* the reverse */

/* module.c */

void module_free(tinct_module *self);

/* Makes these the kernels and fields that the module lists. It raises. */
void module_publish(tinct_module *self, tinct_kernel *const *kernels, size_t kernel_count,
                    tinct_array *const *fields, size_t field_count);

/* Passes on what the module's compiler returned, with the place in the source. */
tinct_status compiler_result(const tinct_module *self, tinct_status status,
                             const tinct_error *error);
tinct_status module_constant(tinct_module *self, const char *expression, uint32_t *constant);

/* Loads `source`. The module has no other user yet, but the runtime's lock must be held. */
tinct_status module_create(tinct_runtime *runtime, const char *path, const char *source,
                           size_t size, const char *const *defines, tinct_module **module);

/* top_level.c */

compiler_services top_level_services(tinct_module *module);

/* The caller frees `text`. This one needs no lock. */
tinct_status read_source(const char *path, char **text, size_t *size);

/* trees.c */

/* `made` has its `info`, and room for its `range`. */
tinct_status tree_allocate(tinct_module *module, tree *made);
tinct_status tree_grow(tinct_runtime *runtime, tree *self, uint64_t size); /* to at least that */

void tree_free(tinct_module *module, tree *gone);

/* The bytes from its start that hold anything. It waits. */
tinct_status tree_used(tinct_runtime *runtime, const tree *self, uint64_t *size);
uint64_t tree_with_headroom(const tinct_runtime *runtime, const tree *self, uint64_t used);

/* Before a launch: gives the trees that can grow room for new blocks, and sets their words. */
tinct_status trees_lend(tinct_module *module, specialisation *chosen);

/* indirect.c */

bool field_is_indirect(const field_info *field);
tinct_status field_accessor(tinct_module *module, const field_info *field, accessor_kind kind,
                            tinct_kernel **kernel);
const char *accessor_name(tinct_arena *arena, const char *field, accessor_kind kind); /* raises */
tinct_status indirect_touch(tinct_array *self, const int64_t *index, void *element, bool to_host);
tinct_status indirect_transfer(tinct_array *self, void *host, int64_t host_step, bool to_host);

/* field.c */

tinct_array *field_create(tinct_module *module, const field_info *info); /* raises */
tinct_array *field_for(tinct_module *module, const field_info *info);    /* or finds it; raises */
field_info field_member(tinct_arena *arena, const field_info *whole, uint32_t k); /* raises */
tinct_status field_check(const tinct_array *self); /* that it has memory; any array may ask */
uint64_t field_tree_address(const tinct_array *self, uint32_t leaf);
tinct_status field_constant(tinct_array *self, uint32_t *constant);

/* Copies every element. The host's are `host_step` bytes apart, so 0 fills the field with one. */
tinct_status field_transfer(tinct_array *self, void *host, int64_t host_step, bool to_host);

/* planes.c. These take dense fields that have memory and elements. */

bool same_levels(const plane_info *a, const plane_info *b);
tinct_status planes_transfer(tinct_array *self, void *host, bool to_host);
tinct_status planes_fill(tinct_array *self, const char *element);

/* Whether two arrays of one type and shape are fields that `planes_copy` can take. */
bool planes_match(const tinct_array *a, const tinct_array *b);
tinct_status planes_copy(const tinct_array *to, const tinct_array *from);

/* array.c */

void array_free(tinct_array *self);
tinct_status array_fill(tinct_array *self, const void *element, size_t size);
tinct_status array_view(const tinct_array *self, tinct_view *view);

/* view.c */

size_t view_item_size(const tinct_view *view);

/* Checks the type and shape, and gives the row-major strides and the size. NULL if all is well, and
 * otherwise what is wrong. */
const char *view_measure(const tinct_view *view, int64_t *strides, size_t *size);

/* Whether its strides, which it must have, leave neither gaps nor repeats in row-major order. */
bool view_is_packed(const tinct_view *view);

/* The bytes that it covers. False if they do not fit in the address space. */
bool view_span(const tinct_view *view, uint64_t *low, uint64_t *size);
bool view_may_overlap_itself(const tinct_view *view);

/* Whether the bytes, which are at least `period`, are their first `period` over and over. */
bool repeats_every(const char *bytes, size_t size, size_t period);

/* strided.c */

/* One loop of a copy, with its strides in bytes. */
typedef struct copy_axis {
    int64_t extent, to, from;
} copy_axis;

/* The two sides do not overlap. It rewrites `axes`. */
void copy_strided(char *to, const char *from, copy_axis *axes, uint32_t count, size_t item);

/* kernel.c */

tinct_kernel *kernel_for(tinct_module *module, const kernel_info *source); /* raises */
void kernel_free(tinct_kernel *self);
void kernel_forget(tinct_kernel *self, specialisation *gone);

/* For the kernel's `variant`. The IR is in `scratch`, and the plan in `keep`. */
tinct_status kernel_generate_ir(tinct_kernel *self, tinct_arena *scratch, tinct_ir **ir,
                                tinct_arena *keep, kernel_plan *plan);

/* The same, with the IR as text. */
tinct_status kernel_generate(tinct_kernel *self, tinct_arena *scratch, program_source *source,
                             tinct_arena *keep, kernel_plan *plan);

/* Whether its code depends on an argument that has no default. */
bool kernel_needs_arguments(const tinct_kernel *self);

/* As below, but its program may be unfinished. */
tinct_status find_specialisation(tinct_kernel *self, specialisation **result);

/* Finds or compiles the specialisation for the kernel's `variant`. */
tinct_status kernel_specialise(tinct_kernel *self, specialisation **result);

/* arguments.c */

/* Fills in the kernel's bindings and variant. With `forms_only`, arguments may be missing. */
tinct_status bind_arguments(tinct_kernel *self, const tinct_value *arguments, size_t count,
                            bool forms_only);

/* What to pass for a constant of the module, in a form that needs no compiler at launch. */
tinct_status argument_from_constant(tinct_kernel *self, uint32_t k, uint32_t constant,
                                    tinct_value *value);

/* The same for the default of a parameter that has one. */
tinct_status default_argument(tinct_kernel *self, uint32_t k, const tinct_value **value);

TINCT_PRINTF(3, 4)
__attribute__((cold)) tinct_status refuse_argument(const tinct_kernel *self, uint32_t k,
                                                   const char *format, ...);

/* array_arguments.c */

/* `value` may be of the kind TINCT_VALUE_DEFAULT, which stands for any array that fits. */
tinct_status bind_array(tinct_kernel *self, uint32_t k, const tinct_value *value);

/* Whether an array of the launch being made lies in a tree that the plan uses. */
bool meets_trees_of(const tinct_kernel *self, const kernel_plan *plan);

/* staging.c */

/* For a device that cannot reach the host's memory. Call `staging_free` whatever happens. */
tinct_status staging_send(tinct_kernel *self);
tinct_status staging_fetch(tinct_kernel *self, const kernel_plan *plan);
void staging_free(tinct_kernel *self);

/* launch.c */

/* Runs the kernel with its bindings and variant as they stand. */
tinct_status kernel_run(tinct_kernel *self, void *result);

/* bundle/. Loading takes the lock itself. */

bool is_bundle(const char *path, byte_span contents);
tinct_status bundle_load(tinct_runtime *runtime, const char *path, byte_span contents,
                         const char *const *defines, tinct_module **module);

/* These stand in for the compiler. */
tinct_status bundle_instance(const tinct_kernel *kernel, program_source *source, kernel_plan *plan);
tinct_status bundle_ir(const tinct_kernel *kernel, tinct_arena *scratch, tinct_ir **ir,
                       kernel_plan *plan);
tinct_status bundle_parse_call(tinct_module *module, const char *text, tinct_call *call);

/* trace/. These do nothing unless the runtime is recording. */

void record_buffer(tinct_runtime *runtime, const tinct_buffer *buffer); /* it is new, or larger */
void record_release(tinct_runtime *runtime, const tinct_buffer *buffer);
void record_field(tinct_module *module); /* its last is new; this also counts with no recording */
void record_change(tinct_runtime *runtime, uint64_t address, uint64_t size);
void record_kernel(const tinct_kernel *kernel, specialisation *made);
tinct_status record_stop(tinct_runtime *runtime);

/* runtime_run, on the record. */
tinct_status record_launch(const tinct_kernel *kernel, specialisation *chosen,
                           const tinct_launch_request *request);

/* gradients/ */

/* Links what a module lists as `x.grad` or `step.grad` to `x` or `step`. It raises. */
void link_derivatives(tinct_module *module);
void link_field(tinct_array *whole, shadow_kind which, tinct_array *shadow); /* raises */
void link_kernel(tinct_kernel *primal, kernel_mode mode, tinct_kernel *derived);
tinct_status derive(tinct_kernel *primal, kernel_mode mode, tinct_kernel **derived);

/* For the launch being made, of a kernel that draws random numbers. */
tinct_status choose_counter(const tinct_kernel *self, uint64_t *counter);

/* Stands in for a launch while a tape is open. */
tinct_status tape_launch(tinct_kernel *kernel, const tinct_value *arguments, size_t count,
                         void *result);

/* Follows a write by the host, and takes the lock itself. The last two may be NULL. */
tinct_status tape_write(tinct_array *target, const int64_t *index, tinct_array *source);

/* A module is going, or else some memory that a tape may have saved. */
void tape_lose(tinct_runtime *runtime, bool module);

/* profile/ */

/* While profiling, gives a new specialisation a program for each task. A failure is only logged. */
void profile_kernel(const tinct_kernel *kernel, specialisation *made, tinct_arena *scratch,
                    const program_source *source);
void profile_forget(tinct_runtime *runtime, specialisation *gone);
tinct_status profile_launch(const tinct_kernel *kernel, specialisation *chosen,
                            const tinct_launch_request *request);
void profile_end(tinct_runtime *runtime);

/* closure.c */

void closure_free(tinct_kernel *self);

#endif
