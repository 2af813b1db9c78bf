/* The pretend GPU's queues. Work runs as late as it can, and is checked again when it does. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "standin.h"

enum { QUEUE_DEPTH = 64, MOST_ARGUMENTS = 4096 };

typedef struct work {
    struct work *next;
    void (*run)(const struct work *w);
    uint64_t to, from, size;
    int to_device, from_device;
    thing *other;
    const function *function;
    uint64_t arguments[];
} work;

static void run_until(thing *stream, uint64_t place)
{
    while (stream->first && stream->done < place) {
        work *w = stream->first;
        stream->first = w->next;
        stream->done++;
        w->run(w);
        free(w);
    }
}

static outcome queue(thing *stream, const work *added, const void *arguments, size_t size)
{
    work *w = malloc(sizeof *w + size);
    REQUIRE(w, "the host is out of memory");
    *w = *added;
    if (size)
        memcpy(w->arguments, arguments, size);
    *(stream->first ? &stream->last->next : &stream->first) = w;
    stream->last = w;
    if (++stream->queued > QUEUE_DEPTH)
        run_until(stream, stream->queued - QUEUE_DEPTH);
    return DONE;
}

static void check_range(uint64_t address, uint64_t size, int device)
{
    REQUIRE(size && owner_of(address, size) == device, "%zu bytes at %#zx are not of device %d",
            size, address, device);
}

static void copy(const work *w)
{
    check_range(w->to, w->size, w->to_device);
    check_range(w->from, w->size, w->from_device);
    REQUIRE(w->to + w->size <= w->from || w->from + w->size <= w->to, "the ranges overlap");
    memcpy((void *)w->to, (void *)w->from, w->size);
}

outcome queue_copy(thing *stream, uint64_t to, int to_device, uint64_t from, int from_device,
                   uint64_t size)
{
    return queue(stream,
                 &(work){.run = copy,
                         .to = to,
                         .from = from,
                         .size = size,
                         .to_device = to_device,
                         .from_device = from_device},
                 NULL, 0);
}

static void fill(const work *w)
{
    uint64_t width = w->from;
    check_range(w->to, w->size, w->to_device);
    REQUIRE(w->to % width == 0, "a fill is misaligned");
    if (width == 1)
        memset((void *)w->to, (int)w->arguments[0], w->size);
    for (uint64_t at = 0; width > 1 && at < w->size; at += width)
        memcpy((char *)w->to + at, w->arguments, width);
}

outcome queue_fill(thing *stream, uint64_t to, uint32_t pattern, uint32_t width, uint64_t count)
{
    work w = {
        .run = fill, .to = to, .from = width, .size = width * count, .to_device = stream->device};
    return queue(stream, &w, &(uint64_t){pattern}, 8);
}

static void launch(const work *w)
{
    checked(w->other, MODULE, w->to_device);
    run_grid(w->function, (uint32_t)w->size, w->arguments);
}

outcome queue_launch(thing *stream, function *f, const unsigned grid[3], const unsigned block[3],
                     void **extra, launch_keys keys)
{
    const void *arguments = NULL;
    size_t size = 0;
    for (; *extra != keys.end; extra += 2) {
        REQUIRE(*extra == keys.buffer || *extra == keys.size, "an unknown key");
        if (*extra == keys.buffer)
            arguments = extra[1];
        else
            size = *(size_t *)extra[1];
    }
    REQUIRE(arguments && size == f->argument_size && size <= MOST_ARGUMENTS,
            "%zu bytes for a kernel that takes %u", size, f->argument_size);
    REQUIRE(grid[0] && grid[0] <= INT32_MAX && grid[1] == 1 && grid[2] == 1, "a wrong grid");
    REQUIRE(block[0] == f->block && block[0] <= 1024 && block[1] == 1 && block[2] == 1,
            "a block of %u for a kernel compiled for %u", block[0], f->block);
    standin_controls.launches++;
    work w = {.run = launch,
              .size = grid[0],
              .to_device = stream->device,
              .other = f->module,
              .function = f};
    return queue(stream, &w, arguments, size);
}

static void note_time(const work *w)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (exists(w->other))
        w->other->time = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

outcome record_event(thing *event, thing *stream)
{
    event->stream = stream;
    event->queued = stream->queued + 1;
    return queue(stream, &(work){.run = note_time, .other = event}, NULL, 0);
}

static void catch_up(const work *w)
{
    if (exists(w->other) && w->other->kind == STREAM)
        run_until(w->other, w->size);
}

outcome follow_event(thing *event, thing *stream)
{
    REQUIRE(event->stream, "the event was never recorded");
    return queue(stream, &(work){.run = catch_up, .other = event->stream, .size = event->queued},
                 NULL, 0);
}

outcome wait_for_stream(thing *stream)
{
    run_until(stream, stream->queued);
    return DONE;
}

static bool is_reached(const thing *event)
{
    return !exists(event->stream) || event->stream->done >= event->queued;
}

outcome time_between(const thing *from, const thing *to, float *milliseconds)
{
    if (!from->stream || !to->stream)
        return INVALID;
    *milliseconds = (float)(to->time - from->time);
    return is_reached(from) && is_reached(to) ? DONE : NOT_READY;
}
