/*
 * A correct plugin that uses all the freedom of the ABI: it does no work until a slot must wait,
 * reports errors as late as it may, and has addresses that are no pointers on the host.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "inner.h"
#include "tinct/ir.h"

#define DISGUISE UINT64_C(0x5A00000000000000)

typedef enum work_kind { WRITE, COPY, FILL, LAUNCH, DEALLOCATE, RELEASE } work_kind;

typedef struct work {
    struct work *next;
    work_kind kind;
    uint64_t to, from, size;
    uint32_t width;
    tinct_buffer buffer;
    tinct_program *program;
    tinct_launch_request request;
    _Alignas(tinct_word) char bytes[]; /* what is written, or the parameters */
} work;

struct tinct_device {
    tinct_device *inner;
    tinct_device_info info;
    work *first, **end;
    uint32_t launches; /* queued or running */
    atomic_bool cancelled;
};

struct tinct_program {
    tinct_program *inner;
    tinct_arena arena;
    const char *text; /* only while it loads */
    size_t size;
    const tinct_ir *ir;
};

static const tinct_executor_table *inner_executor(void)
{
    return inner_entry()->executor;
}

static tinct_status enqueue(tinct_device *device, work item, const void *bytes, size_t size,
                            tinct_error *error)
{
    work *copy = malloc(sizeof item + size);
    if (!copy)
        return tinct_fail_no_memory(error);
    *copy = item;
    if (size)
        memcpy(copy->bytes, bytes, size);
    *device->end = copy;
    device->end = &copy->next;
    return TINCT_OK;
}

static tinct_status run_launch(tinct_device *device, work *item, tinct_error *error)
{
    if (device->cancelled)
        return tinct_fail(error, TINCT_ERROR_CANCELLED, "cancelled while it was queued");
    const tinct_params *params = &item->program->ir->params;
    tinct_word *words = (tinct_word *)item->bytes;
    for (uint32_t k = 0; k < params->count; k++)
        words[k].bits ^= params->items[k].type == TINCT_VOID ? DISGUISE : 0;
    item->request.params = words;
    return inner_executor()->launch(device->inner, item->program->inner, &item->request, error);
}

static void free_program(tinct_device *device, tinct_program *program)
{
    inner_entry()->program->release(device->inner, program->inner);
    tinct_arena_free(&program->arena);
    free(program);
}

/* All but launches, which alone can fail. */
static void run_other(tinct_device *device, work *item)
{
    const tinct_executor_table *inner = inner_executor();
    uint64_t to = item->to ^ DISGUISE;
    tinct_error unused;
    switch (item->kind) {
    case WRITE: inner->write(device->inner, to, item->bytes, item->size, &unused); break;
    case COPY: inner->copy(device->inner, to, item->from ^ DISGUISE, item->size, &unused); break;
    case FILL: inner->fill(device->inner, to, item->from, item->width, item->size, &unused); break;
    case DEALLOCATE: inner->deallocate(device->inner, &item->buffer); break;
    default: free_program(device, item->program); break;
    }
}

static tinct_status synchronise(tinct_device *device, tinct_error *error)
{
    tinct_status status = TINCT_OK;
    for (work *item; (item = device->first); free(item)) {
        device->first = item->next;
        if (item->kind != LAUNCH)
            run_other(device, item);
        else if (!status)
            status = run_launch(device, item, error);
    }
    device->end = &device->first;
    device->launches = 0;
    return status;
}

static tinct_status allocate(tinct_device *device, uint64_t size, uint64_t capacity,
                             tinct_buffer *buffer, tinct_error *error)
{
    tinct_status status = inner_executor()->allocate(device->inner, size, capacity, buffer, error);
    if (!status)
        buffer->address ^= DISGUISE;
    return status;
}

static tinct_status grow(tinct_device *device, tinct_buffer *buffer, uint64_t size,
                         tinct_error *error)
{
    buffer->address ^= DISGUISE;
    tinct_status status = inner_executor()->grow(device->inner, buffer, size, error);
    buffer->address ^= DISGUISE;
    return status;
}

static void deallocate(tinct_device *device, const tinct_buffer *buffer)
{
    work item = {.kind = DEALLOCATE, .buffer = *buffer};
    item.buffer.address ^= DISGUISE;
    enqueue(device, item, NULL, 0, &(tinct_error){0});
}

