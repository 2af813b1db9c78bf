/*
 * Launches, and what comes back from them. Each task is one kernel on the stream. A thread that
 * gives up stops the later tasks through the device's state, and says why in the mailbox.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "executor.h"

enum {
    SMALL_FRAME = 512,  /* up to this size, a task zeroes a frame sooner than the driver would */
    MAILBOX_PERIOD = 16 /* reading the host's memory would double the time of a small task */
};

static void deliver(const tinct_device *device, const uint64_t *words, uint64_t count)
{
    const tinct_host *host = device->host;
    for (uint64_t at = 0; at < count && words[at] != GPU_NO_MORE_PRINTS;
         at += 1 + (words[at] >> 32))
        host->print(host->user, device->print_origin, (uint32_t)words[at], words + at + 1,
                    (uint32_t)(words[at] >> 32));
}

static tinct_status collect_prints(tinct_device *device, tinct_error *error)
{
    uint64_t counter = device->resident + offsetof(gpu_state, printed);
    if (gpu_download(device, &device->pinned->printed, counter, 8, error) ||
        gpu_drain(device, error))
        return error->status;
    uint64_t count = device->pinned->printed;
    count = count < device->state.print_words ? count : device->state.print_words;
    uint64_t *words = malloc(8 * count + 1);
    if (!words)
        return tinct_fail_no_memory(error);
    bool failed = gpu_download(device, words, device->state.prints, 8 * count, error) ||
                  gpu_drain(device, error) || gpu_zero(device, counter, 8, error);
    if (!failed)
        deliver(device, words, count);
    device->may_have_printed = failed;
    free(words);
    return failed ? error->status : TINCT_OK;
}

static tinct_status explain_halt(const tinct_device *device, const gpu_mailbox *mail,
                                 tinct_error *error)
{
    switch (mail->halt) {
    case GPU_CANCELLED: return tinct_fail(error, TINCT_ERROR_CANCELLED, "the kernel was cancelled");
    case GPU_PRINTS_FULL:
        return tinct_fail(error, TINCT_ERROR_LIMIT,
                          "the kernel printed more than %" PRIu64
                          " bytes of values: raise the %s setting \"print_buffer\"",
                          device->settings.print_buffer, vendor->name);
    case GPU_SCRATCH_SHORT:
        return tinct_fail(
            error, TINCT_ERROR_MEMORY,
            "an iteration needs %" PRIu64
            " bytes of scratch memory: raise the %s setting \"scratch\" from %" PRIu64,
            mail->values[0], vendor->name, device->settings.scratch);
    default: break;
    }
    tinct_fault *fault = &error->fault;
    *fault = (tinct_fault){(void *)(uintptr_t)mail->origin, (uint32_t)mail->site, 0, {0}};
    for (; fault->count < mail->count && fault->count < TINCT_FAULT_VALUES; fault->count++)
        fault->values[fault->count] = mail->values[fault->count];
    return tinct_fail(error, TINCT_ERROR_FAULT, "a check failed at site %u", fault->site);
}

static bool has_halted(const tinct_device *device)
{
    return __atomic_load_n(&device->pinned->mailbox.halt, __ATOMIC_RELAXED) != GPU_RUNNING;
}

tinct_status gpu_settle(tinct_device *device, tinct_error *error)
{
    if (device->may_have_printed ? collect_prints(device, error) : gpu_drain(device, error))
        return error->status;
    if (!has_halted(device))
        return TINCT_OK;
    if (gpu_zero(device, device->resident, offsetof(gpu_state, printed), error))
        return error->status;
    explain_halt(device, &device->pinned->mailbox, error);
    device->pinned->mailbox.halt = GPU_RUNNING;
    return error->status;
}

static uint64_t frame_address(const tinct_device *device, uint32_t frame)
{
    return device->resident + offsetof(resident, frames) + frame * TINCT_IR_MAX_FRAME_BYTES;
}

