/* images PLUGIN TARGET FOLDER FILE.ir...: writes what the driver would load for each kernel. */
#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tinct/gpu_code.h>

static void require(bool condition, const char *subject, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "%s: %s\n", subject, problem);
        exit(1);
    }
}

static tinct_status append(void *stream, const void *bytes, size_t size)
{
    return fwrite(bytes, 1, size, stream) == size ? TINCT_OK : TINCT_ERROR_MEMORY;
}

static void write_image(const char *path, const char *code, size_t size)
{
    gpu_code_header header;
    memcpy(&header, code, sizeof header);
    FILE *file = fopen(path, "we");
    require(file && !append(file, code + size - header.image_size, header.image_size) &&
                !fclose(file),
            path, "cannot write");
}

static void convert(const tinct_plugin *plugin, tinct_device *device, const char *target,
                    const char *folder, char *path)
{
    char *ir = NULL, *code = NULL, output[4096];
    size_t room = 0, size = 0;
    FILE *input = fopen(path, "re");
    require(input && getdelim(&ir, &room, '\0', input) > 0 && !fclose(input), path, "cannot read");
    tinct_error error;
    tinct_sink sink = {open_memstream(&code, &size), append};
    tinct_compile_request request = {TINCT_HEADER(tinct_compile_request), ir, strlen(ir), target,
                                     path};
    require(!plugin->program->compile(device, &request, &sink, &error), path, error.message);
    fclose(sink.user);
    snprintf(output, sizeof output, "%s/%s.image", folder, basename(path));
    write_image(output, code, size);
    free(code);
    free(ir);
}

int main(int argc, char **argv)
{
    require(argc > 4, argv[0], "needs a plugin, a target, a folder and some kernels");
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_NODELETE);
    require(library, argv[1], "cannot load");
    const tinct_plugin *plugin =
        ((const tinct_plugin *(*)(void))dlsym(library, "tinct_plugin_entry"))();
    tinct_host host = {.header = TINCT_HEADER(tinct_host)};
    tinct_open_request request = {TINCT_HEADER(tinct_open_request), &host, "{}", NULL,
                                  TINCT_NO_DEVICE};
    tinct_device *device = NULL;
    const tinct_device_info *info = NULL;
    tinct_error error;
    require(!plugin->open(&request, &device, &info, &error), argv[1], error.message);
    for (int k = 4; k < argc; k++)
        convert(plugin, device, argv[2], argv[3], argv[k]);
    plugin->close(device);
    return 0;
}
