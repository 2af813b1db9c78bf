/*
 * Tinct's C API. docs/embedding.md has examples.
 *
 * Errors. A function that fails returns a status other than TINCT_OK, leaves the details in
 * tinct_last_error, and sets the handle that it would have made to NULL. Everything stays usable.
 *
 * Ownership. A runtime owns its modules and arrays, and a module its kernels and fields. What a
 * function returns lives as long as the object that it came from, and what it is given is borrowed
 * until it returns, unless it says more. Destroying NULL does nothing. Otherwise a pointer may be
 * NULL only where that is stated.
 *
 * Threads. Any thread may call any function, as long as no other is destroying the object. Calls on
 * one runtime take turns; runtimes are independent.
 */
#ifndef TINCT_H
#define TINCT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tinct/types.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct tinct_runtime tinct_runtime; /* one open device */
typedef struct tinct_module tinct_module;
typedef struct tinct_kernel tinct_kernel;
typedef struct tinct_array tinct_array; /* an ndarray or a field */

/* Such as "0.1.0". */
const char *tinct_version(void);

/* Errors. */

typedef struct tinct_diagnostic {
    tinct_status status;
    const char *message;   /* complete, and perhaps of several lines */
    const char *file;      /* NULL if the error has no place in source */
    uint32_t line, column; /* from 1; 0 if unknown */
    const char *exception; /* what Python would raise, such as "IndexError"; or NULL */
} tinct_diagnostic;

/* The calling thread's latest failure, which its next one replaces. Never NULL. */
const tinct_diagnostic *tinct_last_error(void);

/* Runtimes. */

/* Every member may be zero. The callbacks may run on any thread for as long as the runtime lives,
 * and must not call it, except to cancel. */
typedef struct tinct_options {
    const char *backend;     /* "cpu", "cuda:1", "auto", or a list to try such as "cuda,cpu" */
    const char *config;      /* a JSON object, which overrides the environment and the file */
    const char *config_file; /* in place of the one that TINCT_CONFIG names */
    bool compile_only;       /* opens no device: enough for tinct_kernel_emit */

    void *user;

    /* By default messages are dropped, and what kernels print goes to standard output. */
    void (*log)(void *user, tinct_log_level level, const char *message);
    void (*print)(void *user, const char *text, size_t size);

    /* Both or neither: where arrays and fields in host memory come from. */
    void *(*allocate)(void *user, size_t size, size_t alignment);
    void (*deallocate)(void *user, void *memory, size_t size);

    /* In place of the backend's threads: calls job(data, k) for each k below count, and waits. */
    void (*parallel_for)(void *user, uint32_t count, void (*job)(void *data, uint32_t k),
                         void *data);

    /* Must be zero. Later options take this room, so the size never changes, and a release that is
     * too old for one refuses it. */
    uint64_t reserved[16];
} tinct_options;

typedef struct tinct_runtime_info {
    const char *backend;
    const char *plugin;   /* the path of its library */
    int32_t device;       /* -1 if it only compiles */
    const char *name;     /* of the device, for people */
    const char *target;   /* what it compiles for */
    const char *features; /* such as "f16 f64 atomic64" */
    uint64_t memory;      /* in bytes; 0 if unknown */
    bool host_memory;     /* the device's addresses are pointers on the host */
} tinct_runtime_info;

/* `options` may be NULL, here and below. */
tinct_status tinct_runtime_create(const tinct_options *options, tinct_runtime **runtime);
void tinct_runtime_destroy(tinct_runtime *runtime);
const tinct_runtime_info *tinct_runtime_describe(const tinct_runtime *runtime);

/* Waits for every launch, and returns the failure of one that has not been reported yet. */
tinct_status tinct_runtime_synchronise(tinct_runtime *runtime);

/* Makes running and queued launches fail with TINCT_ERROR_CANCELLED. Safe in a signal handler. */
void tinct_runtime_cancel(tinct_runtime *runtime);

