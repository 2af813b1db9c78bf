/* What the fuzz targets share. */
#include "fuzz.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/archive.h"

tinct_runtime *open_inert(const char *backend)
{
    tinct_options options = {backend, .config = "{\"plugin_path\": \"" INERT_FOLDER "\"}"};
    tinct_runtime *runtime;
    if (!accepted(tinct_runtime_create(&options, &runtime)))
        abort();
    return runtime;
}

bool accepted(tinct_status status)
{
    const char *message = tinct_last_error()->message;
    if (status == TINCT_ERROR_INTERNAL || (status && !*message)) {
        fprintf(stderr, "status %d: %s\n", status, message);
        abort();
    }
    return !status;
}

void use_module(tinct_module *module)
{
    const tinct_module_info *info = tinct_module_describe(module);
    for (size_t k = 0; k < info->kernel_count; k++)
        accepted(tinct_kernel_prepare(info->kernels[k], NULL, 0));
    for (size_t k = 0; k < info->field_count; k++) {
        size_t size = tinct_array_describe(info->fields[k])->size;
        void *contents = size < 1 << 16 ? malloc(size) : NULL;
        if (contents)
            accepted(tinct_array_read(info->fields[k], contents, size));
        free(contents);
    }
}

void use_source(const char *source, size_t size)
{
    tinct_runtime *runtime = open_inert("inert");
    tinct_module *module;
    if (accepted(tinct_module_load_source(runtime, INERT_FOLDER "/input.py", source, size, NULL,
                                          &module)))
        use_module(module);
    tinct_runtime_destroy(runtime);
}

static char path[32];

static FILE *start_file(void)
{
    if (!*path)
        snprintf(path, sizeof path, "/proc/self/fd/%d", memfd_create("input", MFD_CLOEXEC));
    FILE *file = fopen(path, "wb");
    if (!file)
        abort();
    return file;
}

const char *as_file(const void *data, size_t size)
{
    FILE *file = start_file();
    fwrite(data, 1, size, file);
    fclose(file);
    return path;
}

/* Takes what comes before the separator, or all if there is none. */
static byte_span take_until(byte_span *rest, const char *separator)
{
    const char *found = memmem(rest->bytes, rest->size, separator, strlen(separator));
    byte_span taken = {rest->bytes, found ? (uint64_t)(found - rest->bytes) : rest->size};
    uint64_t used = taken.size + (found ? strlen(separator) : 0);
    *rest = (byte_span){rest->bytes + used, rest->size - used};
    return taken;
}

const char *as_archive(const uint8_t *data, size_t size, char kind)
{
    if (!size || *data != '{')
        return as_file(data, size);
    archive_writer writer = archive_start(start_file(), (archive_kind)kind);
    for (byte_span rest = {(const char *)data, size}; rest.size;) {
        byte_span record = take_until(&rest, "\n----\n"), json = take_until(&record, "\n");
        archive_add(&writer, json, &record, 1);
    }
    archive_end(&writer);
    fclose(writer.file);
    return path;
}
