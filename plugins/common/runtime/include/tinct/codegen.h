/*
 * The half of a plugin that needs LLVM. It is a library of its own, codegen/libtinct-NAME.so in the
 * plugin's folder, so that LLVM is loaded only when something has to be compiled.
 */
#ifndef TINCT_CODEGEN_H
#define TINCT_CODEGEN_H

#include "tinct/plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tinct_codegen_job {
    const char *ir;
    size_t ir_size;
    const char *target;
    const char *format;   /* as for export_as, or NULL for what load takes */
    const void *settings; /* the plugin's own, which hold no pointer */
    size_t settings_size;
} tinct_codegen_job;

static inline const char *tinct_codegen_target(const tinct_compile_request *request,
                                               const tinct_device_info *device)
{
    return request->target ? request->target : device->target;
}

/* The plugin calls this, from any thread. LLVM may abort on a user's bitcode or assembly, so a
 * kernel that has any is compiled in a child process, codegen/tinct-NAME. */
tinct_status tinct_codegen_run(const tinct_codegen_job *job, const tinct_sink *sink,
                               tinct_error *error);

/* The other half defines this, as its only export. */
__attribute__((visibility("default"))) tinct_status
tinct_codegen_entry(const tinct_codegen_job *job, const tinct_sink *sink, tinct_error *error);

/* A hash of the other half, which tinct_add_codegen puts in the plugin. It makes the plugin's
 * build, and so each cache key, change whenever the code generator does. */
extern const char tinct_codegen_build[];

#ifdef __cplusplus
}
#endif

#endif
