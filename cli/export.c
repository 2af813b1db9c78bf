/* tinct export */
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "tinct/bundle.h"

static const char HELP[] =
    "Usage: tinct export [OPTION]... -o BUNDLE MODULE [[NAME=]KERNEL]...\n"
    "       tinct export [OPTION]... --backend cc -o NAME.c MODULE [KERNEL]...\n"
    "Writes the module as a bundle, which runs without its source or a compiler; or as NAME.c\n"
    "and NAME.h, which need only libc and libm. It takes the kernels named, or else all. Give\n"
    "a kernel with templates its arguments, once for each instance: 'blur(image, "
    "3)'.\n\n" COMMON_HELP "  -o, --output FILE            where to write\n"
    "      --target [BACKEND/]ARCH  compile for this, with or without a device; may be repeated.\n"
    "                               The ARCH 'usual' is the backend's default set\n"
    "      --all                    take the other kernels as well as those named\n"
    "      --strip                  leave out the IR, which lets other backends run the bundle\n";

typedef struct request {
    common_options common;
    const char *path;
    bool as_source, all, strip;
    char **target_names;
    size_t target_count;

    tinct_runtime *runtime;       /* that loads the module */
    tinct_runtime *stand_in;      /* that compiles, if the backend has no device here */
    tinct_bundle_target *targets; /* with runtimes of their own where they name a backend */
} request;

static bool save_header(const char *source_path, const char *text)
{
    size_t length = strlen(source_path);
    char *path = memcpy(allocate(length + 1, 1), source_path, length);
    path[length - 1] = 'h';
    output out;
    bool ok = output_open(&out, path);
    if (ok) {
        fputs(text, out.file.stream);
        ok = output_close(&out, true);
    }
    free(path);
    return ok;
}

/* Neither file is replaced unless both could be written. */
static bool save_pair(const char *path, const char *header, const char *source)
{
    output out;
    if (!output_open(&out, path))
        return false;
    fputs(source, out.file.stream);
    if (os_flush_replacement(&out.file))
        return output_close(&out, true); /* which says why it cannot */
    return output_close(&out, save_header(path, header));
}

static bool export_source(tinct_module *module, const char *path,
                          const tinct_bundle_kernel *kernels, size_t count)
{
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    size_t length = strlen(file) - strlen(".c");
    char *name = memcpy(allocate(length + 1, 1), file, length);
    tinct_call *calls = allocate(count, sizeof *calls);
    for (size_t k = 0; k < count; k++)
        calls[k] = kernels[k].call;
    char *header, *source;
    bool ok = succeeded(tinct_module_export_source(module, name, calls, count, &header, &source)) &&
              save_pair(path, header, source);
    free(header);
    free(source);
    free(calls);
    free(name);
    return ok;
}

/* [BACKEND/]ARCH, split in place. */
static bool choose_target(const request *job, char *text, tinct_bundle_target *target)
{
    char *slash = strchr(text, '/');
    const char *arch = slash ? slash + 1 : text;
    *target = (tinct_bundle_target){job->stand_in, strcmp(arch, "usual") != 0 ? arch : NULL};
    if (!slash)
        return true;
    *slash = '\0';
    tinct_options options = job->common.runtime;
    options.backend = text;
    options.compile_only = true;
    return succeeded(tinct_runtime_create(&options, &target->runtime));
}

static bool export_bundle(const request *job, tinct_module *module,
                          const tinct_bundle_kernel *kernels, size_t count)
{
    job->targets[0].runtime = job->stand_in;
    for (size_t k = 0; k < job->target_count; k++)
        if (!choose_target(job, job->target_names[k], &job->targets[k]))
            return false;
    tinct_bundle_options options = {.kernels = count ? kernels : NULL,
                                    .kernel_count = count,
                                    .targets = job->targets,
                                    .target_count = job->target_count ? job->target_count : 1,
                                    .every_kernel = job->all,
                                    .strip = job->strip};
    return succeeded(tinct_module_export(module, &options, job->path));
}

