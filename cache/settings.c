/* The cache's section of the config, and where the cache is by default. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"
#include "tinct/settings.h"

typedef struct completion {
    tinct_arena *arena;
    tinct_store_settings *settings;
} completion;

static const char *default_directory(tinct_arena *arena)
{
    const char *chosen = os_environment("TINCT_CACHE_DIR");
    if (chosen)
        return chosen;
    /* The XDG specification has a relative path ignored. */
    const char *caches = os_environment("XDG_CACHE_HOME");
    if (caches && *caches == '/')
        return tinct_format(arena, "%s/tinct", caches);
    const char *home = os_environment("HOME");
    return home && *home == '/' ? tinct_format(arena, "%s/.cache/tinct", home) : NULL;
}

/* A form's name becomes part of a file's. */
static void check_form(tinct_arena *arena, const char *form)
{
    size_t length = strspn(form, FORM_LETTERS);
    if (!length || length > LONGEST_FORM || form[length] || !strcmp(form, ENTRY_FORM))
        tinct_raise(arena, TINCT_ERROR_CONFIG,
                    "the cache setting \"keep\" takes names of forms, such as \"ir\", \"llvm\" and "
                    "\"asm\", not \"%.100s\"",
                    form);
}

static void complete(void *data)
{
    const completion *c = data;
    tinct_store_settings *settings = c->settings;
    for (const char *const *form = settings->keep; *form; form++)
        check_form(c->arena, *form);
    if (settings->directory && !*settings->directory)
        tinct_raise(c->arena, TINCT_ERROR_CONFIG, "the cache setting \"directory\" is empty");
    const char *directory = settings->directory ? settings->directory : default_directory(c->arena);
    directory = directory ? os_absolute_path(c->arena, NULL, directory) : NULL;
    settings->directory = directory && *directory == '/' ? directory : NULL;
}

tinct_status tinct_store_read_settings(tinct_arena *arena, const char *json,
                                       tinct_store_settings *settings, tinct_error *error)
{
    static const char *const policies[] = {"never", "version", "lru", "fifo", NULL};
    static const char *const nothing[] = {NULL};
    *settings = (tinct_store_settings){
        .enabled = true, .max_size = 512 << 20, .cleaning_factor = 0.25, .keep = nothing};
    int policy = TINCT_STORE_LRU;
    const tinct_setting keys[] = {
        {"enabled", .flag = &settings->enabled},
        {"directory", .string = &settings->directory},
        {"policy", .choice = &policy, .choices = policies},
        {"max_size", .bytes = &settings->max_size},
        {"cleaning_factor", .number = &settings->cleaning_factor, .least = 0.01, .most = 1},
        {"keep", .strings = &settings->keep}};
    tinct_status status = tinct_settings_read(arena, "cache", json, keys, TINCT_COUNT(keys), error);
    settings->policy = (tinct_store_policy)policy;
    return status ? status : tinct_protect(arena, complete, &(completion){arena, settings}, error);
}
