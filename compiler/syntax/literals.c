/* Numbers, strings and f-strings, as tokens that hold their values. */
#include "lexer.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static void add_literal(lexer *l, token_kind kind, position at, node value)
{
    node *literal = TINCT_NEW(l->arena, node, 1);
    *literal = value;
    literal->at = at;
    literal->height = 1;
    add_token(l, kind, at)->literal = literal;
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* More than any base if it is no digit. */
static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    return lower(c) >= 'a' && lower(c) <= 'f' ? (unsigned)(lower(c) - 'a' + 10) : 16;
}

/* Numbers. */

/* digits: (["_"] digit)* */
static void take_digits(lexer *l, unsigned base, tinct_text *digits)
{
    while (digit_value(l->next[*l->next == '_']) < base) {
        l->next += *l->next == '_';
        tinct_append(digits, l->next++, 1);
    }
}

/* fraction: ["." [digits]] [("e" | "E") ["+" | "-"] digits] */
static bool take_fraction(lexer *l, tinct_text *digits)
{
    const char *start = l->next;
    if (*l->next == '.') {
        tinct_append(digits, l->next++, 1);
        if (*l->next != '_')
            take_digits(l, 10, digits);
    }
    size_t marker = is_one_of(l->next[1], "+-") ? 2 : 1;
    if (lower(*l->next) == 'e' && digit_value(l->next[marker]) < 10) {
        tinct_append(digits, l->next, marker);
        l->next += marker;
        take_digits(l, 10, digits);
    }
    return l->next != start;
}

double read_real(tinct_arena *arena, const char *chars, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        tinct_raise_no_memory(arena);
    double real = strtod_l(chars, end, plain);
    freelocale(plain);
    return real;
}

static node integer_value(const char *digits, unsigned base)
{
    uint64_t value = 0;
    for (; *digits; digits++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(*digits), &value))
            return (node){.kind = NODE_UNSUPPORTED, .text = "an integer of more than 64 bits"};
    return (node){.kind = NODE_INTEGER, .integer = value};
}

static unsigned take_base(lexer *l)
{
    char letter = lower(l->next[1]);
    if (*l->next != '0' || !is_one_of(letter, "box"))
        return 10;
    l->next += 2;
    return letter == 'b' ? 2 : letter == 'o' ? 8 : 16;
}

/* number: ("0b" | "0o" | "0x") digits | [digits] fraction ["j"] */
void lex_number(lexer *l)
{
    position at = lexer_position(l);
    tinct_text digits = {.arena = l->arena};
    unsigned base = take_base(l);
    take_digits(l, base, &digits);
    bool real = base == 10 && take_fraction(l, &digits);
    if (!digits.size || *l->next == '_' || digit_value(*l->next) < 10)
        raise_at(l->arena, at, "this number is malformed");
    node value = real ? (node){.kind = NODE_FLOAT, .real = read_real(l->arena, digits.chars, NULL)}
                      : integer_value(digits.chars, base);
    if (base == 10 && lower(*l->next) == 'j') {
        l->next++;
        value = (node){.kind = NODE_UNSUPPORTED, .text = "a complex number"};
    } else if (base == 10 && !real && digits.chars[0] == '0' && value.integer) {
        raise_at(l->arena, at, "an integer may not start with 0; octal starts with 0o");
    }
    add_literal(l, TOKEN_NUMBER, at, value);
}

/* Strings. */

typedef struct quoting {
    position start;
    const char *quote;
    size_t quote_size;
    bool raw, bytes, formatted;
} quoting;

static void take_character(lexer *l, tinct_text *text)
{
    l->line += *l->next == '\n';
    tinct_append(text, l->next++, 1);
}

static void take_code(lexer *l, unsigned base, int least, int most, tinct_text *text)
{
    position at = lexer_position(l);
    uint32_t code = 0;
    int count = 0;
    for (; count < most && digit_value(*l->next) < base; count++)
        code = code * base + digit_value(*l->next++);
    if (count < least || code > 0x10ffff)
        raise_at(l->arena, at, "this escape needs %d hexadecimal digits of a character", least);
    uint8_t bytes[4];
    int32_t valid = utf8proc_codepoint_valid((int32_t)code) ? (int32_t)code : 0xfffd;
    tinct_append(text, (const char *)bytes, (size_t)utf8proc_encode_char(valid, bytes));
}

