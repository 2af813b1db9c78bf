/* The state of an exported module, and access to its fields. */
#ifdef _OPENMP
#include <omp.h>
#endif

/* How much of a thread's stack recursive functions may use. */
#ifndef TK_STACK_BYTES
#define TK_STACK_BYTES (512 << 10)
#endif

/* Bytes that a tree holds at the start. */
typedef struct tk_extract {
    uint32_t tree;
    size_t offset, size;
    const unsigned char *bytes;
} tk_extract;

typedef struct tk_level {
    uint32_t axis;
    int64_t divisor, extent, stride;
} tk_level;

/* Where a field keeps the `size` bytes at `at` in its elements. */
typedef struct tk_plane {
    uint32_t at, size, tree, level_count;
    size_t offset;
    const tk_level *levels;
} tk_plane;

typedef struct tk_field {
    const char *name;
    size_t element_size;
    uint32_t axes, plane_count;
    int64_t shape[TK_MAX_AXES], origin[TK_MAX_AXES];
    const tk_plane *planes;
} tk_field;

typedef struct tk_module {
    tk_launch launch;
    const char *const *sites; /* of the kernel that is running */
    void (*print)(void *user, const char *text);
    void *user;
    char error[1024];
    tk_word trees[TK_TREES + 1];
} tk_module;

static void tk_print(void *user, uint32_t site, const uint64_t *values, uint32_t count)
{
    const tk_module *module = user;
    size_t size = tk_format(NULL, 0, module->sites[site], values, count) + 1;
    char *text = malloc(size);
    if (!text)
        return;
    tk_format(text, size, module->sites[site], values, count);
    if (module->print)
        module->print(module->user, text);
    else
        fputs(text, stdout);
    free(text);
}

static void tk_spread(void *user, uint32_t count, void (*work)(void *data, uint32_t k), void *data)
{
    (void)user;
#ifdef _OPENMP
#pragma omp parallel for
#endif
    for (uint32_t k = 0; k < count; k++)
        work(data, k);
}

static size_t tk_stack_room(void)
{
    return TK_STACK_BYTES;
}

static void tk_close(tk_module *module)
{
    for (uint32_t k = 0; k < TK_TREES + 1; k++)
        free((void *)(uintptr_t)module->trees[k].bits);
    free(module->launch.frame);
}

/* `module` is zeroed. The extracts end with an empty one. */
static bool tk_open(tk_module *module, const uint64_t *sizes, const tk_extract *extracts)
{
    tk_launch *launch = &module->launch;
    launch->user = module;
    launch->print = tk_print;
    launch->spread = tk_spread;
    launch->stack_room = tk_stack_room;
    launch->frame = malloc(TK_FRAME_BYTES + 1);
    bool whole = launch->frame != NULL;
    for (uint32_t k = 0; whole && k < TK_TREES + 1; k++) {
        void *tree = sizes[k] < SIZE_MAX ? calloc((size_t)sizes[k] + 1, 1) : NULL;
        module->trees[k] = (tk_word){(uintptr_t)tree, sizes[k]};
        whole = tree != NULL;
    }
    for (; whole && extracts->size; extracts++)
        memcpy((char *)(uintptr_t)module->trees[extracts->tree].bits + extracts->offset,
               extracts->bytes, extracts->size);
    return whole;
}

TK_RARE int tk_refuse(tk_module *module, const char *name, const char *cause)
{
    snprintf(module->error, sizeof module->error, "%s: %s", name, cause);
    return 1;
}

TK_SHARED int tk_call(tk_module *module, const tk_kernel *kernel, const char *const *sites,
                      const tk_word *params, bool draws, void *result, size_t result_size)
{
    tk_launch *launch = &module->launch;
    atomic_store(&launch->state, TK_RUNNING);
    module->sites = sites;
    launch->params = params;
#ifdef _OPENMP
    launch->threads = (uint32_t)omp_get_max_threads();
#else
    launch->threads = 1;
#endif
    int outcome = tk_run(launch, kernel);
    launch->params = NULL;
    launch->counter += draws;
    if (outcome == TK_FAULTED)
        tk_format(module->error, sizeof module->error, sites[launch->site], launch->values,
                  launch->count);
    else if (outcome != TK_RUNNING)
        tk_refuse(module, "scratch space", "out of memory");
    else if (result)
        memcpy(result, launch->frame, (size_t)tk_least(result_size, kernel->result_size));
    return outcome != TK_RUNNING;
}

/* Copies one element into `to`, or else from `from`. `place` counts from 0 on each axis. */
static void tk_copy_element(tk_module *module, const tk_field *field, const int64_t *place,
                            char *to, const char *from)
{
    for (const tk_plane *plane = field->planes; plane < field->planes + field->plane_count;
         plane++) {
        char *stored = (char *)(uintptr_t)module->trees[plane->tree].bits + plane->offset;
        for (uint32_t k = 0; k < plane->level_count; k++) {
            const tk_level *level = &plane->levels[k];
            stored += place[level->axis] / level->divisor % level->extent * level->stride;
        }
        memcpy(to ? to + plane->at : stored, to ? stored : from + plane->at, plane->size);
    }
}

TK_SHARED int tk_copy_one(tk_module *module, const tk_field *field, const int64_t *index, void *to,
                          const void *from)
{
    int64_t place[TK_MAX_AXES] = {0};
    for (uint32_t axis = 0; axis < field->axes; axis++) {
        place[axis] = tk_sub_i64(index[axis], field->origin[axis]);
        if (place[axis] < 0 || place[axis] >= field->shape[axis])
            return tk_refuse(module, field->name, "the index is out of range");
    }
    tk_copy_element(module, field, place, to, from);
    return 0;
}

TK_SHARED int tk_copy_all(tk_module *module, const tk_field *field, size_t count, char *to,
                          const char *from)
{
    uint64_t elements = 1;
    for (uint32_t axis = 0; axis < field->axes; axis++)
        elements *= (uint64_t)field->shape[axis];
    if (count != elements)
        return tk_refuse(module, field->name, "the count is not that of the field's elements");
    int64_t place[TK_MAX_AXES] = {0};
    for (size_t k = 0; k < count; k++) {
        size_t at = k * field->element_size;
        tk_copy_element(module, field, place, to ? to + at : NULL, to ? NULL : from + at);
        for (uint32_t axis = field->axes; axis-- && ++place[axis] == field->shape[axis];)
            place[axis] = 0;
    }
    return 0;
}