/* The CUstream or hipStream_t that a GPU's work goes to. After `use_stream`, later work goes to the
 * host's, behind all earlier work; it must outlive that use. Other devices have no streams. */
tinct_status tinct_runtime_stream(tinct_runtime *runtime, void **stream);
tinct_status tinct_runtime_use_stream(tinct_runtime *runtime, void *stream);

/* Reading waits, and gives the time from the start to the end of the work since. A GPU uses its own
 * clock, and does not wait at the start. */
tinct_status tinct_runtime_start_timer(tinct_runtime *runtime);
tinct_status tinct_runtime_read_timer(tinct_runtime *runtime, double *seconds);

/* Backends. */

typedef struct tinct_backend_info {
    const char *name, *path;
    const char *description; /* NULL if the library was rejected */
    const char *problem;     /* why it cannot be used; NULL if it can */
    uint32_t devices;
} tinct_backend_info;

typedef struct tinct_backend_list {
    size_t count, folder_count;
    const tinct_backend_info *backends; /* every plugin file, in the order of the search */
    const char *const *folders;         /* where they were sought */
} tinct_backend_list;

/* Loads and probes every plugin. */
tinct_status tinct_backend_list_create(const tinct_options *options, tinct_backend_list **list);
void tinct_backend_list_destroy(tinct_backend_list *list);

/* The library that a runtime would load for the backend `name`. Release it with free(). */
tinct_status tinct_backend_path(const tinct_options *options, const char *name, char **path);

/* The JSON object that a runtime would give the backend `name`. Release it with free(). */
tinct_status tinct_backend_settings(const tinct_options *options, const char *name, char **json);

/* Types. A value is laid out as C would: a matrix is a row-major array, a tuple a struct. */

typedef enum tinct_data_kind {
    TINCT_DATA_SCALAR,
    TINCT_DATA_TENSOR,
    TINCT_DATA_STRUCT,
    TINCT_DATA_TUPLE
} tinct_data_kind;

typedef struct tinct_member {
    const char *name; /* NULL in a tuple */
    const struct tinct_data_type *type;
    size_t offset;
} tinct_member;

typedef struct tinct_data_type {
    tinct_data_kind kind;
    const char *name;        /* such as "vector(3, f32)" */
    size_t size;             /* in bytes */
    tinct_type scalar;       /* of a scalar or a tensor */
    uint32_t rank, shape[2]; /* 1 for a vector and 2 for a matrix; unused extents are 1 */
    uint32_t member_count;
    const tinct_member *members;
} tinct_data_type;

/* The value at `bytes` as Python would show it, in full precision. `type` is one that Tinct gave
 * out. Release the text with free(). */
tinct_status tinct_data_format(const tinct_data_type *type, const void *bytes, char **text);

/* Arrays. */

#define TINCT_MAX_RANK 14

/* Memory with a shape, as NumPy has it: a vector or matrix element adds its axes at the end. */
typedef struct tinct_view {
    void *data; /* the first item */
    tinct_type type;
    uint32_t rank;
    const int64_t *shape;
    const int64_t *strides; /* in bytes, of any sign; NULL for row-major with no gaps */
    uint32_t element_rank;  /* how many axes are an element's, where a kernel leaves that open */
    uint32_t record_size;   /* with the type TINCT_VOID, the items are structs of this size */
    bool read_only;         /* a kernel that may write it is refused */
    tinct_runtime *runtime; /* whose device holds the data; NULL for the host's own memory */
    void *grad, *dual;      /* NULL, or the first items of its derivatives, with the same strides */
} tinct_view;

typedef struct tinct_array_info {
    const char *name;               /* of a field; NULL for an ndarray */
    const tinct_data_type *element; /* of a field; NULL for an ndarray */
    const int64_t *origin;          /* the lowest index on each axis */
    tinct_view form;                /* its type and shape, with neither data nor strides */
    size_t size;                    /* of its contents in bytes, row-major with no gaps */
} tinct_array_info;

