/*
 * Memory that is freed all at once, and a way to give up on the work that uses it.
 *
 * Compilers fail deep in recursion. Under tinct_protect, tinct_raise returns straight to the
 * protecting call, and so does an allocation that fails, so the code in between checks for neither.
 * That code must own nothing outside the arena, and must not raise through another library's
 * frames.
 */
#ifndef TINCT_ARENA_H
#define TINCT_ARENA_H

#include <stdarg.h>
#include <stdbool.h>

#include "plugin.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TINCT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define TINCT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Fills in `error` and returns `status`. */
TINCT_PRINTF(3, 4)
tinct_status tinct_fail(tinct_error *error, tinct_status status, const char *format, ...);

/* The same, for a failed allocation of the host's memory. */
tinct_status tinct_fail_no_memory(tinct_error *error);

/* All zeros is an empty arena. One thread uses it at a time. */
typedef struct tinct_arena {
    struct tinct_arena_block *blocks;
    struct tinct_arena_guard *guard;
    size_t size; /* bytes taken from the system */
} tinct_arena;

void tinct_arena_free(tinct_arena *arena);

/* Calls work(data), and returns TINCT_OK or what it raised. Calls may nest. */
tinct_status tinct_protect(tinct_arena *arena, void (*work)(void *data), void *data,
                           tinct_error *error);

/* All that follows may be called only under tinct_protect. */

TINCT_PRINTF(3, 4)
__attribute__((noreturn)) void tinct_raise(tinct_arena *arena, tinct_status status,
                                           const char *format, ...);

/* Raises what a failed allocation does. */
__attribute__((noreturn)) void tinct_raise_no_memory(tinct_arena *arena);

/* `count` zeroed items, aligned for any type. */
__attribute__((returns_nonnull)) void *tinct_alloc(tinct_arena *arena, size_t count, size_t size);

#define TINCT_NEW(arena, type, count) ((type *)tinct_alloc(arena, count, sizeof(type)))

/* A copy of `count` items, followed by a zeroed one, so that it also terminates strings. */
__attribute__((returns_nonnull)) void *tinct_clone(tinct_arena *arena, const void *items,
                                                   size_t count, size_t size);

TINCT_PRINTF(2, 3) char *tinct_format(tinct_arena *arena, const char *format, ...);

/* A growing array; all zeros is an empty one. Growing moves the items. */
#define TINCT_LIST(type)                                                                           \
    struct {                                                                                       \
        type *items;                                                                               \
        uint32_t count, capacity;                                                                  \
    }

/* Evaluates `list` more than once. The item must not push to the same list. */
#define TINCT_PUSH(arena, list, ...)                                                               \
    do {                                                                                           \
        if ((list).count == (list).capacity)                                                       \
            (list).items = tinct_grow(arena, (list).items, &(list).capacity,                       \
                                      sizeof(__typeof__(*(list).items)));                          \
        (list).items[(list).count] = (__VA_ARGS__);                                                \
        (list).count++;                                                                            \
    } while (0)

__attribute__((returns_nonnull)) void *tinct_grow(tinct_arena *arena, const void *items,
                                                  uint32_t *capacity, size_t size);

/* Growing text. Start from {.arena = arena}; `chars` is terminated after any append. */
typedef struct tinct_text {
    tinct_arena *arena;
    char *chars;
    size_t size, capacity;
} tinct_text;

void tinct_append(tinct_text *text, const char *chars, size_t size);

/* A sink that appends to the text. It never raises, so it may be used without tinct_protect. */
tinct_sink tinct_text_sink(tinct_text *text);

/* These format numbers in the C locale, whichever one the host has set. */
TINCT_PRINTF(2, 3) void tinct_appendf(tinct_text *text, const char *format, ...);
TINCT_PRINTF(2, 0) void tinct_appendv(tinct_text *text, const char *format, va_list args);

#ifdef __cplusplus
}
#endif

#endif
