/* tinct backends */
#include <stdlib.h>

#include "cli.h"

static const char HELP[] = "Usage: tinct backends [--config FILE]\n"
                           "Lists each plugin with its devices, or why it cannot be used.\n";

static void show_device(tinct_options options, const char *backend, uint32_t device)
{
    char choice[300];
    snprintf(choice, sizeof choice, "%s:%u", backend, device);
    options.backend = choice;
    options.log = NULL;
    tinct_runtime *runtime;
    if (tinct_runtime_create(&options, &runtime)) {
        printf("  unavailable: %s\n", tinct_last_error()->message);
        return;
    }
    const tinct_runtime_info *info = tinct_runtime_describe(runtime);
    printf("  %s: %s; target %s", choice, info->name, info->target);
    if (info->memory)
        printf("; %.1f GiB", (double)info->memory / (1 << 30));
    printf("; features: %s\n", *info->features ? info->features : "none");
    tinct_runtime_destroy(runtime);
}

static int list_backends(const tinct_options *options)
{
    tinct_backend_list *list;
    if (!succeeded(tinct_backend_list_create(options, &list)))
        return EXIT_FAILURE;
    for (size_t k = 0; k < list->count; k++) {
        const tinct_backend_info *backend = &list->backends[k];
        printf("%-8s %s\n  %s\n", backend->name,
               backend->description ? backend->description : "(rejected)", backend->path);
        if (backend->problem)
            printf("  unavailable: %s\n", backend->problem);
        for (uint32_t device = 0; device < backend->devices; device++)
            show_device(*options, backend->name, device);
    }
    puts(list->count ? "" : "No plugin was found.");
    for (size_t k = 0; k < list->folder_count; k++)
        printf("Searched %s\n", list->folders[k]);
    tinct_backend_list_destroy(list);
    return EXIT_SUCCESS;
}

int backends_main(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS, {0}};
    common_options common = {0};
    int option = next_option(argc, argv, "", options, HELP, &common);
    bool defines = *common.defines;
    free(common.defines);
    if (option != OPTIONS_END)
        return exit_for_option(option);
    if (common.runtime.backend || defines)
        return usage_error(argv[0], "backends lists them all, and takes neither --backend nor -D");
    if (optind < argc)
        return usage_error(argv[0], "backends takes no argument, but got '%s'", argv[optind]);
    return list_backends(&common.runtime);
}
