/* A launch: its tasks in order, each finished before the next begins. */
#include <immintrin.h>
#include <string.h>

#include "cpu.h"

enum {
    IEEE_MODE = 0x1f80, /* MXCSR: round to nearest, keep subnormals, trap nothing */
    RAISED_FLAGS = 0x3f,
    STACK_RESERVE = 64 << 10 /* for the last function that is called, and the host's print */
};

uint32_t enter_float_mode(void)
{
    uint32_t saved = _mm_getcsr();
    if ((saved & ~RAISED_FLAGS) != IEEE_MODE)
        _mm_setcsr(IEEE_MODE);
    return saved;
}

void leave_float_mode(uint32_t saved)
{
    if ((saved & ~RAISED_FLAGS) != IEEE_MODE)
        _mm_setcsr(saved);
}

static void find_stack(seat *self)
{
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (!pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    self->thread = pthread_self();
    self->stack_low = (uintptr_t)low;
    self->stack_high = (uintptr_t)low + size;
}

static bool is_on_stack(const seat *self, uintptr_t here)
{
    return pthread_equal(self->thread, pthread_self()) && here > self->stack_low &&
           here < self->stack_high;
}

/* On a stack that the host made itself, such as a fibre's, calls get a modest allowance. */
static uintptr_t stack_limit(seat *self)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (!is_on_stack(self, here))
        find_stack(self);
    return is_on_stack(self, here) ? self->stack_low + STACK_RESERVE : here - STACK_RESERVE;
}

void take_seat(seat *self)
{
    const tinct_device *device = self->device;
    self->worker.params = device->request->params;
    self->worker.frame = device->program->frame;
    self->worker.seed = device->request->seed;
    self->worker.counter = device->request->counter;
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

static tinct_status run_tasks(tinct_device *device, const tinct_program *program)
{
    for (const task *t = program->tasks; t < program->tasks + program->header.task_count; t++) {
        take_seat(device->seats);
        if (!t->header.axes)
            t->run(&device->seats->worker, 0, 0);
        else if (run_parallel(device, t))
            return device->error->status;
        uint32_t stop = atomic_load_explicit(&device->stop, memory_order_relaxed);
        if (stop & STOP_FAULT)
            return tinct_fail(device->error, TINCT_ERROR_FAULT, "a check failed at site %u",
                              device->error->fault.site);
        if (stop)
            return tinct_fail(device->error, TINCT_ERROR_CANCELLED, "the kernel was cancelled");
    }
    return TINCT_OK;
}

tinct_status launch_program(tinct_device *device, tinct_program *program,
                            const tinct_launch_request *request, tinct_error *error)
{
    device->program = program;
    device->request = request;
    device->error = error;
    atomic_store_explicit(&device->stop, 0, memory_order_relaxed);
    for (uint32_t at = 0; at < program->header.frame_size; at += FRAME_UNIT)
        memset(program->frame + at, 0, FRAME_UNIT);
    uint32_t mode = enter_float_mode();
    tinct_status status = run_tasks(device, program);
    leave_float_mode(mode);
    if (!status && request->results)
        memcpy(request->results, program->frame, program->header.result_size);
    return status;
}