/* The launch takes the frame that is zero, and its first task zeroes the other for the next. */
static tinct_status choose_frame(tinct_device *device, gpu_arguments *arguments, tinct_error *error)
{
    arguments->frame = frame_address(device, device->frame);
    arguments->stale = frame_address(device, !device->frame);
    if (device->stale_size > SMALL_FRAME)
        return gpu_zero(device, arguments->stale, device->stale_size, error);
    arguments->stale_words = (device->stale_size + 7) / 8;
    return TINCT_OK;
}

typedef struct argument_block {
    gpu_arguments fixed;
    tinct_word params[GPU_DIRECT_PARAMS];
} argument_block;

static tinct_status queue_tasks(tinct_device *device, const tinct_program *program,
                                argument_block *block, size_t size, tinct_error *error)
{
    gpu_arguments *arguments = &block->fixed;
    for (uint32_t k = 0; k < program->header.task_count; k++, arguments->task++) {
        const gpu_task *task = &program->tasks[k];
        gpu_grid grid = {task->blocks, task->block, block, size};
        arguments->threads = (uint64_t)task->blocks * task->block;
        arguments->checks_mailbox = arguments->task % MAILBOX_PERIOD == 0;
        gpu_result result = vendor->launch(device->driver, task->function, &grid, device->stream);
        if (result)
            return gpu_check(device, result, "launch the kernel", error);
        if (k == 0 && program->header.frame_size) {
            device->frame = !device->frame;
            device->stale_size = program->header.frame_size;
            arguments->stale_words = 0;
        }
    }
    return TINCT_OK;
}

static tinct_status fetch_results(tinct_device *device, uint64_t frame, void *results,
                                  uint32_t size, tinct_error *error)
{
    if (gpu_download(device, device->pinned->results, frame, size, error) ||
        gpu_settle(device, error))
        return error->status;
    memcpy(results, device->pinned->results, size);
    return TINCT_OK;
}

static tinct_status launch(tinct_device *device, const tinct_program *program,
                           const tinct_launch_request *request, tinct_error *error)
{
    const gpu_code_header *header = &program->header;
    uint64_t earlier = atomic_load_explicit(&device->last_task, memory_order_relaxed);
    atomic_store_explicit(&device->last_task, earlier + header->task_count, memory_order_relaxed);

    /* Each launch that can print has the whole buffer, however far the host runs ahead. */
    if ((has_halted(device) || (header->prints && device->may_have_printed)) &&
        gpu_settle(device, error))
        return error->status;
    if (header->prints) {
        device->may_have_printed = true;
        device->print_origin = request->origin;
    }

    argument_block block;
    block.fixed = (gpu_arguments){.state = device->resident,
                                  .task = earlier + 1,
                                  .origin = (uintptr_t)request->origin,
                                  .seed = request->seed,
                                  .counter = request->counter,
                                  .params = program->params.address};
    size_t direct = gpu_direct_params(header->param_count) * sizeof(tinct_word);
    if (direct)
        memcpy(block.params, request->params, direct);
    if (gpu_upload(device, program->params.address, request->params, program->params.size, error) ||
        (header->frame_size && choose_frame(device, &block.fixed, error)) ||
        queue_tasks(device, program, &block, sizeof block.fixed + direct, error))
        return error->status;
    if (!request->results)
        return TINCT_OK;
    return fetch_results(device, block.fixed.frame, request->results, header->result_size, error);
}

tinct_status gpu_launch(tinct_device *device, tinct_program *program,
                        const tinct_launch_request *request, tinct_error *error)
{
    return GPU_WITHIN_DEVICE(device, error, launch(device, program, request, error));
}

tinct_status gpu_synchronise(tinct_device *device, tinct_error *error)
{
    return GPU_WITHIN_DEVICE(device, error, gpu_settle(device, error));
}

/* Later tasks have higher numbers, so a request that finds nothing to stop needs no undoing. */
void gpu_cancel(tinct_device *device)
{
    if (device->pinned)
        __atomic_store_n(&device->pinned->mailbox.cancelled, atomic_load(&device->last_task),
                         __ATOMIC_SEQ_CST);
}
