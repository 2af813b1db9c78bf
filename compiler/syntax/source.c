/* Source text: checking it as it arrives, and quoting it in messages. */
#include "lexer.h"

#include <string.h>
#include <utf8proc.h>

enum { QUOTED_BEFORE = 100, QUOTED_AFTER = 60 }; /* bytes around the caret */

static bool starts_with(const char *text, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_utf16(const char *text, size_t size)
{
    return starts_with(text, size, "\xff\xfe") || starts_with(text, size, "\xfe\xff") ||
           (size >= 4 && ((!text[0] && text[1] && !text[2]) || (text[0] && !text[1] && !text[3])));
}

/* Raises at the end of what has been loaded so far. */
static _Noreturn void refuse_byte(tinct_arena *arena, const source *loaded, uint32_t line,
                                  char byte)
{
    position at = {loaded, loaded->size, line};
    if (!byte)
        raise_at(arena, at, "the source holds a null byte, so it is not UTF-8 text");
    raise_at(arena, at, "byte 0x%02X is not valid UTF-8; save the file as UTF-8", (uint8_t)byte);
}

const source *load_source(tinct_arena *arena, const char *name, const char *text, size_t size,
                          uint32_t first_line, position *refused)
{
    if (size > SYNTAX_MAX_BYTES)
        tinct_raise(arena, TINCT_ERROR_LIMIT, "%s: the source is larger than the limit of %d MiB",
                    name, SYNTAX_MAX_BYTES >> 20);
    char *clean = TINCT_NEW(arena, char, size + 4); /* the lexer looks a little ahead */
    source *loaded = TINCT_NEW(arena, source, 1);
    *loaded = (source){tinct_clone(arena, name, strlen(name), 1), clean, 0, first_line, refused};
    if (is_utf16(text, size)) {
        *refused = (position){loaded, 0, first_line};
        tinct_raise(arena, TINCT_ERROR_COMPILE,
                    "%s:%u: the source is in UTF-16 or UTF-32; save the file as UTF-8", name,
                    first_line);
    }
    uint32_t line = first_line;
    for (size_t at = starts_with(text, size, "\xef\xbb\xbf") ? 3 : 0; at < size;) {
        int32_t code;
        utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &code);
        if (length < 0 || code == 0)
            refuse_byte(arena, loaded, line, text[at]);
        if (code == '\r' || code == '\n') {
            at += starts_with(text + at, size - at, "\r\n") ? 2 : 1;
            clean[loaded->size++] = '\n';
            line++;
        } else {
            while (length--)
                clean[loaded->size++] = text[at++];
        }
    }
    if (!loaded->size || clean[loaded->size - 1] != '\n')
        clean[loaded->size++] = '\n';
    return loaded;
}

/* Appends the text with control characters as spaces, and returns its width on a terminal. */
static int append_visible(tinct_text *text, const char *start, const char *end)
{
    int width = 0;
    while (start < end) {
        int32_t code;
        size_t length = (size_t)utf8proc_iterate((const uint8_t *)start, end - start, &code);
        bool control = utf8proc_category(code) == UTF8PROC_CATEGORY_CC;
        tinct_append(text, control ? " " : start, control ? 1 : length);
        width += control ? 1 : utf8proc_charwidth(code);
        start += length;
    }
    return width;
}

void append_located(tinct_text *text, position at, const char *message)
{
    if (!at.source) {
        tinct_appendf(text, "%s", message);
        return;
    }
    const char *caret = at.source->text + at.offset;
    const char *start = caret;
    while (start > at.source->text && start[-1] != '\n' &&
           (caret - start < QUOTED_BEFORE || !starts_character(*start)))
        start--;
    while (start < caret && (*start == ' ' || *start == '\t'))
        start++;
    const char *end = caret;
    while (*end && *end != '\n' && (end - caret < QUOTED_AFTER || !starts_character(*end)))
        end++;
    tinct_appendf(text, "%s:%u: %s\n    ", at.source->name, at.line, message);
    int column = append_visible(text, start, caret);
    append_visible(text, caret, end);
    tinct_appendf(text, "\n    %*s^", column, "");
}

static _Noreturn void raise_located(tinct_status status, position at, const tinct_text *message)
{
    tinct_text text = {.arena = message->arena};
    append_located(&text, at, message->chars);
    if (at.source)
        *at.source->refused = at;
    tinct_raise(text.arena, status, "%s", text.chars);
}

void raise_at(tinct_arena *arena, position at, const char *format, ...)
{
    tinct_text message = {.arena = arena};
    va_list args;
    va_start(args, format);
    tinct_appendv(&message, format, args);
    va_end(args);
    raise_located(TINCT_ERROR_COMPILE, at, &message);
}

void raise_limit_at(tinct_arena *arena, position at, const char *format, ...)
{
    tinct_text message = {.arena = arena};
    va_list args;
    va_start(args, format);
    tinct_appendv(&message, format, args);
    va_end(args);
    raise_located(TINCT_ERROR_LIMIT, at, &message);
}