static tinct_status write_bytes(tinct_device *device, uint64_t to, const void *from, uint64_t size,
                                tinct_error *error)
{
    return enqueue(device, (work){.kind = WRITE, .to = to, .size = size}, from, size, error);
}

static tinct_status read_bytes(tinct_device *device, void *to, uint64_t from, uint64_t size,
                               tinct_error *error)
{
    tinct_status status = synchronise(device, error);
    return status ? status
                  : inner_executor()->read(device->inner, to, from ^ DISGUISE, size, error);
}

static tinct_status copy(tinct_device *device, uint64_t to, uint64_t from, uint64_t size,
                         tinct_error *error)
{
    work item = {.kind = COPY, .to = to, .from = from, .size = size};
    return enqueue(device, item, NULL, 0, error);
}

static tinct_status fill(tinct_device *device, uint64_t to, uint64_t pattern, uint32_t width,
                         uint64_t count, tinct_error *error)
{
    work item = {.kind = FILL, .to = to, .from = pattern, .width = width, .size = count};
    return enqueue(device, item, NULL, 0, error);
}

static tinct_status launch(tinct_device *device, tinct_program *program,
                           const tinct_launch_request *request, tinct_error *error)
{
    if (!device->launches)
        device->cancelled = false;
    device->launches++;
    work item = {.kind = LAUNCH, .program = program, .request = *request};
    item.request.header = (tinct_header)TINCT_HEADER(tinct_launch_request);
    tinct_status status = enqueue(device, item, request->params,
                                  program->ir->params.count * sizeof(tinct_word), error);
    return status || !request->results ? status : synchronise(device, error);
}

static void cancel(tinct_device *device)
{
    device->cancelled = true;
    inner_executor()->cancel(device->inner);
}

static tinct_status compile(tinct_device *device, const tinct_compile_request *request,
                            const tinct_sink *code, tinct_error *error)
{
    return inner_entry()->program->compile(device->inner, request, code, error);
}

static void parse(void *data)
{
    tinct_program *program = data;
    program->ir = tinct_ir_read(&program->arena, program->text, program->size);
}

static tinct_status load(tinct_device *device, const void *code, size_t size,
                         tinct_program **loaded, tinct_error *error)
{
    tinct_program *program = malloc(sizeof *program);
    if (!program)
        return tinct_fail_no_memory(error);
    *program = (tinct_program){.text = code, .size = size};
    tinct_status status =
        inner_entry()->program->load(device->inner, code, size, &program->inner, error);
    if (status)
        free(program);
    else if ((status = tinct_protect(&program->arena, parse, program, error)))
        free_program(device, program);
    else
        *loaded = program;
    return status;
}

static void release(tinct_device *device, tinct_program *program)
{
    enqueue(device, (work){.kind = RELEASE, .program = program}, NULL, 0, &(tinct_error){0});
}

static tinct_status probe(uint32_t *devices, int32_t *rank, tinct_error *error)
{
    return inner_entry()->probe(devices, rank, error);
}

static tinct_status open_device(const tinct_open_request *request, tinct_device **opened,
                                const tinct_device_info **info, tinct_error *error)
{
    tinct_device *device = calloc(1, sizeof *device);
    if (!device)
        return tinct_fail_no_memory(error);
    tinct_status status = inner_entry()->open(request, &device->inner, info, error);
    if (status) {
        free(device);
        return status;
    }
    device->end = &device->first;
    device->info = **info;
    device->info.flags = 0;
    device->info.memory = 1 << 30;
    *opened = device;
    *info = &device->info;
    return TINCT_OK;
}

static void close_device(tinct_device *device)
{
    synchronise(device, &(tinct_error){0});
    inner_entry()->close(device->inner);
    free(device);
}

const tinct_plugin *tinct_plugin_entry(void)
{
    static const tinct_program_table program = {TINCT_HEADER(tinct_program_table), compile, NULL,
                                                load, release};
    static const tinct_executor_table executor = {TINCT_HEADER(tinct_executor_table),
                                                  allocate,
                                                  grow,
                                                  deallocate,
                                                  write_bytes,
                                                  read_bytes,
                                                  copy,
                                                  fill,
                                                  launch,
                                                  synchronise,
                                                  cancel};
    static const tinct_plugin plugin = {TINCT_HEADER(tinct_plugin),
                                        "The interpreter behind a queue",
                                        &program,
                                        &executor,
                                        probe,
                                        open_device,
                                        close_device,
                                        NULL};
    return &plugin;
}
