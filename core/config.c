/* Lays the config file, the environment and the host's settings over each other, and reads them. */
#include "config.h"

#include <cJSON.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "files.h"

enum { MAX_CONFIG_BYTES = 1 << 20, MAX_KEYS = 256, MAX_DEVICE_DIGITS = 6 };

typedef struct reader {
    tinct_arena *arena;
    const tinct_options *options;
    settings *result;
    const char *source; /* what is being read, for messages */
    const char *folder; /* where its relative paths start, or NULL for the current directory */
    cJSON *layer;       /* the object being read */
    cJSON *sections;    /* the sections so far, for the cache and for plugins */
} reader;

#define REFUSE(self, format, ...)                                                                  \
    tinct_raise((self)->arena, TINCT_ERROR_CONFIG, "%s: " format, (self)->source, __VA_ARGS__)

static cJSON *made(reader *self, cJSON *item)
{
    if (!item)
        tinct_raise_no_memory(self->arena);
    return item;
}

static const char *path_from(reader *self, const char *path)
{
    return os_absolute_path(self->arena, self->folder, path);
}

bool is_backend_name(const char *name, size_t size)
{
    return size &&
           strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == size;
}

/* NAME[:DEVICE] {"," NAME[:DEVICE]} */
static void add_backends(reader *self, const char *text)
{
    for (const char *at = text;; at++) {
        at += strspn(at, " ");
        size_t size = strcspn(at, ":, ");
        backend_choice choice = {tinct_clone(self->arena, at, size, 1), 0};
        bool valid = is_backend_name(at, size);
        at += size;
        if (*at == ':') {
            size_t digits = strspn(++at, "0123456789");
            valid = valid && digits && digits <= MAX_DEVICE_DIGITS;
            choice.device = (int32_t)strtol(at, NULL, 10);
            at += digits;
        }
        at += strspn(at, " ");
        if (!valid || (*at && *at != ','))
            REFUSE(self, "\"%s\" is not NAME or NAME:DEVICE, such as auto or gpu:1", text);
        TINCT_PUSH(self->arena, self->result->backends, choice);
        if (!*at)
            return;
    }
}

static void add_folder(reader *self, const char *path)
{
    const char *folder = path_from(self, path);
    TINCT_PUSH(self->arena, self->result->folders, folder);
}

/* A bare name is for the system's loader to find. */
static void add_library(reader *self, const char *name)
{
    const char *path =
        strchr(name, '/') ? path_from(self, name) : tinct_format(self->arena, "%s", name);
    TINCT_PUSH(self->arena, self->result->libraries, path);
}

/* A string, or a list of them. */
static void each_string(reader *self, const cJSON *key, void (*take)(reader *, const char *))
{
    bool list = cJSON_IsArray(key);
    for (const cJSON *item = list ? key->child : key; item; item = list ? item->next : NULL) {
        if (!cJSON_IsString(item) || !*item->valuestring)
            REFUSE(self, "\"%s\" must be a string that is not empty, or a list of them",
                   key->string);
        take(self, item->valuestring);
    }
}

static bool read_flag(reader *self, const cJSON *key)
{
    if (!cJSON_IsBool(key))
        REFUSE(self, "\"%s\" must be true or false", key->string);
    return cJSON_IsTrue(key);
}

static tinct_type read_type(reader *self, const cJSON *key, tinct_type narrow, tinct_type wide)
{
    const char *name = cJSON_IsString(key) ? key->valuestring : "";
    if (!strcmp(name, tinct_type_name(narrow)))
        return narrow;
    if (!strcmp(name, tinct_type_name(wide)))
        return wide;
    REFUSE(self, "\"%s\" must be \"%s\" or \"%s\"", key->string, tinct_type_name(narrow),
           tinct_type_name(wide));
}

static uint64_t read_seed(reader *self, const cJSON *key)
{
    double seed = cJSON_IsNumber(key) ? key->valuedouble : -1;
    if (seed < 0 || seed >= 0x1p53 || seed != (double)(uint64_t)seed)
        REFUSE(self, "\"%s\" must be a whole number from 0 to 2^53 - 1", key->string);
    return (uint64_t)seed;
}

static void read_language(reader *self, const cJSON *section)
{
    language_options *language = &self->result->language;
    for (const cJSON *key = section->child; key; key = key->next) {
        if (!strcmp(key->string, "default_fp"))
            language->default_fp = read_type(self, key, TINCT_F32, TINCT_F64);
        else if (!strcmp(key->string, "default_ip"))
            language->default_ip = read_type(self, key, TINCT_I32, TINCT_I64);
        else if (!strcmp(key->string, "check_out_of_bound"))
            language->check_bounds = read_flag(self, key);
        else if (!strcmp(key->string, "fast_math"))
            language->fast_math = read_flag(self, key);
        else if (!strcmp(key->string, "random_seed"))
            language->random_seed = read_seed(self, key);
        else
            REFUSE(self,
                   "\"language\" has no setting \"%s\"; it has default_fp, default_ip, "
                   "check_out_of_bound, fast_math and random_seed",
                   key->string);
    }
}

