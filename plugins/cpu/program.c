/* Loading compiled code, which takes no LLVM. */
#include <stdlib.h>
#include <string.h>

#include "cpu.h"

static task *task_named(tinct_program *program, const char *name, const char *prefix)
{
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return NULL;
    unsigned long index = strtoul(name + strlen(prefix), NULL, 10);
    return index < program->header.task_count ? &program->tasks[index] : NULL;
}

static void note_function(void *program, const char *name, void *address)
{
    task *owner = task_named(program, name, "task");
    if (owner)
        owner->run = (task_function *)address;
    else if ((owner = task_named(program, name, "measure")))
        owner->measure = (measure_function *)address;
}

static tinct_status foreign(tinct_error *error)
{
    return tinct_fail(
        error, TINCT_ERROR_UNSUPPORTED,
        "the code is damaged, or was not compiled by this version of the cpu backend");
}

static tinct_status read_header(code_header *header, const void *code, size_t size,
                                tinct_error *error)
{
    static const char *const targets[] = {TARGET_NAMES};
    if (size < sizeof *header)
        return foreign(error);
    memcpy(header, code, sizeof *header);
    if (memcmp(header->magic, CODE_MAGIC, sizeof header->magic) != 0 ||
        header->level >= TINCT_COUNT(targets) ||
        header->task_count > (size - sizeof *header) / sizeof(task_header) ||
        header->result_size > header->frame_size || header->frame_size > TINCT_IR_MAX_FRAME_BYTES)
        return foreign(error);
    if ((int)header->level < OLDEST_TARGET || (int)header->level > newest_target())
        return tinct_fail(error, TINCT_ERROR_UNSUPPORTED,
                          "the code needs an %s processor, and this one is %s",
                          targets[header->level], targets[newest_target()]);
    return TINCT_OK;
}

static bool is_whole(const task *t)
{
    const task_header *header = &t->header;
    return t->run &&
           (!header->axes || (t->measure && header->axes <= TINCT_IR_MAX_AXES && header->lanes &&
                              header->step_cost && header->copy_count <= TASK_COPIES));
}

static tinct_status link_tasks(tinct_device *device, tinct_program *program, const char *code,
                               size_t size, tinct_error *error)
{
    size_t at = sizeof(code_header);
    for (uint32_t k = 0; k < program->header.task_count; k++, at += sizeof(task_header))
        memcpy(&program->tasks[k].header, code + at, sizeof(task_header));
    object_linker linker = {find_symbol, device, note_function, program};
    tinct_status status = load_object(&program->code, code + at, size - at, &linker, error);
    for (uint32_t k = 0; k < program->header.task_count && !status; k++)
        status = is_whole(&program->tasks[k]) ? TINCT_OK : foreign(error);
    const code_header *header = &program->header;
    program->is_one_call = header->task_count == 1 && !program->tasks->header.axes &&
                           !header->has_calls && header->frame_size <= FRAME_UNIT;
    return status;
}

tinct_status load_program(tinct_device *device, const void *code, size_t size,
                          tinct_program **loaded, tinct_error *error)
{
    code_header header = {0};
    tinct_status status = read_header(&header, code, size, error);
    if (status)
        return status;
    tinct_program *program = calloc(1, sizeof *program + header.task_count * sizeof(task));
    if (!program)
        return tinct_fail_no_memory(error);
    program->header = header;
    program->frame = aligned_alloc(FRAME_UNIT, (header.frame_size / FRAME_UNIT + 1) * FRAME_UNIT);
    status = program->frame ? link_tasks(device, program, code, size, error)
                            : tinct_fail_no_memory(error);
    if (status)
        release_program(device, program);
    else
        *loaded = program;
    return status;
}

void release_program(tinct_device *device, tinct_program *program)
{
    (void)device;
    unload_object(&program->code);
    free(program->frame);
    free(program);
}
