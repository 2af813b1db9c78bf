/* The steps, which between them use each part of the C API. */
#include "story.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tinct/bundle.h"
#include "tinct/gradients.h"
#include "tinct/trace.h"

#define TRY(attempt)                                                                               \
    do {                                                                                           \
        tinct_status status_ = attempt;                                                            \
        if (status_)                                                                               \
            return status_;                                                                        \
    } while (0)

static const int64_t SHAPE[] = {CELLS};

void must(tinct_status status)
{
    if (status) {
        fprintf(stderr, "%s\n", tinct_last_error()->message);
        abort();
    }
}

void expect(bool holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: it is not true that %s\n", file, line, condition);
        abort();
    }
}

tinct_status call(tinct_module *module, const char *text, void *result, size_t size)
{
    tinct_call parsed;
    TRY(tinct_module_parse_call(module, text, &parsed));
    return tinct_launch(parsed.kernel, parsed.arguments, parsed.count, result, size);
}

static tinct_status expect_ramp(tinct_array *array, float slope)
{
    float values[CELLS];
    TRY(tinct_array_read(array, values, sizeof values));
    for (int i = 0; i < CELLS; i++)
        EXPECT(values[i] == slope * i);
    return TINCT_OK;
}

static void ignore_text(void *user, const char *text, size_t size)
{
    (void)user, (void)text, (void)size;
}

static tinct_status open_runtime(story *s)
{
    s->options.print = ignore_text;
    return tinct_runtime_create(&s->options, &s->runtime);
}

static tinct_status load(story *s)
{
    return tinct_module_load(s->runtime, s->path, NULL, &s->module);
}

static tinct_status compile_ahead(story *s)
{
    tinct_kernel *fill;
    TRY(tinct_module_kernel(s->module, "fill", &fill));
    TRY(tinct_kernel_prepare_ahead(fill, NULL, 0));
    return tinct_launch(fill, NULL, 0, NULL, 0);
}

static tinct_status reduce(story *s)
{
    int32_t total = 0;
    TRY(call(s->module, "total(3)", &total, sizeof total));
    EXPECT(total == 3 * CELLS * (CELLS - 1));
    return TINCT_OK;
}

static tinct_status create_array(story *s)
{
    tinct_view form = {.type = TINCT_F32, .rank = 1, .shape = SHAPE};
    return tinct_array_create(s->runtime, &form, &s->array);
}

static tinct_status pass_arrays(story *s)
{
    float own[2 * CELLS] = {0};
    tinct_view view = {own, TINCT_F32, 1, SHAPE, .strides = (int64_t[]){2 * sizeof *own}};
    tinct_kernel *add;
    tinct_array *x;
    TRY(tinct_module_kernel(s->module, "add", &add));
    TRY(tinct_module_field(s->module, "x", &x));
    TRY(tinct_array_copy(s->array, x));
    TRY(tinct_launch(add, (tinct_value[]){tinct_of_array(s->array), tinct_of_array(x)}, 2, NULL,
                     0));
    TRY(tinct_launch(add, (tinct_value[]){tinct_of_view(&view), tinct_of_array(x)}, 2, NULL, 0));
    EXPECT(own[2 * 5] == 5);
    return expect_ramp(s->array, 2);
}

static tinct_status touch_blocks(story *s)
{
    tinct_array *mass;
    int32_t all[CELLS], one = 0;
    TRY(tinct_module_field(s->module, "cells.mass", &mass));
    TRY(tinct_array_fill(mass, &(int32_t){7}, sizeof one));
    TRY(tinct_array_set(mass, (int64_t[]){20}, &(int32_t){9}, sizeof one));
    TRY(tinct_array_get(mass, (int64_t[]){20}, &one, sizeof one));
    TRY(tinct_array_read(mass, all, sizeof all));
    EXPECT(one == 9 && all[19] == 7 && all[20] == 9);
    return TINCT_OK;
}

static tinct_status activate(story *s)
{
    int32_t count = 0;
    TRY(call(s->module, "mark", &count, sizeof count));
    EXPECT(count == CELLS);
    return TINCT_OK;
}

static tinct_status fault(story *s)
{
    float value;
    tinct_status status = call(s->module, "pick(1000)", &value, sizeof value);
    EXPECT(status != TINCT_OK);
    return status == TINCT_ERROR_FAULT ? TINCT_OK : status;
}

static tinct_status call_as_function(story *s)
{
    tinct_kernel *pick;
    tinct_function_pointer pointer;
    TRY(tinct_module_kernel(s->module, "pick", &pick));
    TRY(tinct_kernel_function(pick, &pointer));
    float value = ((float (*)(int32_t))pointer)(11);
    TRY(tinct_last_error()->status);
    EXPECT(value == 11);
    return TINCT_OK;
}

/* A tape takes in all of a runtime's launches, so this uses none. */
static tinct_status differentiate(story *s)
{
    tinct_array *loss, *x;
    TRY(tinct_module_field(s->module, "loss", &loss));
    TRY(tinct_module_field(s->module, "x", &x));
    TRY(tinct_array_derivative(loss, TINCT_GRAD, &loss));
    TRY(tinct_array_derivative(x, TINCT_GRAD, &x));
    TRY(tinct_array_fill(loss, &(float){1}, sizeof(float)));
    TRY(tinct_array_fill(x, &(float){0}, sizeof(float)));
    TRY(call(s->module, "square.grad", NULL, 0));
    return expect_ramp(x, 2);
}

tinct_status export_bundle(tinct_module *module, const char *path)
{
    tinct_bundle_kernel add = {0};
    TRY(tinct_module_parse_call(module, "add(x, x)", &add.call));
    tinct_bundle_options options = {.kernels = &add, .kernel_count = 1, .every_kernel = true};
    return tinct_module_export(module, &options, path);
}

static tinct_status export(story *s)
{
    return s->scratch ? export_bundle(s->module, s->scratch) : TINCT_OK;
}

static tinct_status record_and_replay(story *s)
{
    if (!s->scratch)
        return TINCT_OK;
    TRY(tinct_record_start(s->runtime, s->scratch));
    tinct_status launched = reduce(s), stopped = tinct_record_stop(s->runtime);
    TRY(stopped);
    TRY(launched);
    return tinct_replay(s->runtime, s->scratch, NULL);
}

static tinct_status destroy(story *s)
{
    tinct_array *x;
    TRY(tinct_module_field(s->module, "x", &x));
    TRY(tinct_field_destroy_tree(x));
    tinct_array_destroy(s->array);
    tinct_module_destroy(s->module);
    return TINCT_OK;
}

#define STEP(name) {#name, name}

const step steps[] = {
    STEP(open_runtime),
    STEP(load),
    STEP(compile_ahead),
    STEP(reduce),
    STEP(create_array),
    STEP(pass_arrays),
    STEP(touch_blocks),
    STEP(activate),
    STEP(fault),
    STEP(call_as_function),
    STEP(differentiate),
    STEP(export),
    STEP(record_and_replay),
    STEP(destroy),
    {0},
};

void tell(story *s, const step *first)
{
    for (const step *next = first; next->name; next++)
        must(next->take(s));
}
