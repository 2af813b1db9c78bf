/* Numbers, results, prints and faults as text. */
#include "compiler/eval/describe.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/syntax/syntax.h"

enum { MAX_WIDTH = 1000 };

typedef struct reader {
    const char *at, *end;
} reader;

static char take(reader *in, const char *choices)
{
    if (in->at < in->end && *in->at && strchr(choices, *in->at))
        return *in->at++;
    return 0;
}

static int take_number(reader *in)
{
    int number = 0;
    for (char digit; number <= MAX_WIDTH && (digit = take(in, "0123456789"));)
        number = number * 10 + digit - '0';
    return number;
}

bool parse_format_spec(const char *chars, size_t size, format_spec *spec)
{
    reader in = {chars, chars + size};
    *spec = *PLAIN_FORMAT;
    if (size > 1 && strchr("<>^=", chars[1]) && !strchr("{}", chars[0]))
        spec->fill = *in.at++;
    spec->align = take(&in, "<>^=");
    spec->sign = take(&in, "+- ");
    spec->alternate = take(&in, "#");
    if (take(&in, "0") && !spec->fill) {
        spec->fill = '0';
        spec->align = spec->align ? spec->align : '=';
    }
    spec->width = take_number(&in);
    spec->separator = take(&in, ",_");
    if (take(&in, "."))
        spec->precision = take_number(&in);
    while (take(&in, "hl")) {
    }
    spec->conversion = take(&in, "bdiuoxXeEfFgGaA%s");
    return in.at == in.end && spec->width <= MAX_WIDTH && spec->precision <= MAX_WIDTH;
}

static bool converts_integer(const format_spec *spec)
{
    return spec->conversion && strchr("bdiuoxX", spec->conversion);
}

bool format_spec_suits(const format_spec *spec, tinct_type type)
{
    return spec->conversion != 's' && !(tinct_type_is_float(type) && converts_integer(spec));
}

static void append_fill(tinct_text *text, const format_spec *spec, size_t count)
{
    while (count--)
        tinct_append(text, spec->fill ? &spec->fill : " ", 1);
}

/* Of a number's sign, and of a base such as "0x". */
static size_t prefix_size(const char *chars, size_t size, const format_spec *spec)
{
    size_t sign = size && strchr("+- ", *chars);
    bool has_base = spec->alternate && size > sign + 2 && strchr("boxX", chars[sign + 1]);
    return sign + (has_base ? 2 : 0);
}

void append_padded(tinct_text *text, const char *chars, size_t size, const format_spec *spec)
{
    size_t spare = spec->width;
    for (size_t k = 0; k < size && spare; k++)
        spare -= starts_character(chars[k]);
    size_t before = spec->align == '^' ? spare / 2 : spec->align == '<' || !spec->align ? 0 : spare;
    size_t prefix = spec->align == '=' ? prefix_size(chars, size, spec) : 0;
    tinct_append(text, chars, prefix);
    append_fill(text, spec, before);
    tinct_append(text, chars + prefix, size - prefix);
    append_fill(text, spec, spare - before);
}

static void append_shortest(tinct_text *text, double real)
{
    int digits = 0;
    for (;; digits++) {
        tinct_appendf(text, "%.*e", digits, real);
        if (!isfinite(real))
            return;
        if (read_real(text->arena, text->chars, NULL) == real)
            break;
        text->size = 0;
    }
    int exponent = (int)strtol(strchr(text->chars, 'e') + 1, NULL, 10);
    if (exponent >= -4 && exponent < 16) {
        text->size = 0;
        tinct_appendf(text, "%.*f", digits > exponent ? digits - exponent : 1, real);
    }
}

/* As "%g" does, but so that it cannot be taken for an integer. */
static void append_significant(tinct_text *text, double real, int digits)
{
    tinct_appendf(text, "%.*g", digits, real);
    if (!isfinite(real) || strpbrk(text->chars, ".e"))
        return;
    if (text->size < (size_t)digits) {
        tinct_append(text, ".0", 2);
        return;
    }
    int needed = digits;
    while (needed > 1 && text->chars[needed - 1] == '0')
        needed--;
    text->size = 0;
    tinct_appendf(text, "%.*e", needed - 1, real);
}

static void append_real(tinct_text *text, double real, const format_spec *spec)
{
    int precision = spec->precision;
    switch (spec->conversion | ' ') {
    case 'e': tinct_appendf(text, "%.*e", precision, real); break;
    case 'f': tinct_appendf(text, "%.*f", precision, real); break;
    case 'a': tinct_appendf(text, "%.*a", precision, real); break;
    case '%': tinct_appendf(text, "%.*f%%", precision, real * 100); break;
    default:
        if (spec->conversion)
            tinct_appendf(text, "%.*g", precision, real);
        else if (precision >= 0)
            append_significant(text, real, precision ? precision : 1);
        else
            append_shortest(text, real);
    }
}

static void append_natural(tinct_text *text, uint64_t natural, const format_spec *spec)
{
    char conversion = (char)(spec->conversion | ' ');
    if (spec->alternate && strchr("box", conversion))
        tinct_appendf(text, "0%c", conversion);
    if (conversion == 'b')
        for (int bit = 63 - __builtin_clzll(natural | 1); bit >= 0; bit--)
            tinct_append(text, natural >> bit & 1 ? "1" : "0", 1);
    else if (conversion == 'o')
        tinct_appendf(text, "%.*" PRIo64, spec->precision, natural);
    else if (conversion == 'x')
        tinct_appendf(text, "%.*" PRIx64, spec->precision, natural);
    else
        tinct_appendf(text, "%.*" PRIu64, spec->precision, natural);
}

