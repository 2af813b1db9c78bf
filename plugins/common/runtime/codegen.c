#include "tinct/codegen.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "tinct/arena.h"

typedef __typeof__(tinct_codegen_entry) entry_point;

static bool find_other_half(char path[PATH_MAX])
{
    Dl_info plugin;
    const char *name = dladdr(tinct_codegen_build, &plugin) ? strrchr(plugin.dli_fname, '/') : NULL;
    return name && snprintf(path, PATH_MAX, "%.*s/codegen%s", (int)(name - plugin.dli_fname),
                            plugin.dli_fname, name) < PATH_MAX;
}

/* LLVM aborts when it is refused memory, so a process that is already short is turned away here. */
static bool has_headroom(void)
{
    enum { HEADROOM = 32 << 20 };
    void *pages = mmap(NULL, HEADROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages != MAP_FAILED && !munmap(pages, HEADROOM);
}

tinct_status tinct_codegen_run(const tinct_codegen_job *job, const tinct_sink *sink,
                               tinct_error *error)
{
    char path[PATH_MAX];
    if (!find_other_half(path))
        return tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
                          "cannot compile: the plugin's own folder is unknown");

    /* LLVM does not survive being unloaded. */
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    entry_point *entry = library ? (entry_point *)dlsym(library, "tinct_codegen_entry") : NULL;
    tinct_status status;
    if (!has_headroom())
        status = tinct_fail(error, TINCT_ERROR_MEMORY, "too little host memory to run LLVM");
    else if (entry)
        status = entry(job, sink, error);
    else
        status = tinct_fail(error, TINCT_ERROR_UNAVAILABLE,
                            "cannot compile without the code generator: %s", dlerror());
    if (library)
        dlclose(library);
    return status;
}
