/* The program table: each kernel is a C file and a shared library of its own. */
#include <string.h>

#include "code.h"
#include "device.h"
#include "emit.h"

typedef struct translation {
    tinct_arena arena;
    const tinct_device *device;
    const tinct_compile_request *request;
    const char *format; /* NULL for code */
    const tinct_sink *sink;
} translation;

static const char *target_of(const tinct_device *device, const tinct_compile_request *request)
{
    return request->target ? request->target : device->info.target;
}

static void translate(void *data)
{
    translation *t = data;
    const char *target = target_of(t->device, t->request);
    check_target(&t->arena, target);
    tinct_ir *ir = tinct_ir_read(&t->arena, t->request->ir, t->request->ir_size);
    tinct_text text = {.arena = &t->arena};
    emit_support(&text);
    tinct_appendf(&text, "\n/* The kernel. */\n\n");
    emit_kernel(&text, ir, CC_KERNEL_SYMBOL, true);
    if (!t->format || !strcmp(t->format, "asm"))
        text = run_toolchain(&t->device->tools, &text, target, t->format != NULL);
    if (!t->format)
        text = pack_code(&text, target);
    send_text(t->sink, &text);
}

static tinct_status produce(translation t, tinct_error *error)
{
    tinct_status status = tinct_protect(&t.arena, translate, &t, error);
    tinct_arena_free(&t.arena);
    return status;
}

static tinct_status export_as(tinct_device *device, const tinct_compile_request *request,
                              const char *format, const tinct_sink *text, tinct_error *error)
{
    if (strcmp(format, "c") != 0 && strcmp(format, "asm") != 0)
        return tinct_fail(error, TINCT_ERROR_UNSUPPORTED,
                          "cc cannot write \"%.200s\"; it writes \"c\" and \"asm\"", format);
    return produce((translation){.device = device, request, format, text}, error);
}

static tinct_status compile_afresh(tinct_device *device, const tinct_compile_request *request,
                                   const tinct_sink *code, tinct_error *error)
{
    return produce((translation){.device = device, request, NULL, code}, error);
}

static tinct_status compile(tinct_device *device, const tinct_compile_request *request,
                            const tinct_sink *code, tinct_error *error)
{
    const tinct_cache_job job = {.device = device,
                                 .request = request,
                                 .target = target_of(device, request),
                                 .options = device->tools_identity,
                                 .compile = compile_afresh,
                                 .export_as = export_as};
    return tinct_cache_compile(device->cache, &job, code, error);
}

const tinct_program_table cc_program_table = {TINCT_HEADER(tinct_program_table), compile, export_as,
                                              load_code, release_code};
