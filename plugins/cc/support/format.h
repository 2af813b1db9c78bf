/* The text of a print or a fault. "{TYPE}" and "{TYPE:SPEC}" stand for the next operand, where SPEC
 * is as in Python, and "{{" stands for "{". */
#include <ctype.h>
#include <stdio.h>

/* Counts all that is put in it, and keeps what fits. */
typedef struct tk_text {
    char *chars;
    size_t room, size;
} tk_text;

typedef struct tk_spec {
    char fill, align, sign, prefix, separator, conversion;
    int width, precision;
} tk_spec;

static void tk_put(tk_text *text, char c, size_t times)
{
    for (; times; times--, text->size++)
        if (text->size + 1 < text->room)
            text->chars[text->size] = c;
}

static char tk_accept(const char **at, const char *among)
{
    return **at && strchr(among, **at) ? *(*at)++ : '\0';
}

static int tk_accept_count(const char **at)
{
    int count = 0;
    for (; isdigit((unsigned char)**at) && count < 10000; ++*at)
        count = 10 * count + (**at - '0');
    return count;
}

static tk_spec tk_read_spec(const char *at)
{
    tk_spec spec = {.precision = -1};
    if (!tk_accept(&at, ":"))
        return spec;
    if (*at && *at != '}' && at[1] && strchr("<>^=", at[1]))
        spec.fill = *at++;
    spec.align = tk_accept(&at, "<>^=");
    spec.sign = tk_accept(&at, "+- ");
    spec.prefix = tk_accept(&at, "#");
    if (!spec.fill && (spec.fill = tk_accept(&at, "0")) && !spec.align)
        spec.align = '=';
    spec.width = tk_accept_count(&at);
    spec.separator = tk_accept(&at, ",_");
    spec.precision = tk_accept(&at, ".") ? tk_accept_count(&at) : -1;
    at += strspn(at, "hl");
    spec.conversion = *at == '}' ? '\0' : *at;
    return spec;
}

static void tk_write_real(char *to, size_t room, double value, const tk_spec *spec)
{
    switch (tolower(spec->conversion)) {
    case 'a': snprintf(to, room, "%.*a", spec->precision, value); break;
    case 'e': snprintf(to, room, "%.*e", spec->precision, value); break;
    case 'g': snprintf(to, room, "%.*g", spec->precision, value); break;
    case '%': snprintf(to, room, "%.*f%%", spec->precision, 100 * value); break;
    default: snprintf(to, room, "%.*f", spec->precision, value); break;
    }
}

static void tk_write_whole(char *to, size_t room, uint64_t value, const tk_spec *spec)
{
    char kind = (char)tolower(spec->conversion);
    uint64_t base = kind == 'b' ? 2 : kind == 'o' ? 8 : kind == 'x' ? 16 : 10;
    size_t first = spec->prefix && base != 10 ? 2 : 0;
    size_t end = first;
    for (uint64_t rest = value; rest; rest /= base)
        end++;
    size_t least = first + (spec->precision < 0 || base == 2 ? 1 : (size_t)spec->precision);
    end = (size_t)tk_least(end < least ? least : end, room - 1);
    to[0] = '0';
    to[1] = kind;
    for (to[end] = '\0'; end > first; value /= base)
        to[--end] = "0123456789abcdef"[value % base];
}

static void tk_put_number(tk_text *text, char sign, const char *digits, const tk_spec *spec)
{
    size_t whole = spec->separator ? strspn(digits, "0123456789") : 0;
    size_t size = (sign != '\0') + strlen(digits) + (whole ? (whole - 1) / 3 : 0);
    size_t spare = (size_t)spec->width > size ? (size_t)spec->width - size : 0;
    size_t after = spec->align == '<' ? spare : spec->align == '^' ? (spare + 1) / 2 : 0;
    char fill = spec->fill ? spec->fill : ' ';
    tk_put(text, sign, sign && spec->align == '=');
    tk_put(text, fill, spare - after);
    tk_put(text, sign, sign && spec->align != '=');
    for (size_t k = 0; digits[k]; k++) {
        tk_put(text, isupper(spec->conversion) ? (char)toupper(digits[k]) : digits[k], 1);
        tk_put(text, spec->separator, k + 1 < whole && (whole - k) % 3 == 1);
    }
    tk_put(text, fill, after);
}

static void tk_put_operand(tk_text *text, const char *hole, uint64_t bits)
{
    char kind = *hole++;
    int width = tk_accept_count(&hole);
    tk_spec spec = tk_read_spec(hole);
    bool negative = kind != 'u' && bits >> (width - 1);
    if (negative)
        bits = (kind == 'i' ? 0 - bits : bits << 1 >> 1) & UINT64_MAX >> (64 - width);
    double real = kind != 'f'   ? (double)bits
                  : width == 16 ? tk_f64_from_f16((tk_f16)bits)
                  : width == 32 ? tk_f32_from_bits(bits)
                                : tk_f64_from_bits(bits);
    if (kind == 'f' && width == 64 && !spec.conversion && spec.precision < 0)
        spec.precision = 12;
    char digits[1400];
    if (kind == 'f' || (spec.conversion && !strchr("bdiuoxX", spec.conversion)))
        tk_write_real(digits, sizeof digits, fabs(real), &spec);
    else
        tk_write_whole(digits, sizeof digits, bits, &spec);
    char sign = spec.sign == '-' ? '\0' : spec.sign;
    tk_put_number(text, negative && !isnan(real) ? '-' : sign, digits, &spec);
}

/* Like snprintf, gives the length of the whole text. */
static size_t tk_format(char *to, size_t room, const char *at, const uint64_t *values,
                        uint32_t count)
{
    tk_text text = {to, room, 0};
    for (uint32_t used = 0; *at;) {
        char c = *at++;
        if (c != '{' || tk_accept(&at, "{")) {
            tk_put(&text, c, 1);
            continue;
        }
        tk_put_operand(&text, at, used < count ? values[used++] : 0);
        at += strcspn(at, "}");
        tk_accept(&at, "}");
    }
    if (room)
        to[tk_least(text.size, room - 1)] = '\0';
    return text.size;
}
