/* tinct cache */
#include <cJSON.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli.h"

static const char HELP[] = "Usage: tinct cache info [--json] [--config FILE]\n"
                           "       tinct cache clean [--config FILE]\n"
                           "Lists, or removes, the compiled kernels that are kept on disk.\n";

enum { NANOSECONDS = 1000000000 };

typedef struct label {
    char text[48];
} label;

static label size_label(uint64_t bytes)
{
    label made;
    double size = (double)bytes / 1024;
    const char *unit = "KMG";
    for (; size >= 1024 && unit[1]; unit++)
        size /= 1024;
    snprintf(made.text, sizeof made.text, "%.1f %ciB", size, *unit);
    return made;
}

/* For people, local time to the second; for programs, UTC in full. */
static label time_label(int64_t nanoseconds, bool exact)
{
    label made = {"?"};
    time_t seconds = nanoseconds / NANOSECONDS;
    struct tm parts;
    if (!(exact ? gmtime_r : localtime_r)(&seconds, &parts))
        return made;
    size_t size = strftime(made.text, sizeof made.text, exact ? "%FT%T" : "%F %T", &parts);
    if (exact)
        snprintf(made.text + size, sizeof made.text - size, ".%09dZ",
                 abs((int)(nanoseconds % NANOSECONDS)));
    return made;
}

static void show_total(const char *verb, const tinct_cache_list *list)
{
    if (list->directory)
        printf("%s%zu %s, %s, in %s\n", verb, list->count, list->count == 1 ? "entry" : "entries",
               size_label(list->size).text, list->directory);
    else
        puts("There is no cache: set HOME or TINCT_CACHE_DIR.");
}

static void show_table(const tinct_cache_list *list)
{
    if (list->count)
        printf("%-8s %10s  %-19s  %-19s  %s\n", "BACKEND", "SIZE", "CREATED", "LAST USED",
               "KERNEL");
    for (const tinct_cache_entry *e = list->entries; e < list->entries + list->count; e++)
        printf("%-8s %10s  %s  %s  %s\n", e->backend, size_label(e->size).text,
               time_label(e->created, false).text, time_label(e->last_used, false).text,
               *e->kernel || *e->target ? e->kernel : "(damaged)");
    show_total("", list);
}

static bool add_entry(cJSON *entries, const tinct_cache_entry *entry)
{
    cJSON *item = cJSON_CreateObject();
    return cJSON_AddItemToArray(entries, item) &&
           cJSON_AddStringToObject(item, "kernel", entry->kernel) &&
           cJSON_AddStringToObject(item, "backend", entry->backend) &&
           cJSON_AddStringToObject(item, "target", entry->target) &&
           cJSON_AddStringToObject(item, "key", entry->key) &&
           cJSON_AddNumberToObject(item, "size", (double)entry->size) &&
           cJSON_AddStringToObject(item, "created", time_label(entry->created, true).text) &&
           cJSON_AddStringToObject(item, "last_used", time_label(entry->last_used, true).text);
}

static bool show_json(const tinct_cache_list *list)
{
    cJSON *root = cJSON_CreateObject();
    bool ok = (list->directory ? cJSON_AddStringToObject(root, "directory", list->directory)
                               : cJSON_AddNullToObject(root, "directory")) &&
              cJSON_AddNumberToObject(root, "size", (double)list->size);
    cJSON *entries = ok ? cJSON_AddArrayToObject(root, "entries") : NULL;
    ok = entries != NULL;
    for (size_t k = 0; ok && k < list->count; k++)
        ok = add_entry(entries, &list->entries[k]);
    char *text = ok ? cJSON_Print(root) : NULL;
    cJSON_Delete(root);
    if (!text)
        return complain("out of memory");
    puts(text);
    cJSON_free(text);
    return true;
}

static bool manage(const tinct_options *options, bool clean, bool json)
{
    tinct_cache_list *list;
    if (!succeeded((clean ? tinct_cache_clean : tinct_cache_list_create)(options, &list)))
        return false;
    bool ok = true;
    if (json)
        ok = show_json(list);
    else if (clean)
        show_total("Removed ", list);
    else
        show_table(list);
    tinct_cache_list_destroy(list);
    return ok;
}

int cache_main(int argc, char **argv)
{
    static const struct option options[] = {COMMON_OPTIONS, {"json", no_argument, NULL, 'j'}, {0}};
    common_options common = {0};
    bool json = false;
    int option;
    while ((option = next_option(argc, argv, "", options, HELP, &common)) >= 0)
        json = true;
    bool defines = *common.defines;
    free(common.defines);
    if (option != OPTIONS_END)
        return exit_for_option(option);
    const char *action = optind + 1 == argc ? argv[optind] : "";
    bool clean = !strcmp(action, "clean");
    if (!clean && strcmp(action, "info") != 0)
        return usage_error(argv[0], "cache takes one of info and clean");
    if (common.runtime.backend || defines)
        return usage_error(argv[0],
                           "cache works on all entries, and takes neither --backend nor -D");
    return manage(&common.runtime, clean, json) ? EXIT_SUCCESS : EXIT_FAILURE;
}
