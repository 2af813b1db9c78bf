/* Compiling, through the cache and the plugin's other half; and loading, which needs neither. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "executor.h"
#include "tinct/codegen.h"

static tinct_status export_as(tinct_device *device, const tinct_compile_request *request,
                              const char *format, const tinct_sink *text, tinct_error *error)
{
    gpu_codegen_settings settings = {(uint32_t)device->settings.stack};
    tinct_codegen_job job = {
        request->ir, request->ir_size, tinct_codegen_target(request, &device->info),
        format,      &settings,        sizeof settings};
    return tinct_codegen_run(&job, text, error);
}

static tinct_status compile(tinct_device *device, const tinct_compile_request *request,
                            const tinct_sink *code, tinct_error *error)
{
    char options[128];
    (void)snprintf(options, sizeof options, "%s stack %u", tinct_codegen_build,
                   (uint32_t)device->settings.stack);
    tinct_cache_job job = {device, request, tinct_codegen_target(request, &device->info), options,
                           .export_as = export_as};
    return tinct_cache_compile(device->cache, &job, code, error);
}

static size_t image_offset(const gpu_code_header *header)
{
    return sizeof *header + header->task_count * sizeof(gpu_task_header);
}

static gpu_task_header task_header(const char *code, uint32_t k)
{
    gpu_task_header header;
    memcpy(&header, code + sizeof(gpu_code_header) + k * sizeof header, sizeof header);
    return header;
}

static bool read_header(gpu_code_header *header, const char *code, size_t size)
{
    if (size < sizeof *header)
        return false;
    memcpy(header, code, sizeof *header);
    bool is_whole = memcmp(header->magic, GPU_CODE_MAGIC, sizeof header->magic) == 0 &&
                    !header->target[GPU_TARGET_SIZE - 1] && image_offset(header) <= size &&
                    header->image_size == size - image_offset(header) &&
                    header->result_size <= header->frame_size &&
                    header->frame_size <= TINCT_IR_MAX_FRAME_BYTES;
    for (uint32_t k = 0; is_whole && k < header->task_count; k++)
        is_whole = task_header(code, k).block && task_header(code, k).most_blocks;
    return is_whole;
}

/* Memory that only some kernels need is taken when the first of them is loaded. `field` is the
 * offset in gpu_state of its address, which its measure follows. */
static tinct_status provide(tinct_device *device, size_t field, uint64_t size, uint64_t measure,
                            tinct_error *error)
{
    uint64_t *known = (uint64_t *)((char *)&device->state + field);
    if (known[0])
        return TINCT_OK;
    uint64_t words[] = {0, measure};
    tinct_pool_trim(device->pool);
    if (gpu_check_allocation(device, vendor->allocate(device->driver, size, words), size, error))
        return error->status;
    if (gpu_upload(device, device->resident + field, words, sizeof words, error)) {
        vendor->deallocate(device->driver, words[0]);
        return error->status;
    }
    memcpy(known, words, sizeof words);
    return TINCT_OK;
}

static tinct_status provide_for(tinct_device *device, tinct_program *program, tinct_error *error)
{
    const gpu_code_header *header = &program->header;
    uint64_t words = device->settings.print_buffer / 8;
    uint64_t scratch = device->settings.scratch;
    if (header->prints && provide(device, offsetof(gpu_state, prints), 8 * words + 8, words, error))
        return error->status;
    if (header->uses_scratch &&
        provide(device, offsetof(gpu_state, scratch), scratch, scratch, error))
        return error->status;
    if (header->param_count <= GPU_DIRECT_PARAMS)
        return TINCT_OK;
    return tinct_pool_allocate(device->pool, header->param_count * sizeof(tinct_word),
                               &program->params, error);
}

/* A grid has no more blocks than the device holds at once: its threads stride over the rest. */
static gpu_result find_task(tinct_device *device, tinct_program *program, uint32_t k,
                            gpu_task_header header)
{
    char name[16];
    int each = 0;
    gpu_task *task = &program->tasks[k];
    (void)snprintf(name, sizeof name, "task%u", k);
    gpu_result result = vendor->find(device->driver, program->module, name, header.block,
                                     program->header.stack, &task->function, &each);
    uint32_t most = device->facts.processors * (each > 1 ? (uint32_t)each : 1);
    task->block = header.block;
    task->blocks = header.most_blocks < most ? header.most_blocks : most;
    return result;
}

static tinct_status load_tasks(tinct_device *device, tinct_program *program, const char *code,
                               tinct_error *error)
{
    uint32_t count = program->header.task_count;
    gpu_result result = count ? vendor->load(device->driver, program->image, &program->module) : 0;
    if (result)
        program->module = NULL;
    for (uint32_t k = 0; k < count && !result; k++)
        result = find_task(device, program, k, task_header(code, k));
    if (gpu_check(device, result, "load the kernel", error))
        return error->status;
    return provide_for(device, program, error);
}

static void unload(tinct_device *device, void *data)
{
    tinct_program *program = data;
    if (program->module)
        vendor->unload(device->driver, program->module);
    if (program->params.handle)
        tinct_pool_deallocate(device->pool, &program->params);
    free(program->image);
    free(program);
}

static void release(tinct_device *device, tinct_program *program)
{
    gpu_when_idle(device, unload, program);
}

static tinct_status load(tinct_device *device, const void *code, size_t size,
                         tinct_program **loaded, tinct_error *error)
{
    gpu_code_header header;
    if (!read_header(&header, code, size))
        return tinct_fail(
            error, TINCT_ERROR_UNSUPPORTED,
            "the code is damaged, or was not compiled by this version of the %s backend",
            vendor->name);
    if (!vendor->runs(device->facts.target, header.target))
        return tinct_fail(error, TINCT_ERROR_UNSUPPORTED, "the code is for %s, and %s is %s",
                          header.target, device->facts.name, device->facts.target);
    tinct_program *program = calloc(1, sizeof *program + header.task_count * sizeof(gpu_task));
    if (!program || !(program->image = calloc(header.image_size + 1, 1))) {
        free(program);
        return tinct_fail_no_memory(error);
    }
    program->header = header;
    memcpy(program->image, (const char *)code + image_offset(&header), header.image_size);
    tinct_status status =
        GPU_WITHIN_DEVICE(device, error, load_tasks(device, program, code, error));
    if (status)
        release(device, program);
    else
        *loaded = program;
    return status;
}

const tinct_program_table tinct_gpu_program = {
    .header = TINCT_HEADER(tinct_program_table),
    .compile = compile,
    .export_as = export_as,
    .load = load,
    .release = release,
};
