/* Driving a GPU plugin through the ABI, with a stand-in for its driver. */
#ifndef GPU_HARNESS_H
#define GPU_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "standin/standin.h"
#include "tinct/extensions.h"
#include "tinct/gpu_code.h"

/* Each test's state. */
typedef struct subject {
    const tinct_plugin *plugin;
    controls *driver;
} subject;

typedef struct harness {
    subject subject;
    const tinct_executor_table *executor;
    tinct_host host;
    tinct_device *device;
    tinct_arena arena;
    tinct_error error;
    uint64_t prints; /* the sum of the first values */
    TINCT_LIST(tinct_program *) programs;
    TINCT_LIST(tinct_buffer) buffers;
} harness;

#define CALL(h, slot, ...) (h)->executor->slot((h)->device, __VA_ARGS__, &(h)->error)
#define SUCCEEDS(h, status) assert_error(h, status, TINCT_OK, "")
#define EXTENSION(h, name) (h)->subject.plugin->extension(name, name##_VERSION)

tinct_status try_open(harness *h, void **state, int device, const char *config);
void open_gpu(harness *h, void **state, int device, const char *config);

/* Also releases what the functions below gave out. */
void close_gpu(harness *h);

/* Lines of IR end in ';' here. `target` may be NULL. */
tinct_text compile(harness *h, const char *ir, const char *target);
tinct_status try_load(harness *h, tinct_text code, tinct_program **program);
tinct_program *build(harness *h, const char *ir);
tinct_status try_allocate(harness *h, uint64_t size, uint64_t capacity, tinct_buffer *buffer);
tinct_word new_buffer(harness *h, uint64_t size);

tinct_status launch(harness *h, tinct_program *program, const tinct_word *params, void *results);
tinct_status synchronise(harness *h);
uint64_t word_at(harness *h, uint64_t address);
void assert_error(const harness *h, tinct_status found, tinct_status wanted, const char *words);

/* failures.c */
void running_out_of_memory_leaks_nothing(void **state);
void a_lost_device_is_an_error(void **state);

#endif