/* What follows a backslash. Returns false for \N{name}, which would need a table of names. */
static bool take_escape(lexer *l, const quoting *q, tinct_text *text)
{
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    char letter = *l->next;
    if (q->raw || q->bytes) {
        tinct_append(text, "\\", 1);
        if (is_one_of(letter, "\\'\"\n"))
            take_character(l, text);
    } else if (letter == '\n') {
        l->next++;
        l->line++;
    } else if (is_one_of(letter, letters)) {
        tinct_append(text, &meanings[strchr(letters, *l->next++) - letters], 1);
    } else if (digit_value(letter) < 8) {
        take_code(l, 8, 1, 3, text);
    } else if (is_one_of(letter, "xuU")) {
        int count = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
        l->next++;
        take_code(l, 16, count, count, text);
    } else if (letter == 'N' && l->next[1] == '{') {
        l->next += strcspn(l->next, "}'\"\n");
        l->next += *l->next == '}';
        return false;
    } else {
        tinct_append(text, "\\", 1);
    }
    return true;
}

static bool at_quote(const lexer *l, const quoting *q)
{
    return *l->next == *q->quote && strncmp(l->next, q->quote, q->quote_size) == 0;
}

/* Text up to the closing quote, or in an f-string up to a brace that is not doubled. */
static void lex_text(lexer *l, const quoting *q, bool in_spec)
{
    position at = q->formatted ? lexer_position(l) : q->start;
    const char *unsupported = q->bytes ? "a bytes literal" : NULL;
    tinct_text text = {.arena = l->arena};
    tinct_append(&text, "", 0);
    while (!at_quote(l, q)) {
        if (!*l->next || (*l->next == '\n' && q->quote_size == 1))
            raise_at(l->arena, q->start, "this string is never closed");
        if (q->formatted && is_one_of(*l->next, "{}")) {
            if (in_spec || l->next[0] != l->next[1])
                break;
            l->next++;
        }
        if (*l->next != '\\') {
            take_character(l, &text);
            continue;
        }
        l->next++;
        if (!take_escape(l, q, &text))
            unsupported = "a \\N escape";
    }
    add_literal(l, TOKEN_STRING, at,
                unsupported ? (node){.kind = NODE_UNSUPPORTED, .text = unsupported}
                            : (node){.kind = NODE_STRING, .text = text.chars, .size = text.size});
}

static void lex_pieces(lexer *l, const quoting *q, bool in_spec);

/* field: "{" token* [":" pieces] "}" */
static void lex_field(lexer *l, const quoting *q)
{
    lex_character(l);
    uint32_t depth = l->brackets.count;
    for (skip_blanks(l); l->brackets.count > depth || !is_one_of(*l->next, ":})]"); skip_blanks(l))
        lex_token(l);
    if (*l->next == ':') {
        lex_character(l);
        lex_pieces(l, q, true);
        if (*l->next != '}')
            raise_at(l->arena, lexer_position(l), "expected `}` to close the field");
    }
    lex_character(l);
}

/* pieces: text (field text)* */
static void lex_pieces(lexer *l, const quoting *q, bool in_spec)
{
    for (lex_text(l, q, in_spec); *l->next == '{'; lex_text(l, q, in_spec))
        lex_field(l, q);
}

/* prefix: ["r" | "u" | "b" | "f" | "rb" | "br" | "rf" | "fr"], in either case */
static bool read_prefix(const char *text, quoting *q)
{
    for (q->quote = text; is_one_of(lower(*q->quote), "rubf") && q->quote < text + 2; q->quote++) {
        q->raw |= lower(*q->quote) == 'r';
        q->bytes |= lower(*q->quote) == 'b';
        q->formatted |= lower(*q->quote) == 'f';
    }
    return is_one_of(*q->quote, "'\"") &&
           (q->quote < text + 2 || (q->raw && (q->bytes || q->formatted)));
}

/* string: prefix quote (text | pieces) quote */
bool lex_string(lexer *l)
{
    quoting q = {.start = lexer_position(l)};
    if (!read_prefix(l->next, &q))
        return false;
    q.quote_size = q.quote[1] == q.quote[0] && q.quote[2] == q.quote[0] ? 3 : 1;
    l->next = q.quote + q.quote_size;
    if (q.formatted) {
        add_token(l, TOKEN_FSTRING_START, q.start);
        lex_pieces(l, &q, false);
        if (*l->next == '}')
            raise_at(l->arena, lexer_position(l), "write `}}` for a brace in an f-string");
        add_token(l, TOKEN_FSTRING_END, lexer_position(l));
    } else {
        lex_text(l, &q, false);
    }
    l->next += q.quote_size;
    return true;
}
