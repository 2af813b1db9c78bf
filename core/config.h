/* The settings of a runtime, from the host, the environment and the config file. */
#ifndef TINCT_CORE_CONFIG_H
#define TINCT_CORE_CONFIG_H

#include "compiler/compiler.h"
#include "tinct/tinct.h"

typedef struct backend_choice {
    const char *name; /* may be "auto" */
    int32_t device;
} backend_choice;

typedef struct plugin_section {
    const char *name, *json;
} plugin_section;

typedef struct settings {
    TINCT_LIST(backend_choice) backends; /* to try in turn; at least one */
    TINCT_LIST(const char *) folders;    /* to search for plugins in turn */
    TINCT_LIST(const char *) libraries;  /* whose functions modules may call */
    TINCT_LIST(plugin_section) sections;
    const char *cache; /* for tinct_open_request */
    language_options language;
    struct {
        uint64_t limit, headroom; /* in bytes; no limit is 0 */
    } sparse;
} settings;

/* All that `result` points to is in `arena`. `options` may be NULL. */
tinct_status settings_read(tinct_arena *arena, const tinct_options *options, settings *result);

/* The JSON object for the plugin of that name. */
const char *settings_section(const settings *self, const char *name);

/* Whether the first `size` characters could name a backend. */
bool is_backend_name(const char *name, size_t size);

#endif
