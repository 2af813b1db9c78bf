/* A launch: its tasks in order, each finished before the next begins. */
#include <string.h>

#include "cpu.h"

/* For the last function that is called, and the host's print. */
enum { STACK_RESERVE = 64 << 10 };

static bool is_ieee(uint32_t mode)
{
    return (mode & ~RAISED_FLAGS) == IEEE_MODE;
}

uint32_t enter_float_mode(void)
{
    uint32_t saved = float_mode();
    if (!is_ieee(saved))
        set_float_mode(IEEE_MODE);
    return saved;
}

void leave_float_mode(uint32_t saved)
{
    if (!is_ieee(saved))
        set_float_mode(saved);
}

/* On a stack that the host made itself, such as a fibre's, calls get a modest allowance. */
static uintptr_t stack_limit(seat *self)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    size_t room = os_stack_room(&self->stack, here);
    return room ? here - room + STACK_RESERVE : here - STACK_RESERVE;
}

static void fill_worker(worker *self, const tinct_program *program,
                        const tinct_launch_request *request)
{
    self->params = request->params;
    self->frame = program->frame;
    self->seed = request->seed;
    self->counter = request->counter;
    self->has_company = false;
}

void take_seat(seat *self)
{
    const tinct_device *device = self->device;
    fill_worker(&self->worker, device->program, device->request);
    if (device->program->header.has_calls)
        self->worker.stack_limit = stack_limit(self);
}

static tinct_device *device_of(const worker *self)
{
    return ((const seat *)((const char *)self - offsetof(seat, worker)))->device;
}

void report_fault(worker *self, uint32_t site, const uint64_t *words, uint32_t count)
{
    tinct_device *device = device_of(self);
    if (atomic_fetch_or(&device->stop, STOP_FAULT) & STOP_FAULT)
        return;
    tinct_fault *fault = &device->error->fault;
    *fault = (tinct_fault){.origin = device->request->origin, .site = site, .count = count};
    for (uint32_t k = 0; k < count; k++)
        fault->values[k] = words[k];
}

void report_print(worker *self, uint32_t site, const uint64_t *words, uint32_t count)
{
    const tinct_device *device = device_of(self);
    const tinct_host *host = device->memory.host;
    host->print(host->user, device->request->origin, site, words, count);
}

static bool has_stopped(const tinct_device *device)
{
    return atomic_load_explicit(&device->stop, memory_order_relaxed);
}

__attribute__((cold)) static tinct_status explain_stop(tinct_device *device)
{
    if (device->stop & STOP_FAULT)
        return tinct_fail(device->error, TINCT_ERROR_FAULT, "a check failed at site %u",
                          device->error->fault.site);
    return tinct_fail(device->error, TINCT_ERROR_CANCELLED, "the kernel was cancelled");
}

__attribute__((noinline)) static tinct_status run_tasks(tinct_device *device,
                                                        tinct_program *program)
{
    const task *end = program->tasks + program->header.task_count;
    tinct_status status = TINCT_OK;
    for (uint32_t at = FRAME_UNIT; at < program->header.frame_size; at += FRAME_UNIT)
        memset(program->frame + at, 0, FRAME_UNIT);
    uint32_t mode = enter_float_mode();
    for (task *t = program->tasks; t < end && !status && !has_stopped(device); t++) {
        take_seat(device->seats);
        if (t->header.axes)
            status = run_parallel(device, t);
        else
            t->run(&device->seats->worker, 0, 0);
    }
    leave_float_mode(mode);
    return status;
}

/* Most are one number, which is not worth a call. */
static void copy_result(void *to, const void *from, size_t size)
{
    if (size == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (size == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else
        memcpy(to, from, size);
}

tinct_status launch_program(tinct_device *device, tinct_program *program,
                            const tinct_launch_request *request, tinct_error *error)
{
    device->program = program;
    device->request = request;
    device->error = error;
    atomic_store_explicit(&device->stop, 0, memory_order_relaxed);
    memset(program->frame, 0, FRAME_UNIT);
    if (program->is_one_call && (program->header.only_integers || is_ieee(float_mode()))) {
        fill_worker(&device->seats->worker, program, request);
        program->tasks->run(&device->seats->worker, 0, 0);
    } else if (run_tasks(device, program)) {
        return error->status;
    }
    if (has_stopped(device))
        return explain_stop(device);
    if (request->results)
        copy_result(request->results, program->frame, program->header.result_size);
    return TINCT_OK;
}