/* [NAME=]KERNEL, split in place. A method keeps its object's name. */
static bool choose_instance(const request *job, tinct_module *module, char *text,
                            tinct_bundle_kernel *kernel)
{
    char *equals = text + strcspn(text, "=(");
    bool renamed = *equals == '=' && equals != text && !job->as_source;
    const char *call = renamed ? equals + 1 : text;
    if (!choose_kernel(module, call + strspn(call, " "), &kernel->call))
        return false;
    *equals = '\0';
    char *name = text + strspn(text, " ");
    name[strcspn(name, " ")] = '\0';
    kernel->name = name;
    return true;
}

/* The top level has to run somewhere, to give the fields their first values. */
static bool open_runtimes(request *job)
{
    tinct_options options = job->common.runtime;
    tinct_status status = tinct_runtime_create(&options, &job->runtime);
    if (status != TINCT_ERROR_UNAVAILABLE || job->as_source)
        return succeeded(status);
    options.compile_only = true;
    if (!succeeded(tinct_runtime_create(&options, &job->stand_in)))
        return false;
    options.compile_only = false;
    options.backend = "auto";
    return succeeded(tinct_runtime_create(&options, &job->runtime));
}

static bool export(request *job, const char *path, char **words, size_t count)
{
    tinct_module *module;
    tinct_bundle_kernel *kernels = allocate(count, sizeof *kernels);
    bool ok = open_runtimes(job) &&
              succeeded(tinct_module_load(job->runtime, path, job->common.defines, &module));
    for (size_t k = 0; ok && k < count; k++)
        ok = choose_instance(job, module, words[k], &kernels[k]);
    ok = ok && (job->as_source ? export_source(module, job->path, kernels, count)
                               : export_bundle(job, module, kernels, count));
    for (size_t k = 0; k < job->target_count; k++)
        if (job->targets[k].runtime != job->stand_in)
            tinct_runtime_destroy(job->targets[k].runtime);
    tinct_runtime_destroy(job->stand_in);
    tinct_runtime_destroy(job->runtime);
    free(kernels);
    return ok;
}

static int parse_and_export(request *job, int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS,
                                            {"output", required_argument, NULL, 'o'},
                                            {"target", required_argument, NULL, 't'},
                                            {"all", no_argument, NULL, 'a'},
                                            {"strip", no_argument, NULL, 's'},
                                            {0}};
    int option;
    while ((option = next_option(argc, argv, "o:", options, HELP, &job->common)) >= 0) {
        if (option == 'o')
            job->path = optarg;
        else if (option == 't')
            job->target_names[job->target_count++] = optarg;
        else
            *(option == 'a' ? &job->all : &job->strip) = true;
    }
    if (option != OPTIONS_END)
        return exit_for_option(option);
    if (!job->path || optind == argc)
        return usage_error(argv[0], "export needs -o FILE and a MODULE");
    if (has_extension(job->path, ".py") || has_extension(job->path, ".ir") ||
        has_extension(job->path, ".h"))
        return usage_error(argv[0], "-o names a bundle or NAME.c, and would replace %s", job->path);
    job->as_source = has_extension(job->path, ".c");
    if (job->as_source && (job->target_count || job->all || job->strip))
        return usage_error(argv[0], "--target, --all and --strip are for bundles, not for C");
    return export(job, argv[optind], argv + optind + 1, argc - optind - 1) ? EXIT_SUCCESS
                                                                           : EXIT_FAILURE;
}

int export_main(int argc, char **argv)
{
    request job = {.target_names = allocate(argc, sizeof(char *)),
                   .targets = allocate(argc, sizeof(tinct_bundle_target))};
    int status = parse_and_export(&job, argc, argv);
    free(job.targets);
    free(job.target_names);
    free(job.common.defines);
    return status;
}
