/* tinct compile */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const char HELP[] =
    "Usage: tinct compile [OPTION]... --emit ir|llvm|asm|report MODULE [KERNEL]...\n"
    "Writes kernels to standard output: those named, or else all.\n"
    "Give a kernel with templates its arguments: 'blur(image, 3)'.\n\n" COMMON_HELP
    "      --emit FORMAT            ir, or a form of the backend's such as llvm, asm or report\n"
    "      --target ARCH            compile for another machine; needs no device\n";

typedef struct request {
    common_options common;
    const char *format, *target;
} request;

static bool emit(const request *job, tinct_call call)
{
    char *text;
    if (!succeeded(tinct_kernel_emit(call.kernel, call.arguments, call.count, job->format,
                                     job->target, &text)))
        return false;
    fputs(text, stdout);
    free(text);
    return true;
}

static bool needs_arguments(const tinct_kernel_info *info)
{
    for (size_t k = 0; k < info->parameter_count; k++) {
        const tinct_parameter *parameter = &info->parameters[k];
        bool open = parameter->kind == TINCT_PARAMETER_ARRAY
                        ? !parameter->type || parameter->ndim < 0
                        : parameter->kind == TINCT_PARAMETER_TEMPLATE;
        if (open && !parameter->has_default)
            return true;
    }
    return false;
}

static bool emit_all(const request *job, tinct_module *module)
{
    const tinct_module_info *info = tinct_module_describe(module);
    for (size_t k = 0; k < info->kernel_count; k++) {
        const tinct_kernel_info *kernel = tinct_kernel_describe(info->kernels[k]);
        if (info->kernel_count > 1 && needs_arguments(kernel))
            complain("left out %s, whose code depends on its arguments", kernel->name);
        else if (!emit(job, (tinct_call){.kernel = info->kernels[k]}))
            return false;
    }
    return true;
}

bool choose_kernel(tinct_module *module, const char *text, tinct_call *call)
{
    *call = (tinct_call){0};
    return succeeded(strpbrk(text, "(.") ? tinct_module_parse_call(module, text, call)
                                         : tinct_module_kernel(module, text, &call->kernel));
}

/* A device is used if there is one, since a module's top level may read its own fields. */
static bool compile(request *job, const char *path, char **kernels)
{
    tinct_options *options = &job->common.runtime;
    tinct_runtime *runtime;
    tinct_status status = tinct_runtime_create(options, &runtime);
    if (status == TINCT_ERROR_UNAVAILABLE) {
        options->compile_only = true;
        status = tinct_runtime_create(options, &runtime);
    }
    tinct_module *module;
    bool ok = succeeded(status) &&
              succeeded(tinct_module_load(runtime, path, job->common.defines, &module)) &&
              (*kernels || emit_all(job, module));
    for (tinct_call call; ok && *kernels; kernels++)
        ok = choose_kernel(module, *kernels, &call) && emit(job, call);
    tinct_runtime_destroy(runtime);
    return ok;
}

/* Standard output is for the code alone. */
static void print_aside(void *user, const char *text, size_t size)
{
    (void)user;
    fwrite(text, 1, size, stderr);
}

int compile_main(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS,
                                            {"emit", required_argument, NULL, 'e'},
                                            {"target", required_argument, NULL, 't'},
                                            {0}};
    request job = {.common.runtime.print = print_aside};
    int option, status;
    while ((option = next_option(argc, argv, "", options, HELP, &job.common)) >= 0)
        *(option == 'e' ? &job.format : &job.target) = optarg;
    if (option != OPTIONS_END)
        status = exit_for_option(option);
    else if (!job.format || optind == argc)
        status = usage_error(argv[0], "compile needs --emit and a MODULE");
    else
        status = compile(&job, argv[optind], argv + optind + 1) ? EXIT_SUCCESS : EXIT_FAILURE;
    free(job.common.defines);
    return status;
}
