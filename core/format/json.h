/* Writing and reading the JSON of bundles and traces. Everything here may raise. */
#ifndef TINCT_CORE_JSON_H
#define TINCT_CORE_JSON_H

#include <cJSON.h>

#include "tinct/arena.h"

/* Writing. `key` is NULL outside an object. */

void json_open(tinct_text *out, const char *key, char bracket);
void json_close(tinct_text *out, char bracket);

/* These two leave out a NULL and a false. */
void json_put_text(tinct_text *out, const char *key, const char *text);
void json_put_flag(tinct_text *out, const char *key, bool flag);

/* One that a double cannot hold becomes a string of digits. */
void json_put_integer(tinct_text *out, const char *key, int64_t integer);
void json_put_integers(tinct_text *out, const char *key, const int64_t *integers, uint32_t count);

/* In hexadecimal. */
void json_put_bytes(tinct_text *out, const char *key, const void *bytes, size_t size);

/* A value that is JSON already. */
void json_put_json(tinct_text *out, const char *key, const char *json);

/* The names of an enum's values in a file, where they must never change. */
typedef struct json_names {
    const char *const *names;
    uint32_t count;
} json_names;

#define JSON_NAMES(array) ((json_names){array, TINCT_COUNT(array)})

void json_put_choice(tinct_text *out, const char *key, json_names names, uint32_t choice);

/* Reading. Each takes the member `key` of `from`, or `from` itself for a NULL key. A member that is
 * absent or wrong raises TINCT_ERROR_IO. What they return is in the arena, but for cJSON's own. */

_Noreturn void json_refuse(tinct_arena *arena, const char *key);

/* NULL if it is absent. */
const cJSON *json_find(const cJSON *from, const char *key);
bool json_flag(const cJSON *from, const char *key);

/* The first item, whose `next` leads to the others. An absent list is an empty one. */
const cJSON *json_items(tinct_arena *arena, const cJSON *from, const char *key);
uint32_t json_count(const cJSON *from, const char *key);

#define JSON_EACH(item, arena, from, key)                                                          \
    for (const cJSON *(item) = json_items(arena, from, key); item; (item) = (item)->next)

const char *json_text(tinct_arena *arena, const cJSON *from, const char *key);
const char *json_optional_text(tinct_arena *arena, const cJSON *from, const char *key);
int64_t json_integer(tinct_arena *arena, const cJSON *from, const char *key, int64_t least,
                     int64_t most);
uint64_t json_word(tinct_arena *arena, const cJSON *from, const char *key);

/* From 0 to below `count`. */
uint32_t json_index(tinct_arena *arena, const cJSON *from, const char *key, uint32_t count);

/* Exactly `size` of them. */
void *json_bytes(tinct_arena *arena, const cJSON *from, const char *key, size_t size);

/* A name that is unknown here is a later release's: TINCT_ERROR_UNSUPPORTED. */
uint32_t json_choice(tinct_arena *arena, const cJSON *from, const char *key, json_names names);

#endif
