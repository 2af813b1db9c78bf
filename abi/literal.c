/* Scalars as text, exact in both directions and in any locale. */
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static uint64_t all_ones(tinct_type type)
{
    return tinct_bits_from_integer(type, -1);
}

static bool parse_float(tinct_arena *arena, tinct_type type, const char *word, uint64_t *bits)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        tinct_raise_no_memory(arena);
    char *end;
    double value = type == TINCT_F32 ? strtof_l(word, &end, plain) : strtod_l(word, &end, plain);
    freelocale(plain);
    *bits = tinct_bits_from_float(type, value);
    return end != word && !*end;
}

static bool parse_digits(const char *digits, int base, uint64_t *value)
{
    if (!*digits || digits[strspn(digits, base == 16 ? "0123456789abcdefABCDEF" : "0123456789")])
        return false;
    errno = 0;
    *value = strtoull(digits, NULL, base);
    return errno == 0;
}

bool tinct_bits_parse(tinct_arena *arena, tinct_type type, const char *word, uint64_t *bits)
{
    if (word[0] == '0' && word[1] == 'x')
        return parse_digits(word + 2, 16, bits) && *bits <= all_ones(type);
    if (tinct_type_is_float(type))
        return parse_float(arena, type, word, bits);
    bool is_signed = tinct_type_is_signed(type);
    bool negative = is_signed && word[0] == '-';
    uint64_t magnitude;
    if (!parse_digits(word + negative, 10, &magnitude))
        return false;
    *bits = (negative ? 0 - magnitude : magnitude) & all_ones(type);
    return magnitude <= (all_ones(type) >> is_signed) + negative;
}

/* Appends a short decimal that reads back as the same bits, if there is one. */
static bool append_decimal(tinct_text *text, tinct_type type, uint64_t bits)
{
    double value = tinct_bits_to_float(type, bits);
    size_t start = text->size;
    int fewest = type == TINCT_F64 ? 15 : 6;
    for (int digits = fewest; digits <= fewest + 3 && !isnan(value); digits++) {
        uint64_t back;
        tinct_appendf(text, "%.*g", digits, value);
        if (parse_float(text->arena, type, text->chars + start, &back) && back == bits)
            return true;
        text->size = start;
    }
    return false;
}

void tinct_bits_print(tinct_text *text, tinct_type type, uint64_t bits)
{
    bool valid = type > TINCT_VOID && type <= TINCT_F64 && bits <= all_ones(type);
    if (valid && tinct_type_is_signed(type))
        tinct_appendf(text, "%" PRId64, tinct_bits_to_integer(type, bits));
    else if (valid && !tinct_type_is_float(type))
        tinct_appendf(text, "%" PRIu64, bits);
    else if (!valid || !append_decimal(text, type, bits))
        tinct_appendf(text, "0x%" PRIx64, bits);
}
