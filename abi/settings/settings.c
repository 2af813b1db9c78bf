/* Typed, ranged settings from a JSON object. */
#include "tinct/settings.h"

#include <cJSON.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct reader {
    tinct_arena *arena;
    const char *owner;
    const cJSON *object;
    const tinct_setting *settings;
    size_t count;
} reader;

static _Noreturn void refuse(const reader *r, const cJSON *value, const char *expected)
{
    char given[128];
    bool fits = cJSON_PrintPreallocated((cJSON *)value, given, sizeof given, false);
    tinct_raise(r->arena, TINCT_ERROR_CONFIG, "the %s setting \"%s\" must be %s%s%s", r->owner,
                value->string, expected, fits ? ", not " : "", fits ? given : "");
}

static double read_number(const reader *r, const tinct_setting *setting, const cJSON *value)
{
    double number = cJSON_GetNumberValue(value);
    bool whole = setting->integer != NULL;
    bool in_range = number >= setting->least && number <= setting->most;
    if (!in_range || (whole && (number != floor(number) || fabs(number) >= 0x1p63)))
        refuse(r, value,
               tinct_format(r->arena, "a %snumber from %.16g to %.16g", whole ? "whole " : "",
                            setting->least, setting->most));
    return number;
}

/* The size that "12", "12K", "12 MB" or "12GiB" stands for, or NaN. */
static double parse_size(const char *text)
{
    static const char units[] = "KMGT";
    if (*text < '0' || *text > '9')
        return NAN;
    char *rest;
    double size = (double)strtoull(text, &rest, 10);
    rest += strspn(rest, " ");
    const char *unit = *rest ? strchr(units, *rest & ~' ') : NULL;
    if (unit && *unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    return !*rest || !strcmp(rest, "B") ? size : NAN;
}

static uint64_t read_bytes(const reader *r, const cJSON *value)
{
    double size =
        cJSON_IsString(value) ? parse_size(value->valuestring) : cJSON_GetNumberValue(value);
    if (!(size >= 0 && size < 0x1p63) || size != floor(size))
        refuse(r, value, "a whole number of bytes, or a size such as \"512M\"");
    return (uint64_t)size;
}

static int read_choice(const reader *r, const tinct_setting *setting, const cJSON *value)
{
    for (int k = 0; cJSON_IsString(value) && setting->choices[k]; k++)
        if (!strcmp(setting->choices[k], value->valuestring))
            return k;
    tinct_text expected = {.arena = r->arena};
    for (int k = 0; setting->choices[k]; k++)
        tinct_appendf(&expected, "%s\"%s\"", k ? ", " : "one of ", setting->choices[k]);
    refuse(r, value, expected.chars);
}

static const char *copy_string(const reader *r, const cJSON *value)
{
    return tinct_clone(r->arena, value->valuestring, strlen(value->valuestring), 1);
}

static const char *const *read_strings(const reader *r, const cJSON *value)
{
    if (!cJSON_IsArray(value))
        refuse(r, value, "an array of strings");
    const char **strings = TINCT_NEW(r->arena, const char *, (size_t)cJSON_GetArraySize(value) + 1);
    size_t count = 0;
    for (const cJSON *item = value->child; item; item = item->next) {
        if (!cJSON_IsString(item))
            refuse(r, value, "an array of strings");
        strings[count++] = copy_string(r, item);
    }
    return strings;
}

static void read_value(const reader *r, const tinct_setting *setting, const cJSON *value)
{
    if (setting->flag) {
        if (!cJSON_IsBool(value))
            refuse(r, value, "true or false");
        *setting->flag = cJSON_IsTrue(value);
    } else if (setting->integer) {
        *setting->integer = (int64_t)read_number(r, setting, value);
    } else if (setting->number) {
        *setting->number = read_number(r, setting, value);
    } else if (setting->bytes) {
        *setting->bytes = read_bytes(r, value);
    } else if (setting->choice) {
        *setting->choice = read_choice(r, setting, value);
    } else if (setting->strings) {
        *setting->strings = read_strings(r, value);
    } else {
        if (!cJSON_IsString(value))
            refuse(r, value, "a string");
        *setting->string = copy_string(r, value);
    }
}

static const tinct_setting *find_setting(const reader *r, const char *key)
{
    for (size_t k = 0; k < r->count; k++)
        if (!strcmp(r->settings[k].key, key))
            return &r->settings[k];
    tinct_text known = {.arena = r->arena};
    for (size_t k = 0; k < r->count; k++)
        tinct_appendf(&known, "%s%s", k ? ", " : "", r->settings[k].key);
    tinct_raise(r->arena, TINCT_ERROR_CONFIG, "%s has no setting \"%.200s\"; it has %s", r->owner,
                key, r->count ? known.chars : "none");
}

static void read_object(void *data)
{
    const reader *r = data;
    if (!cJSON_IsObject(r->object))
        tinct_raise(r->arena, TINCT_ERROR_CONFIG, "the %s settings are not a JSON object",
                    r->owner);
    for (const cJSON *value = r->object->child; value; value = value->next) {
        const tinct_setting *setting = find_setting(r, value->string);
        if (cJSON_GetObjectItemCaseSensitive(r->object, value->string) != value)
            tinct_raise(r->arena, TINCT_ERROR_CONFIG, "the %s setting \"%s\" is given twice",
                        r->owner, value->string);
        read_value(r, setting, value);
    }
}

tinct_status tinct_settings_read(tinct_arena *arena, const char *owner, const char *json,
                                 const tinct_setting *settings, size_t count, tinct_error *error)
{
    if (!json || !strcmp(json, "{}"))
        return TINCT_OK;
    tinct_arena own = {0};
    errno = 0; /* cJSON gives no cause */
    cJSON *object = cJSON_ParseWithOpts(json, NULL, true);
    if (!object && errno == ENOMEM)
        return tinct_fail_no_memory(error);
    reader r = {arena ? arena : &own, owner, object, settings, count};
    tinct_status status = tinct_protect(r.arena, read_object, &r, error);
    cJSON_Delete(object);
    tinct_arena_free(&own);
    return status;
}