/* An ndarray of zeros with the type, shape and element rank of `form`. */
tinct_status tinct_array_create(tinct_runtime *runtime, const tinct_view *form,
                                tinct_array **array);

/* An ndarray in memory that the host owns on the runtime's device, row-major with no gaps. The
 * memory must outlive the array, and any work that is queued on it. */
tinct_status tinct_array_wrap(tinct_runtime *runtime, const tinct_view *view, tinct_array **array);

/* A field is its module's, so this does nothing to one. */
void tinct_array_destroy(tinct_array *array);
const tinct_array_info *tinct_array_describe(const tinct_array *array);

/* The whole contents, row-major with no gaps whatever the layout. `size` must be the array's. */
tinct_status tinct_array_read(tinct_array *array, void *to, size_t size);
tinct_status tinct_array_write(tinct_array *array, const void *from, size_t size);

/* One element of `size` bytes. `index` has a number for each axis that is not the element's. */
tinct_status tinct_array_get(tinct_array *array, const int64_t *index, void *element, size_t size);
tinct_status tinct_array_set(tinct_array *array, const int64_t *index, const void *element,
                             size_t size);
tinct_status tinct_array_fill(tinct_array *array, const void *element, size_t size);

/* Between arrays of one type and shape, which may be of different runtimes. */
tinct_status tinct_array_copy(tinct_array *to, tinct_array *from);

/* Where the array is on its device. It never moves, so the view holds until the array, its tree or
 * its module is destroyed. The host may touch it if the device has host memory and no launch is
 * pending. A field that strides cannot describe, a blocked one say, is TINCT_ERROR_UNSUPPORTED. */
tinct_status tinct_array_view(tinct_array *array, tinct_view *view);

/* A level of a layout adds (index[axis] - origin[axis]) / divisor % extent * stride bytes. */
typedef struct tinct_level {
    uint32_t axis;
    int64_t divisor, extent, stride;
} tinct_level;

typedef struct tinct_placement {
    void *tree;      /* the start of the buffer that the field shares with its neighbours */
    uint64_t offset; /* from there to the first element */
    uint32_t level_count;
    const tinct_level *levels;
} tinct_placement;

/* Where any dense field keeps scalar number `component` of its elements. It holds as a view does.
 */
tinct_status tinct_field_placement(tinct_array *field, uint32_t component,
                                   tinct_placement *placement);

/* Returns the memory of the tree that holds the field. Using any field of it is then an error. */
tinct_status tinct_field_destroy_tree(tinct_array *field);

/* Arguments. */

typedef enum tinct_value_kind {
    TINCT_VALUE_DEFAULT, /* the parameter's own */
    TINCT_VALUE_INT,
    TINCT_VALUE_UINT,
    TINCT_VALUE_FLOAT,
    TINCT_VALUE_BYTES,
    TINCT_VALUE_LIST,
    TINCT_VALUE_ARRAY,
    TINCT_VALUE_VIEW,
    TINCT_VALUE_CONSTANT /* from tinct_module_evaluate */
} tinct_value_kind;

/* Borrows what it points to. Make one with the functions below. */
typedef struct tinct_value {
    tinct_value_kind kind;
    uint32_t count;
    union {
        int64_t integer;
        double real;
        const void *pointer;
    } as;
} tinct_value;

/* An integer is never wrapped, nor a float truncated to one. A float parameter rounds. */
static inline tinct_value tinct_int(int64_t number)
{
    tinct_value value = {TINCT_VALUE_INT, 0, {number}};
    return value;
}

static inline tinct_value tinct_uint(uint64_t number)
{
    tinct_value value = {TINCT_VALUE_UINT, 0, {(int64_t)number}};
    return value;
}

static inline tinct_value tinct_float(double number)
{
    tinct_value value = {TINCT_VALUE_FLOAT, 0, {0}};
    value.as.real = number;
    return value;
}

static inline tinct_value tinct_pointer_value(tinct_value_kind kind, const void *pointer,
                                              uint32_t count)
{
    tinct_value value = {kind, count, {0}};
    value.as.pointer = pointer;
    return value;
}

