/* Repeats one launch of a trace, and judges what came of it. */
#include <inttypes.h>
#include <string.h>

#include "compare.h"
#include "player.h"

/* Where one of the launch's buffers lies. */
typedef struct extent {
    played_buffer *buffer; /* NULL for a scalar or an empty array */
    uint64_t offset, size;
} extent;

typedef struct launch {
    player *player;
    tinct_arena *arena;
    played_kernel *kernel;
    const kernel_plan *plan;
    extent *extents;
    const char *failures[MAX_SIDES];
    tinct_status statuses[MAX_SIDES];
} launch;

static void read_words(const launch *l, const cJSON *event)
{
    if (json_count(event, "words") != l->plan->slot_count)
        json_refuse(l->arena, "words");
    const cJSON *item = json_items(l->arena, event, "words");
    for (uint32_t k = 0; k < l->plan->slot_count; k++, item = item->next) {
        extent *at = &l->extents[k];
        bool scalar = l->kernel->ir->params.items[k].type;
        if (!scalar && cJSON_IsObject(item)) {
            at->buffer = buffer_named(l->player, item);
            int64_t size = (int64_t)at->buffer->size;
            at->offset = json_integer(l->arena, item, "offset", 0, size);
            at->size = json_integer(l->arena, item, "size", 0, size - (int64_t)at->offset);
        }
        uint64_t bits = scalar ? json_word(l->arena, item, NULL) : 0;
        for (uint32_t side = 0; side < l->player->sides; side++)
            l->kernel->on[side].words[k] = (tinct_word){
                at->buffer ? at->buffer->on[side].address + at->offset : bits, at->size};
    }
}

static void run_on(launch *l, uint32_t side, const cJSON *event)
{
    tinct_runtime *runtime = l->player->runtimes[side];
    specialisation *chosen = &l->kernel->on[side];
    tinct_launch_request request = {.header = TINCT_HEADER(tinct_launch_request),
                                    .params = chosen->words,
                                    .results = l->kernel->result ? chosen->result : NULL,
                                    .origin = chosen,
                                    .seed = json_word(l->arena, event, "seed"),
                                    .counter = json_word(l->arena, event, "counter")};
    tinct_status status = runtime_run(runtime, chosen->program, &request);
    if (status == TINCT_ERROR_CANCELLED)
        raise_reported(l->arena, status);
    l->statuses[side] = status;
    l->failures[side] = status ? tinct_format(l->arena, "%s", tinct_last_error()->message) : NULL;
}

static comparison begin_comparison(const launch *l, const char *second)
{
    return (comparison){.arena = l->arena,
                        .tolerance = l->player->options.tolerance,
                        .names = {l->player->runtimes[0]->info.backend, second}};
}

static const char *compare_outcome(const launch *l, const char *other, recorded_outcome theirs)
{
    comparison c = begin_comparison(l, other);
    if (l->statuses[0] != theirs.status)
        return tinct_format(l->arena, "it fails on %s, but not so on %s: %s",
                            c.names[!l->statuses[0]], c.names[!!l->statuses[0]],
                            l->statuses[0] ? l->failures[0] : theirs.message);
    const data_type *type = type_source(l->kernel->result);
    if (theirs.status || !type || !theirs.result || theirs.result_size != type->size)
        return NULL;
    c.first = l->kernel->on[0].result;
    c.second = tinct_clone(l->arena, theirs.result, type->size, 1);
    return compare_value(&c, type);
}

/* The elements of a sparse or quantised field have no fixed places, so it is plain memory here. */
static const char *compare_fields(const launch *l, const comparison *c, const played_buffer *in)
{
    const player *self = l->player;
    const tree_info *whole = self->trees.items[in - self->buffers.items];
    const char *difference = NULL;
    for (uint32_t k = 0; k < in->fields.count && whole->size <= in->size; k++) {
        const field_info *field = in->fields.items[k];
        for (uint32_t leaf = 0; leaf < field->type->leaf_count && !difference; leaf++)
            if (field->planes[leaf].tree == whole && !field->planes[leaf].indirect)
                difference = compare_plane(c, field, leaf);
    }
    return difference;
}

/* The second runtime then takes the first one's bytes, so that rounding does not build up. */
static const char *compare_memory(const launch *l, uint32_t k)
{
    tinct_runtime *const *runtimes = l->player->runtimes;
    extent at = l->extents[k];
    char *copies[MAX_SIDES];
    for (uint32_t side = 0; side < MAX_SIDES; side++) {
        copies[side] = tinct_alloc(l->arena, at.size, 1);
        raise_reported(l->arena, runtime_read(runtimes[side], copies[side],
                                              l->kernel->on[side].words[k].bits, at.size));
    }
    if (!memcmp(copies[0], copies[1], at.size))
        return NULL;
    raise_reported(l->arena,
                   runtime_write(runtimes[1], l->kernel->on[1].words[k].bits, copies[0], at.size));
    if (l->statuses[0])
        return NULL;
    comparison c = begin_comparison(l, runtimes[1]->info.backend);
    c.first = copies[0];
    c.second = copies[1];
    c.size = at.size;
    kernel_slot slot = l->plan->slots[k];
    const char *name = slot.kind == SLOT_ARRAY && slot.source < l->kernel->parameters.count
                           ? l->kernel->parameters.items[slot.source]
                           : "a tree";
    const char *difference = at.size == at.buffer->size ? compare_fields(l, &c, at.buffer) : NULL;
    return difference ? difference : compare_buffer(&c, l->kernel->ir, k, name);
}

/* Every buffer is compared, since a wrong backend may write one that the kernel only reads. */
static void compare_sides(const launch *l)
{
    player *self = l->player;
    const tinct_data_type *type = l->kernel->result;
    const char *other = self->runtimes[1]->info.backend;
    const char *difference =
        compare_outcome(l, other,
                        (recorded_outcome){l->statuses[1], l->failures[1], l->kernel->on[1].result,
                                           type ? type->size : 0});
    for (uint32_t k = 0; k < l->plan->slot_count && !difference; k++)
        difference = l->extents[k].size ? compare_memory(l, k) : NULL;
    self->parted = difference;
    if (difference)
        tinct_raise(l->arena, TINCT_ERROR_FAULT, "%s and %s part at launch %" PRIu64 ", of %s: %s",
                    self->runtimes[0]->info.backend, other, self->launch_count, l->kernel->name,
                    difference);
}

void play_launch(player *self, const cJSON *event)
{
    launch l = {.player = self, .arena = &self->scratch};
    l.kernel = self->kernels.items[json_index(l.arena, event, "kernel", self->kernels.count)];
    l.plan = &l.kernel->on[0].plan;
    l.extents = TINCT_NEW(l.arena, extent, l.plan->slot_count);
    const recorded_outcome *recorded = self->launch_count < self->outcomes.count
                                           ? &self->outcomes.items[self->launch_count]
                                           : NULL;
    self->launch_count++;
    if (recorded && recorded->status == TINCT_ERROR_CANCELLED)
        return; /* it might never end; what it left behind is in the writes that follow */
    read_words(&l, event);
    for (uint32_t side = 0; side < self->sides; side++)
        run_on(&l, side, event);
    tinct_replayed_launch done = {
        .number = self->launch_count,
        .kernel = l.kernel->name,
        .failure = l.failures[0],
        .type = l.failures[0] ? NULL : l.kernel->result,
        .result = l.kernel->on[0].result,
        .difference = recorded ? compare_outcome(&l, "the recording", *recorded) : NULL};
    if (self->options.launched)
        self->options.launched(self->options.user, &done);
    if (self->sides == MAX_SIDES)
        compare_sides(&l);
}
