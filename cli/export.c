/* tinct export */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const char HELP[] =
    "Usage: tinct export [OPTION]... --backend cc -o NAME.c MODULE [KERNEL]...\n"
    "Writes the module as NAME.c and NAME.h, which need only libc and libm: the kernels named, or\n"
    "else all. Give a kernel with templates its arguments: 'blur(image, 3)'.\n\n" COMMON_HELP
    "  -o, --output FILE            where to write\n";

static bool save_header(const char *source_path, const char *text)
{
    size_t length = strlen(source_path);
    char *path = memcpy(allocate(length + 1, 1), source_path, length);
    path[length - 1] = 'h';
    output file;
    bool ok = output_open(&file, path);
    if (ok) {
        fputs(text, file.stream);
        ok = output_close(&file, true);
    }
    free(path);
    return ok;
}

/* Neither file is replaced unless both could be written. */
static bool save_pair(const char *path, const char *header, const char *source)
{
    output file;
    if (!output_open(&file, path))
        return false;
    if (fputs(source, file.stream) < 0 || fflush(file.stream))
        return output_close(&file, true); /* which says why it cannot */
    return output_close(&file, save_header(path, header));
}

static bool export_source(tinct_module *module, const char *path, const tinct_call *calls,
                          size_t count)
{
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    size_t length = strlen(file) - strlen(".c");
    char *name = memcpy(allocate(length + 1, 1), file, length);
    char *header, *source;
    bool ok = succeeded(tinct_module_export_source(module, name, calls, count, &header, &source)) &&
              save_pair(path, header, source);
    free(header);
    free(source);
    free(name);
    return ok;
}

static bool export(const common_options *common, const char *path, char **words, size_t count)
{
    tinct_runtime *runtime;
    tinct_module *module;
    tinct_call *calls = allocate(count, sizeof *calls);
    bool ok = succeeded(tinct_runtime_create(&common->runtime, &runtime)) &&
              succeeded(tinct_module_load(runtime, words[0], common->defines, &module));
    for (size_t k = 1; ok && k < count; k++)
        ok = choose_kernel(module, words[k], &calls[k - 1]);
    ok = ok && export_source(module, path, calls, count - 1);
    tinct_runtime_destroy(runtime);
    free(calls);
    return ok;
}

int export_main(int argc, char **argv)
{
    static const struct option options[] = {
        COMMON_OPTIONS, {"output", required_argument, NULL, 'o'}, {0}};
    common_options common = {0};
    const char *path = NULL;
    int option, status;
    while ((option = next_option(argc, argv, "o:", options, HELP, &common)) >= 0)
        path = optarg;
    const char *extension = path ? strrchr(path, '.') : NULL;
    if (option != OPTIONS_END)
        status = exit_for_option(option);
    else if (!extension || strcmp(extension, ".c") != 0 || optind == argc)
        status = usage_error(argv[0], "export needs -o NAME.c and a MODULE");
    else
        status = export(&common, path, argv + optind, (size_t)(argc - optind)) ? EXIT_SUCCESS
                                                                               : EXIT_FAILURE;
    free(common.defines);
    return status;
}
