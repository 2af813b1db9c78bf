/* Arenas, raising, and the lists and text that live in them. */
#include "tinct/arena.h"

#include <locale.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With 1, each allocation is its own block, which a sanitizer can guard and a test can fail. */
#ifndef TINCT_ARENA_BLOCK
#define TINCT_ARENA_BLOCK (1 << 20)
#endif

enum { LARGEST_BLOCK = TINCT_ARENA_BLOCK, SMALLEST_BLOCK = LARGEST_BLOCK / 512 };

struct tinct_arena_block {
    struct tinct_arena_block *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

struct tinct_arena_guard {
    jmp_buf exit;
    tinct_error *error;
};

TINCT_PRINTF(3, 0)
static void describe(tinct_error *error, tinct_status status, const char *format, va_list args)
{
    /* Through a copy, so that a message can quote the one that it replaces. */
    char message[TINCT_MESSAGE_SIZE];
    (void)vsnprintf(message, sizeof message, format, args);
    memcpy(error->message, message, strlen(message) + 1);
    error->status = status;
}

tinct_status tinct_fail(tinct_error *error, tinct_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    describe(error, status, format, args);
    va_end(args);
    return status;
}

tinct_status tinct_fail_no_memory(tinct_error *error)
{
    return tinct_fail(error, TINCT_ERROR_MEMORY, "out of host memory");
}

void tinct_arena_free(tinct_arena *arena)
{
    while (arena->blocks) {
        struct tinct_arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    arena->size = 0;
}

tinct_status tinct_protect(tinct_arena *arena, void (*work)(void *data), void *data,
                           tinct_error *error)
{
    struct tinct_arena_guard *outer = arena->guard;
    struct tinct_arena_guard guard = {.error = error};
    arena->guard = &guard;
    if (setjmp(guard.exit)) {
        arena->guard = outer;
        return error->status;
    }
    work(data);
    arena->guard = outer;
    return TINCT_OK;
}

void tinct_raise(tinct_arena *arena, tinct_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    describe(arena->guard->error, status, format, args);
    va_end(args);
    longjmp(arena->guard->exit, 1);
}

void tinct_raise_no_memory(tinct_arena *arena)
{
    tinct_raise(arena, TINCT_ERROR_MEMORY, "out of host memory");
}

/* Blocks grow with the arena, so that a small one that is kept wastes little, and a large one
 * rarely calls malloc. */
static struct tinct_arena_block *add_block(tinct_arena *arena, size_t needed)
{
    size_t size = arena->size / 4 + SMALLEST_BLOCK;
    size = size < LARGEST_BLOCK ? size : LARGEST_BLOCK;
    bool oversized = needed > size / 2;
    size = oversized ? needed : size;
    struct tinct_arena_block *block = malloc(sizeof *block + size);
    if (!block)
        tinct_raise_no_memory(arena);
    struct tinct_arena_block **link =
        oversized && arena->blocks ? &arena->blocks->next : &arena->blocks;
    *block = (struct tinct_arena_block){.next = *link, .size = size};
    *link = block;
    arena->size += size;
    return block;
}

void *tinct_alloc(tinct_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        tinct_raise_no_memory(arena);
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct tinct_arena_block *block = arena->blocks;
    if (!block || block->size - block->used < bytes)
        block = add_block(arena, bytes);
    char *memory = block->bytes + block->used;
    block->used += bytes;
    return memset(memory, 0, bytes);
}

void *tinct_clone(tinct_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = tinct_alloc(arena, count + 1, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void *tinct_grow(tinct_arena *arena, const void *items, uint32_t *capacity, size_t size)
{
    if (*capacity > UINT32_MAX / 4)
        tinct_raise_no_memory(arena);
    uint32_t larger = *capacity ? 2 * *capacity : 4;
    void *moved = tinct_alloc(arena, larger, size);
    if (*capacity)
        memcpy(moved, items, *capacity * size);
    *capacity = larger;
    return moved;
}

/* Makes room for `size` more characters and a terminator. */
static char *reserve(tinct_text *text, size_t size)
{
    if (text->capacity - text->size <= size) {
        size_t capacity = text->size + size + text->capacity + 32;
        char *chars = tinct_alloc(text->arena, capacity, 1);
        if (text->size)
            memcpy(chars, text->chars, text->size);
        text->chars = chars;
        text->capacity = capacity;
    }
    return text->chars + text->size;
}

void tinct_append(tinct_text *text, const char *chars, size_t size)
{
    char *end = reserve(text, size);
    if (size)
        memcpy(end, chars, size);
    end[size] = '\0';
    text->size += size;
}

typedef struct piece {
    tinct_text *text;
    const void *bytes;
    size_t size;
} piece;

static void append_piece(void *data)
{
    const piece *given = data;
    tinct_append(given->text, given->bytes, given->size);
}

static tinct_status write_text(void *user, const void *bytes, size_t size)
{
    tinct_text *text = user;
    tinct_error ignored;
    return tinct_protect(text->arena, append_piece, &(piece){text, bytes, size}, &ignored);
}

tinct_sink tinct_text_sink(tinct_text *text)
{
    return (tinct_sink){text, write_text};
}

/* Formats into the room that `text` has, and returns the length that it takes. */
TINCT_PRINTF(2, 0)
static size_t try_format(tinct_text *text, const char *format, va_list args)
{
    char *end = reserve(text, 0);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        tinct_raise_no_memory(text->arena);
    locale_t hosts = uselocale(plain);
    va_list copy;
    va_copy(copy, args);
    int size = vsnprintf(end, text->capacity - text->size, format, copy);
    va_end(copy);
    uselocale(hosts);
    freelocale(plain);
    if (size < 0)
        tinct_raise_no_memory(text->arena);
    return (size_t)size;
}

void tinct_appendv(tinct_text *text, const char *format, va_list args)
{
    size_t size = try_format(text, format, args);
    if (size >= text->capacity - text->size) {
        reserve(text, size);
        try_format(text, format, args);
    }
    text->size += size;
}

void tinct_appendf(tinct_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    tinct_appendv(text, format, args);
    va_end(args);
}

char *tinct_format(tinct_arena *arena, const char *format, ...)
{
    tinct_text text = {.arena = arena};
    va_list args;
    va_start(args, format);
    tinct_appendv(&text, format, args);
    va_end(args);
    return text.chars;
}