/* A value of exactly the parameter's type, such as a float[3] or a C struct. */
static inline tinct_value tinct_bytes(const void *bytes, uint32_t size)
{
    return tinct_pointer_value(TINCT_VALUE_BYTES, bytes, size);
}

/* The members of a struct, the numbers of a vector, or the rows or numbers of a matrix. */
static inline tinct_value tinct_list(const tinct_value *items, uint32_t count)
{
    return tinct_pointer_value(TINCT_VALUE_LIST, items, count);
}

/* An ndarray or a field for an array parameter; a field for a template. */
static inline tinct_value tinct_of_array(const tinct_array *array)
{
    return tinct_pointer_value(TINCT_VALUE_ARRAY, array, 0);
}

/* Used in place, if the device can reach it, and otherwise copied there and back. */
static inline tinct_value tinct_of_view(const tinct_view *view)
{
    return tinct_pointer_value(TINCT_VALUE_VIEW, view, 0);
}

/* Modules. `defines` is NULL, or strings such as "N=512" with NULL after the last; each replaces a
 * top-level constant. */

/* A file whose name ends in ".ir" holds IR, and any other a kernel module or a bundle. */
tinct_status tinct_module_load(tinct_runtime *runtime, const char *path, const char *const *defines,
                               tinct_module **module);

/* Messages call the source `path`, and its imports are sought beside that. It may be the bytes of a
 * bundle. */
tinct_status tinct_module_load_source(tinct_runtime *runtime, const char *path, const char *source,
                                      size_t size, const char *const *defines,
                                      tinct_module **module);

/* One kernel in the IR's text form, as the kernel `main` with parameters p0, p1 and so on. IR makes
 * its own bounds checks, so it must be trusted like machine code. */
tinct_status tinct_module_load_ir(tinct_runtime *runtime, const char *path, const char *text,
                                  size_t size, tinct_module **module);

void tinct_module_destroy(tinct_module *module);

typedef struct tinct_module_info {
    const char *path;
    size_t kernel_count, field_count;
    tinct_kernel *const *kernels;
    tinct_array *const *fields;
} tinct_module_info;

const tinct_module_info *tinct_module_describe(const tinct_module *module);
tinct_status tinct_module_kernel(tinct_module *module, const char *name, tinct_kernel **kernel);

/* A member of a struct field is a field too: "particles.pos". */
tinct_status tinct_module_field(tinct_module *module, const char *name, tinct_array **field);

/* The value of a Python expression in the module's scope, such as "ti.f64" or "(N, 2)". */
tinct_status tinct_module_evaluate(tinct_module *module, const char *expression,
                                   tinct_value *value);

typedef struct tinct_call {
    tinct_kernel *kernel;
    const tinct_value *arguments;
    size_t count;
} tinct_call;

/* Reads text such as "step" or "scale(2.5, by=x)" into what tinct_launch takes. */
tinct_status tinct_module_parse_call(tinct_module *module, const char *text, tinct_call *call);

/* Kernels. Each is compiled when it first meets new template arguments or kinds of array. */

typedef enum tinct_parameter_kind {
    TINCT_PARAMETER_VALUE,
    TINCT_PARAMETER_ARRAY,
    TINCT_PARAMETER_TEMPLATE
} tinct_parameter_kind;

typedef struct tinct_parameter {
    const char *name;
    tinct_parameter_kind kind;
    const tinct_data_type *type; /* of a value, or of an array's elements; NULL if any will do */
    int32_t ndim;                /* of an array, without its elements' axes; -1 if any will do */
    bool has_default;
} tinct_parameter;

typedef struct tinct_kernel_info {
    const char *name, *file;
    uint32_t line;
    size_t parameter_count;
    const tinct_parameter *parameters;
    const tinct_data_type *result; /* NULL for none */
} tinct_kernel_info;

const tinct_kernel_info *tinct_kernel_describe(const tinct_kernel *kernel);