void append_number(tinct_text *text, tinct_type type, uint64_t bits, const format_spec *spec)
{
    tinct_text digits = {.arena = text->arena};
    bool negative;
    if (tinct_type_is_float(type) || (spec->conversion && !converts_integer(spec))) {
        double real = tinct_bits_to_float(TINCT_F64,
                                          tinct_ir_evaluate(TINCT_OP_CAST, TINCT_F64, type, &bits));
        negative = signbit(real) && !isnan(real);
        append_real(&digits, fabs(real), spec);
    } else {
        int64_t integer = tinct_bits_to_integer(type, bits);
        negative = tinct_type_is_signed(type) && integer < 0;
        append_natural(&digits, negative ? -(uint64_t)integer : bits, spec);
    }
    tinct_text shown = {.arena = text->arena};
    if (negative || (spec->sign && spec->sign != '-'))
        tinct_append(&shown, negative ? "-" : &spec->sign, 1);
    size_t whole = strspn(digits.chars, "0123456789");
    bool capitals = spec->conversion >= 'A' && spec->conversion <= 'Z';
    for (size_t k = 0; k < digits.size; k++) {
        if (spec->separator && k && k < whole && (whole - k) % 3 == 0)
            tinct_append(&shown, &spec->separator, 1);
        if (capitals && digits.chars[k] >= 'a')
            digits.chars[k] -= 'a' - 'A';
        tinct_append(&shown, &digits.chars[k], 1);
    }
    format_spec aligned = *spec;
    aligned.align = spec->align ? spec->align : '>';
    append_padded(text, shown.chars, shown.size, &aligned);
}

/* Shows the operand that "TYPE" or "TYPE:SPEC" describes. */
static void append_operand(tinct_text *text, const char *hole, size_t size, uint64_t bits)
{
    size_t length = strcspn(hole, ":}");
    tinct_type type = TINCT_F64;
    while (type > TINCT_U1 && (strlen(tinct_type_name(type)) != length ||
                               strncmp(tinct_type_name(type), hole, length) != 0))
        type--;
    format_spec spec;
    if (length == size || !parse_format_spec(hole + length + 1, size - length - 1, &spec))
        spec = *PLAIN_FORMAT;
    if (tinct_type_is_float(type) && !spec.conversion) {
        spec.conversion = 'f';
        if (spec.precision < 0)
            spec.precision = type == TINCT_F64 ? 12 : 6;
    }
    append_number(text, type, bits, &spec);
}

void site_describe(tinct_text *text, const kernel_site *site, const uint64_t *values,
                   uint32_t count)
{
    if (site->kind != SITE_PRINT)
        tinct_appendf(text, "%s:%u: ", site->file, site->line);
    uint32_t used = 0;
    for (const char *at = site->format;;) {
        size_t plain = strcspn(at, "{");
        tinct_append(text, at, plain);
        at += plain;
        if (!*at++)
            break;
        if (*at == '{') {
            tinct_append(text, at++, 1);
            continue;
        }
        size_t size = strcspn(at, "}");
        append_operand(text, at, size, used < count ? values[used++] : 0);
        at += size + (at[size] != 0);
    }
    if (site->kind != SITE_PRINT && *site->trace)
        tinct_appendf(text, "\n%s", site->trace);
}

static void describe_leaf(tinct_text *text, data_leaf leaf, const char *bytes)
{
    uint64_t bits = 0;
    memcpy(&bits, bytes + leaf.offset, tinct_type_size(leaf.type));
    if (leaf.type == TINCT_U1)
        tinct_appendf(text, "%s", bits ? "True" : "False");
    else
        append_number(text, leaf.type, bits, PLAIN_FORMAT);
}

static void describe_tensor(tinct_text *text, const data_type *type, const char *bytes)
{
    tinct_append(text, "[[", type->rank);
    for (uint32_t k = 0; k < type->leaf_count; k++) {
        if (k)
            tinct_appendf(text, "%s", type->rank == 2 && k % type->shape[1] == 0 ? "], [" : ", ");
        describe_leaf(text, type->leaves[k], bytes);
    }
    tinct_append(text, "]]", type->rank);
}

void data_describe(tinct_text *text, const data_type *type, const void *bytes)
{
    if (type->kind == DATA_SCALAR || type->kind == DATA_TENSOR) {
        describe_tensor(text, type, bytes);
        return;
    }
    tinct_append(text, type->kind == DATA_STRUCT ? "{" : "(", 1);
    for (uint32_t k = 0; k < type->member_count; k++) {
        const data_member *member = &type->members[k];
        tinct_append(text, ", ", k ? 2 : 0);
        if (type->kind == DATA_STRUCT)
            tinct_appendf(text, "'%s': ", member->name);
        data_describe(text, member->type, (const char *)bytes + member->offset);
    }
    tinct_appendf(text, "%s",
                  type->kind == DATA_STRUCT ? "}"
                  : type->member_count == 1 ? ",)"
                                            : ")");
}