static void read_sparse(reader *self, const cJSON *section)
{
    for (const cJSON *key = section->child; key; key = key->next) {
        bool is_limit = !strcmp(key->string, "limit_mb");
        if (!is_limit && strcmp(key->string, "headroom_mb") != 0)
            REFUSE(self, "\"sparse\" has no setting \"%s\"; it has limit_mb and headroom_mb",
                   key->string);
        if (!cJSON_IsNumber(key) || key->valuedouble < 1 || key->valuedouble > 0x1p30)
            REFUSE(self, "\"%s\" must be a number from 1 to 2^30", key->string);
        *(is_limit ? &self->result->sparse.limit : &self->result->sparse.headroom) =
            (uint64_t)key->valuedouble << 20;
    }
}

/* Takes `value`, and puts it in place of what the section has under that key. */
static void override(reader *self, cJSON *section, const char *key, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(section, key);
    if (!cJSON_AddItemToObject(section, key, made(self, value))) {
        cJSON_Delete(value);
        tinct_raise_no_memory(self->arena);
    }
}

static cJSON *section_named(reader *self, const char *name)
{
    cJSON *section = cJSON_GetObjectItemCaseSensitive(self->sections, name);
    return section ? section : made(self, cJSON_AddObjectToObject(self->sections, name));
}

static void set_cache_directory(reader *self, const char *path)
{
    cJSON *section = section_named(self, "cache");
    override(self, section, "directory", cJSON_CreateString(path_from(self, path)));
}

/* Whoever owns a section checks its keys. */
static void merge_section(reader *self, const cJSON *section)
{
    cJSON *merged = section_named(self, section->string);
    bool cache = !strcmp(section->string, "cache");
    for (const cJSON *key = section->child; key; key = key->next) {
        if (cache && !strcmp(key->string, "directory") && cJSON_IsString(key) && *key->valuestring)
            set_cache_directory(self, key->valuestring);
        else
            override(self, merged, key->string, cJSON_Duplicate(key, true));
    }
}

static void read_key(reader *self, const cJSON *key)
{
    bool language = !strcmp(key->string, "language");
    if (!strcmp(key->string, "backend")) {
        self->result->backends.count = 0;
        each_string(self, key, add_backends);
        if (!self->result->backends.count)
            REFUSE(self, "the list in \"%s\" is empty", key->string);
    } else if (!strcmp(key->string, "plugin_path")) {
        self->result->folders.count = 0;
        each_string(self, key, add_folder);
    } else if (!strcmp(key->string, "allow_libraries")) {
        self->result->libraries.count = 0;
        each_string(self, key, add_library);
    } else if (!strcmp(key->string, "allow_code")) {
        self->result->language.allows_code = read_flag(self, key);
    } else if (!cJSON_IsObject(key)) {
        if (language || !strcmp(key->string, "cache") || !strcmp(key->string, "sparse"))
            REFUSE(self, "\"%s\" must be an object", key->string);
        REFUSE(self,
               "there is no setting \"%s\"; there are backend, plugin_path, allow_libraries, "
               "allow_code, language, cache, sparse, and an object for each backend",
               key->string);
    } else if (cJSON_GetArraySize(key) > MAX_KEYS) {
        REFUSE(self, "\"%s\" has more than %d keys", key->string, MAX_KEYS);
    } else if (language) {
        read_language(self, key);
    } else if (!strcmp(key->string, "sparse")) {
        read_sparse(self, key);
    } else {
        merge_section(self, key);
    }
}

/* What people write that JSON does not allow. The parser stopped at `end`, or just after it. */
static const char *guess_mistake(const char *text, const char *end)
{
    static const char spaces[] = " \t\r\n";
    if (!text[strspn(text, spaces)])
        return ": it is empty; write {} for no settings";
    for (const char *at = end > text ? end - 1 : end; at <= end; at++) {
        const char *before = at;
        while (before > text && strchr(spaces, before[-1]))
            before--;
        if (*at == '#' || (*at == '/' && (at[1] == '/' || at[1] == '*')))
            return ", which has no comments";
        if (*at == '\'')
            return ", whose strings take double quotes";
        if ((*at == '}' || *at == ']') && before > text && before[-1] == ',')
            return ", which allows no comma after the last item";
    }
    return "";
}