/* Arguments beyond `count` take their defaults. `result` is NULL, or has `result_size` bytes, which
 * must be the size of what the kernel returns. It waits if it is given a result or host memory; if
 * not, the kernel may run later, and its failure comes from a later call on the runtime. */
tinct_status tinct_launch(tinct_kernel *kernel, const tinct_value *arguments, size_t count,
                          void *result, size_t result_size);

/* Compiles now what such a launch would. Only templates, and arrays whose parameter leaves the type
 * or the number of axes open, need an argument. */
tinct_status tinct_kernel_prepare(tinct_kernel *kernel, const tinct_value *arguments, size_t count);

/* The same, but it returns once the kernel is queued for the runtime's pool of workers. A launch
 * waits only for its own kernel, and brings any error of the backend's. */
tinct_status tinct_kernel_prepare_ahead(tinct_kernel *kernel, const tinct_value *arguments,
                                        size_t count);

/* Queues every kernel that needs no argument for that. */
tinct_status tinct_module_prepare_ahead(tinct_module *module);

/* A kernel as text: `format` is "ir", or one of the backend's such as "llvm" and "asm".
 * `target` is NULL for the device's own. Release the text with free(). */
tinct_status tinct_kernel_emit(tinct_kernel *kernel, const tinct_value *arguments, size_t count,
                               const char *format, const char *target, char **text);

typedef void (*tinct_function_pointer)(void);

/* Lets the runtime's kernels call a function of the host, from any thread, if they declare it
 * alike. A declaration reads "noise(f32, i32*) -> f32". It may be defined again with the same
 * types. */
tinct_status tinct_runtime_define(tinct_runtime *runtime, const char *declaration,
                                  tinct_function_pointer function);

/* The kernel as a C function, to be cast to its real type. Values are passed and returned as their
 * C types: a vector or matrix as a struct of one array, an f16 as its bits in a uint16_t. An array
 * is a `const tinct_view *`, and a template a `const tinct_value *`. Each call sets the status in
 * tinct_last_error, even to TINCT_OK; one that fails returns zeros. */
tinct_status tinct_kernel_function(tinct_kernel *kernel, tinct_function_pointer *function);

/* Writes the module as C that needs no Tinct, if the backend can: a header, to be saved as NAME.h,
 * and its source. Fields start with what they hold now. The calls choose kernels, as the arguments
 * of tinct_kernel_prepare would; with none it takes all that need no argument for that. Release
 * both texts with free(). */
tinct_status tinct_module_export_source(tinct_module *module, const char *name,
                                        const tinct_call *calls, size_t count, char **header,
                                        char **source);

/* The offline cache. */

typedef struct tinct_cache_use {
    uint64_t hits, misses;
} tinct_cache_use;

/* Since the runtime was made. Zeros if the cache is off, or the backend has none. */
tinct_cache_use tinct_runtime_cache_use(const tinct_runtime *runtime);

typedef struct tinct_cache_entry {
    const char *backend;
    const char *key;             /* what the names of its files start with */
    const char *kernel, *target; /* as first compiled; empty if the entry is damaged */
    uint64_t size;               /* in bytes */
    int64_t created, last_used;  /* in nanoseconds since 1970 */
} tinct_cache_entry;

typedef struct tinct_cache_list {
    const char *directory; /* NULL if none is set and the user has no home */
    uint64_t size;
    size_t count;
    const tinct_cache_entry *entries; /* by backend, the most recently used first */
} tinct_cache_list;

/* Of every backend, in the cache that a runtime with these options would use. */
tinct_status tinct_cache_list_create(const tinct_options *options, tinct_cache_list **list);
void tinct_cache_list_destroy(tinct_cache_list *list);

/* Removes them all, and no file that Tinct did not write. `removed` may be NULL; if not, it gets a
 * list to destroy, whose entries have no kernel or target. */
tinct_status tinct_cache_clean(const tinct_options *options, tinct_cache_list **removed);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
