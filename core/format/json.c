/* JSON is written straight into text, and read from cJSON's trees. */
#include "json.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MAX_EXACT (INT64_C(1) << 53)

static const char HEX_DIGITS[] = "0123456789abcdef";

/* Writing. */

static void begin_value(tinct_text *out, const char *key)
{
    if (out->size && !strchr("[{", out->chars[out->size - 1]))
        tinct_append(out, ",", 1);
    if (key)
        tinct_appendf(out, "\"%s\":", key);
}

void json_open(tinct_text *out, const char *key, char bracket)
{
    begin_value(out, key);
    tinct_append(out, &bracket, 1);
}

void json_close(tinct_text *out, char bracket)
{
    tinct_append(out, &bracket, 1);
}

void json_put_json(tinct_text *out, const char *key, const char *json)
{
    begin_value(out, key);
    tinct_append(out, json, strlen(json));
}

void json_put_text(tinct_text *out, const char *key, const char *text)
{
    if (!text)
        return;
    size_t room = strlen(text) * strlen("\\u0000") + 8; /* cJSON asks for a few spare bytes */
    char *quoted = tinct_alloc(out->arena, room, 1);
    cJSON string = {.type = cJSON_String, .valuestring = (char *)text};
    if (room > INT_MAX || !cJSON_PrintPreallocated(&string, quoted, (int)room, false))
        tinct_raise(out->arena, TINCT_ERROR_LIMIT, "a text is too long to store");
    json_put_json(out, key, quoted);
}

void json_put_flag(tinct_text *out, const char *key, bool flag)
{
    if (flag)
        json_put_json(out, key, "true");
}

void json_put_integer(tinct_text *out, const char *key, int64_t integer)
{
    const char *quote = integer > MAX_EXACT || integer < -MAX_EXACT ? "\"" : "";
    begin_value(out, key);
    tinct_appendf(out, "%s%" PRId64 "%s", quote, integer, quote);
}

void json_put_integers(tinct_text *out, const char *key, const int64_t *integers, uint32_t count)
{
    json_open(out, key, '[');
    for (uint32_t k = 0; k < count; k++)
        json_put_integer(out, NULL, integers[k]);
    json_close(out, ']');
}

void json_put_bytes(tinct_text *out, const char *key, const void *bytes, size_t size)
{
    json_open(out, key, '"');
    for (size_t k = 0; k < size; k++)
        tinct_appendf(out, "%02x", ((const unsigned char *)bytes)[k]);
    json_close(out, '"');
}

void json_put_choice(tinct_text *out, const char *key, json_names names, uint32_t choice)
{
    if (choice >= names.count || !names.names[choice])
        tinct_raise(out->arena, TINCT_ERROR_UNSUPPORTED, "the %s numbered %u cannot be stored", key,
                    choice);
    json_put_text(out, key, names.names[choice]);
}

/* Reading. */

void json_refuse(tinct_arena *arena, const char *key)
{
    tinct_raise(arena, TINCT_ERROR_IO, "it is malformed: \"%s\" is missing or wrong",
                key ? key : "an item of a list");
}

const cJSON *json_find(const cJSON *from, const char *key)
{
    return key ? cJSON_GetObjectItemCaseSensitive(from, key) : from;
}

bool json_flag(const cJSON *from, const char *key)
{
    return cJSON_IsTrue(json_find(from, key));
}

const cJSON *json_items(tinct_arena *arena, const cJSON *from, const char *key)
{
    const cJSON *list = json_find(from, key);
    if (list && !cJSON_IsArray(list))
        json_refuse(arena, key);
    return list ? list->child : NULL;
}

uint32_t json_count(const cJSON *from, const char *key)
{
    return (uint32_t)cJSON_GetArraySize(json_find(from, key));
}

static const char *borrow_text(tinct_arena *arena, const cJSON *from, const char *key)
{
    const char *text = cJSON_GetStringValue(json_find(from, key));
    if (!text)
        json_refuse(arena, key);
    return text;
}

const char *json_text(tinct_arena *arena, const cJSON *from, const char *key)
{
    const char *text = borrow_text(arena, from, key);
    return tinct_clone(arena, text, strlen(text), 1);
}

const char *json_optional_text(tinct_arena *arena, const cJSON *from, const char *key)
{
    return json_find(from, key) ? json_text(arena, from, key) : NULL;
}

int64_t json_integer(tinct_arena *arena, const cJSON *from, const char *key, int64_t least,
                     int64_t most)
{
    const cJSON *item = json_find(from, key);
    double number = cJSON_GetNumberValue(item); /* NaN for anything else */
    int64_t integer;
    bool whole;
    if (number >= -MAX_EXACT && number <= MAX_EXACT) {
        integer = (int64_t)number;
        whole = (double)integer == number;
    } else {
        const char *digits = borrow_text(arena, from, key);
        char *end;
        errno = 0;
        integer = strtoll(digits, &end, 10);
        whole = *digits && !*end && !errno;
    }
    if (!whole || integer < least || integer > most)
        json_refuse(arena, key);
    return integer;
}

uint64_t json_word(tinct_arena *arena, const cJSON *from, const char *key)
{
    return (uint64_t)json_integer(arena, from, key, INT64_MIN, INT64_MAX);
}

uint32_t json_index(tinct_arena *arena, const cJSON *from, const char *key, uint32_t count)
{
    return (uint32_t)json_integer(arena, from, key, 0, (int64_t)count - 1);
}

void *json_bytes(tinct_arena *arena, const cJSON *from, const char *key, size_t size)
{
    const char *digits = borrow_text(arena, from, key);
    if (strspn(digits, HEX_DIGITS) != 2 * size || digits[2 * size])
        json_refuse(arena, key);
    unsigned char *bytes = tinct_alloc(arena, size, 1);
    for (size_t k = 0; k < 2 * size; k++)
        bytes[k / 2] = bytes[k / 2] << 4 | (strchr(HEX_DIGITS, digits[k]) - HEX_DIGITS);
    return bytes;
}

uint32_t json_choice(tinct_arena *arena, const cJSON *from, const char *key, json_names names)
{
    const char *name = borrow_text(arena, from, key);
    for (uint32_t k = 0; k < names.count; k++)
        if (names.names[k] && !strcmp(names.names[k], name))
            return k;
    tinct_raise(arena, TINCT_ERROR_UNSUPPORTED,
                "it needs a later release of Tinct than " TINCT_VERSION ", for \"%.100s\"", name);
}