static void read_json(reader *self, const char *text, size_t size)
{
    if (strlen(text) != size)
        REFUSE(self, "%s", "this is not UTF-8 text");
    const char *end = text;
    errno = 0; /* cJSON gives no cause */
    self->layer = cJSON_ParseWithLengthOpts(text, size + 1, &end, true);
    if (!self->layer && errno == ENOMEM)
        tinct_raise_no_memory(self->arena);
    if (!self->layer) {
        size_t line = 1;
        for (const char *at = text; at < end; at++)
            line += *at == '\n';
        tinct_raise(self->arena, TINCT_ERROR_CONFIG, "%s:%zu: this is not valid JSON%s",
                    self->source, line, guess_mistake(text, end));
    }
    if (!cJSON_IsObject(self->layer) || cJSON_GetArraySize(self->layer) > MAX_KEYS)
        REFUSE(self, "a config is a JSON object of at most %d keys", MAX_KEYS);
    for (const cJSON *key = self->layer->child; key; key = key->next)
        read_key(self, key);
    cJSON_Delete(self->layer);
    self->layer = NULL;
}

static void read_config_file(reader *self, const char *path)
{
    size_t size;
    const char *text = read_file(self->arena, path, MAX_CONFIG_BYTES, &size);
    self->source = path;
    const char *slash = strrchr(path, '/');
    self->folder = slash ? tinct_clone(self->arena, path, slash - path, 1) : NULL;
    read_json(self, text, size);
    self->folder = NULL;
}

static void choose_backends(reader *self, const char *source, const char *text)
{
    self->source = source;
    self->result->backends.count = 0;
    add_backends(self, text);
}

/* An empty entry would mean the current directory, which is never searched. */
static void add_standard_folders(reader *self)
{
    for (const char *at = os_environment("TINCT_PLUGIN_PATH"); at && *at; at += *at == ':') {
        size_t size = strcspn(at, ":");
        if (size)
            add_folder(self, tinct_clone(self->arena, at, size, 1));
        at += size;
    }
    char home[OS_PATH_SIZE];
    if (os_own_library(home))
        add_folder(self, tinct_format(self->arena, "%s/tinct", home));
}

static const char *json_text(reader *self, cJSON *item)
{
    for (int size = 256;; size *= 4) {
        char *text = TINCT_NEW(self->arena, char, size);
        if (cJSON_PrintPreallocated(item, text, size, false))
            return text;
    }
}

static void finish_sections(reader *self)
{
    self->result->cache = "{}";
    for (cJSON *item = self->sections->child; item; item = item->next) {
        plugin_section section = {tinct_format(self->arena, "%s", item->string),
                                  json_text(self, item)};
        if (!strcmp(section.name, "cache"))
            self->result->cache = section.json;
        else
            TINCT_PUSH(self->arena, self->result->sections, section);
    }
}

/* From the weakest source to the strongest. */
static void read_layers(void *data)
{
    reader *self = data;
    const tinct_options *options = self->options;
    self->sections = made(self, cJSON_CreateObject());
    add_backends(self, "auto");

    const char *file = options->config_file ? options->config_file : os_environment("TINCT_CONFIG");
    if (file)
        read_config_file(self, file);

    const char *backend = os_environment("TINCT_BACKEND"),
               *cache = os_environment("TINCT_CACHE_DIR");
    if (backend && !options->backend)
        choose_backends(self, "TINCT_BACKEND", backend);
    if (cache)
        set_cache_directory(self, cache);

    self->source = "the host's config";
    if (options->config)
        read_json(self, options->config, strlen(options->config));
    if (options->backend)
        choose_backends(self, "backend", options->backend);

    add_standard_folders(self);
    finish_sections(self);
}

tinct_status settings_read(tinct_arena *arena, const tinct_options *options, settings *result)
{
    const tinct_options none = {0};
    *result = (settings){.language = DEFAULT_LANGUAGE_OPTIONS, .sparse.headroom = 256 << 20};
    reader self = {.arena = arena, .options = options ? options : &none, .result = result};
    tinct_status status = attempt(arena, read_layers, &self);
    cJSON_Delete(self.layer);
    cJSON_Delete(self.sections);
    return status;
}

const char *settings_section(const settings *self, const char *name)
{
    for (uint32_t k = 0; k < self->sections.count; k++)
        if (!strcmp(self->sections.items[k].name, name))
            return self->sections.items[k].json;
    return "{}";
}

tinct_status tinct_backend_settings(const tinct_options *options, const char *name, char **json)
{
    *json = NULL;
    tinct_arena arena = {0};
    settings all;
    tinct_status status = settings_read(&arena, options, &all);
    if (!status)
        status = hand_over(settings_section(&all, name), json);
    tinct_arena_free(&arena);
    return status;
}
