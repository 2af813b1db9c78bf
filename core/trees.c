/* The memory of trees. One with sparse nodes reserves addresses, and gets memory as it fills. */
#include "core.h"
#include "gradients/tape.h"
#include "numbers.h"

enum { STEP = 1 << 20 };

static uint64_t choose_capacity(const tinct_runtime *runtime, const tree_info *info)
{
    uint64_t limit = runtime->survey.settings.sparse.limit, capacity = info->capacity;
    if (runtime->info.memory)
        capacity = least(capacity, runtime->info.memory);
    if (limit)
        capacity = least(capacity, info->size + limit);
    return greatest(capacity, info->size);
}

static void tree_record(tinct_runtime *runtime, const tree *self)
{
    tinct_buffer lent = self->buffer;
    lent.size = self->lent;
    record_buffer(runtime, &lent);
}

tinct_status tree_allocate(tinct_module *module, tree *made)
{
    tinct_runtime *runtime = module->runtime;
    const tree_info *info = made->info;
    tinct_status status = runtime_need_device(runtime);
    if (status)
        return status;
    tinct_error error;
    /* A process may be short of addresses as well as of memory. */
    for (uint64_t capacity = choose_capacity(runtime, info);;) {
        status = runtime->executor->allocate(runtime->device, info->size, capacity, &made->buffer,
                                             &error);
        if (status != TINCT_ERROR_MEMORY || capacity - info->size < STEP)
            break;
        capacity = info->size + (capacity - info->size) / 2;
    }
    if (status)
        return device_result(status, &error);
    *made->range = (address_range){made->buffer.address, made->buffer.capacity};
    if (!ranges_add(&module->tree_ranges, made->range)) {
        runtime->executor->deallocate(runtime->device, &made->buffer);
        return report_no_memory();
    }
    made->allocated = true;
    made->lent = info->size;
    tree_record(runtime, made);
    return TINCT_OK;
}

void tree_free(tinct_module *module, tree *gone)
{
    if (gone->allocated) {
        ranges_remove(&module->tree_ranges, gone->range);
        runtime_deallocate(module->runtime, &gone->buffer);
    }
    for (uint32_t k = 0; k < gone->users.count; k++)
        gone->users.items[k]->stale = true;
    *gone = (tree){0};
}

tinct_status tree_used(tinct_runtime *runtime, const tree *self, uint64_t *size)
{
    uint64_t taken = 0;
    tinct_status status =
        self->info->capacity
            ? runtime_read(runtime, &taken, self->buffer.address + self->info->cursor, sizeof taken)
            : TINCT_OK;
    *size = self->info->size + least(taken, self->buffer.capacity - self->info->size);
    return status;
}

uint64_t tree_with_headroom(const tinct_runtime *runtime, const tree *self, uint64_t used)
{
    uint64_t headroom = runtime->survey.settings.sparse.headroom;
    headroom = least(greatest(headroom, used), 2 * self->info->full);
    return least((used + headroom + STEP - 1) / STEP * STEP, self->buffer.capacity);
}

tinct_status tree_grow(tinct_runtime *runtime, tree *self, uint64_t size)
{
    tinct_error error;
    if (size > self->buffer.size) {
        tinct_status status = runtime->executor->grow(runtime->device, &self->buffer, size, &error);
        if (status)
            return device_result(status, &error);
    }
    if (size > self->lent) {
        self->lent = size;
        tree_record(runtime, self);
    }
    return TINCT_OK;
}

/* Less than the full headroom may well do, so only a kernel that runs out reports that. */
static tinct_status top_up(tinct_runtime *runtime, tree *self)
{
    uint64_t used;
    tinct_status status = tree_used(runtime, self, &used);
    if (status)
        return status;
    uint64_t size = tree_with_headroom(runtime, self, used);
    while ((status = tree_grow(runtime, self, size)) == TINCT_ERROR_MEMORY && size - used >= STEP)
        size = used + (size - used) / 2;
    return status == TINCT_ERROR_MEMORY ? TINCT_OK : status;
}

/* A trace watches all that a kernel is lent, so it is lent no more than a GPU's would be. */
tinct_status trees_lend(tinct_module *module, specialisation *chosen)
{
    tinct_runtime *runtime = module->runtime;
    for (uint32_t k = 0; k < chosen->plan.slot_count; k++) {
        const kernel_slot *slot = &chosen->plan.slots[k];
        tree *used = slot->kind == SLOT_TREE ? &module->trees.items[slot->source] : NULL;
        if (!used || !used->info->capacity)
            continue;
        bool is_metered = runtime->recorder || used->buffer.size < used->buffer.capacity;
        bool is_copied = tape_has_copies(runtime);
        tinct_status status =
            is_metered && !is_copied && slot->written ? top_up(runtime, used) : TINCT_OK;
        if (status)
            return status;
        chosen->words[k].size = runtime->recorder || is_copied ? used->lent : used->buffer.size;
    }
    return TINCT_OK;
}
