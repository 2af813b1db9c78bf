/* Values as text. A message is kept in the form of a site's format, with its operands. */
#include <stdlib.h>

#include "compiler/eval/describe.h"
#include "compiler/eval/draft.h"

value as_message(evaluator *ev, value text)
{
    if (text.kind == VALUE_MESSAGE)
        return text;
    tinct_text escaped = {.arena = ev->arena};
    const char *at = text.text;
    for (const char *brace; (brace = strchr(at, '{')); at = brace + 1) {
        tinct_append(&escaped, at, brace - at);
        tinct_append(&escaped, "{{", 2);
    }
    tinct_append(&escaped, at, strlen(at));
    return GROUP(ev, VALUE_MESSAGE, make_string(escaped.chars));
}

const char *static_text(value text)
{
    return text.kind == VALUE_MESSAGE ? text.group->items[0].text : text.text;
}

value join_text(evaluator *ev, const value *parts, uint32_t count)
{
    value message = ABSENT;
    for (uint32_t k = 0; k < count && !message.kind; k++)
        if (parts[k].kind == VALUE_MESSAGE)
            message = GROUP(ev, VALUE_MESSAGE, NONE);
    tinct_text text = {.arena = ev->arena};
    tinct_append(&text, "", 0);
    for (uint32_t k = 0; k < count; k++) {
        const group *part = message.kind ? as_message(ev, parts[k]).group : NULL;
        value chars = part ? part->items[0] : parts[k];
        spend(ev, 1 + chars.size / 16);
        tinct_append(&text, chars.text, chars.size);
        for (uint32_t operand = 1; part && operand < part->count; operand++)
            append_item(ev, message, part->items[operand]);
    }
    if (!message.kind)
        return make_string(text.chars);
    message.group->items[0] = make_string(text.chars);
    return message;
}

static value join_list(evaluator *ev, value parts)
{
    return join_text(ev, parts.group->items, parts.group->count);
}

static format_spec need_spec(evaluator *ev, const char *chars)
{
    format_spec spec;
    if (!parse_format_spec(chars, strlen(chars), &spec))
        fail_with(ev, ERROR_VALUE, "'%s' is not a format", chars);
    return spec;
}

/* An integer that no type of the IR holds. */
static value format_wide(evaluator *ev, big integer, format_spec spec)
{
    static const big split = 1000000000000000000; /* 10^18 */
    tinct_text text = {.arena = ev->arena};
    if (spec.conversion && format_spec_suits(&spec, TINCT_F64)) {
        append_number(&text, TINCT_F64, literal_bits(make_integer(integer), TINCT_F64), &spec);
        return make_string(text.chars);
    }
    if ((spec.conversion && spec.conversion != 'd') || spec.separator || spec.sign)
        fail_unsupported(ev, "this format of an integer past 64 bits");
    const char *digits = tinct_format(ev->arena, "%lld%018lld", (long long)(integer / split),
                                      llabs((long long)(integer % split)));
    spec.align = spec.align ? spec.align : '>';
    append_padded(&text, digits, strlen(digits), &spec);
    return make_string(text.chars);
}

/* A kernel shows a constant as it would a variable. */
static value format_number(evaluator *ev, value number, const char *chars)
{
    format_spec spec = need_spec(ev, chars);
    tinct_type type = number.kind == VALUE_FLOAT ? TINCT_F64 : number_type(ev, number);
    if (!format_spec_suits(&spec, type))
        fail_with(ev, ERROR_TYPE, "the format '%s' cannot show %s", chars,
                  describe_value(ev, number));
    if (number.kind == VALUE_SCALAR) {
        const char *hole =
            tinct_format(ev->arena, "{%s%s%s}", tinct_type_name(type), *chars ? ":" : "", chars);
        return GROUP(ev, VALUE_MESSAGE, make_string(hole), number);
    }
    if (number.kind == VALUE_FLOAT && ev->frame->emits && !spec.conversion) {
        spec.conversion = 'f';
        if (spec.precision < 0 && number_type(ev, number) == TINCT_F64)
            spec.precision = 12;
    }
    if (number.kind == VALUE_BOOL && !ev->frame->emits && !*chars)
        return make_string(number.low ? "True" : "False");
    if (is_integer(number)) {
        type = integer_of(number) < 0 ? TINCT_I64 : TINCT_U64;
        if (!integer_fits(integer_of(number), type))
            return format_wide(ev, integer_of(number), spec);
    }
    tinct_text text = {.arena = ev->arena};
    append_number(&text, type, literal_bits(number, type), &spec);
    return make_string(text.chars);
}

static value format_items(evaluator *ev, value v, const char *spec)
{
    bool is_mapping = v.kind == VALUE_STRUCT || v.kind == VALUE_DICT;
    const group *items = v.kind == VALUE_STRUCT ? v.group : as_list(ev, v).group;
    value parts = GROUP(ev, VALUE_LIST,
                        make_string(is_mapping              ? "{"
                                    : v.kind == VALUE_TUPLE ? "("
                                                            : "["));
    for (uint32_t k = 0; k < items->count; k++) {
        value item = items->items[k];
        append_item(ev, parts, make_string(k ? ", " : ""));
        if (is_mapping) {
            value key = v.kind == VALUE_DICT ? item : make_string(items->record->members[k].name);
            item = v.kind == VALUE_DICT ? v.table->entries.items[k].item : item;
            append_item(ev, parts, format_value(ev, key, "", true));
            append_item(ev, parts, make_string(": "));
        }
        append_item(ev, parts, format_value(ev, item, spec, true));
    }
    const char *tuple_end = items->count == 1 ? ",)" : ")";
    append_item(ev, parts, make_string(is_mapping ? "}" : v.kind == VALUE_TUPLE ? tuple_end : "]"));
    return join_list(ev, parts);
}

/* The precision is the most characters to show. */
static value format_string(evaluator *ev, const char *chars, format_spec spec)
{
    size_t size = 0;
    for (int shown = 0; chars[size]; size++)
        if (starts_character(chars[size]) && shown++ == spec.precision)
            break;
    tinct_text text = {.arena = ev->arena};
    append_padded(&text, chars, size, &spec);
    return make_string(text.chars);
}

/* What an object says of itself; or absent. */
static value own_text(evaluator *ev, value v, bool quoted)
{
    value text = quoted ? ABSENT : call_special(ev, v, "__str__", NULL, 0);
    return text.kind ? text : call_special(ev, v, "__repr__", NULL, 0);
}

value format_value(evaluator *ev, value v, const char *spec, bool quoted)
{
    if (v.kind == VALUE_MISSING)
        refuse_missing(ev, v);
    v = read_value(ev, v);
    if (v.kind == VALUE_TUPLE && ev->frame->emits)
        v.kind = VALUE_LIST;
    if (is_number(v))
        return format_number(ev, v, spec);
    if (is_compound(v) || is_sequence(v) || v.kind == VALUE_DICT)
        return format_items(ev, v, spec);
    if (v.kind == VALUE_MESSAGE)
        return v;
    value own = own_text(ev, v, quoted);
    if (own.kind)
        return format_value(ev, own, spec, false);
    const char *chars = v.kind == VALUE_TYPE     ? data_name(ev->arena, v.data)
                        : v.kind != VALUE_STRING ? describe_value(ev, v)
                        : quoted                 ? tinct_format(ev->arena, "'%s'", v.text)
                                                 : v.text;
    return format_string(ev, chars, need_spec(ev, spec));
}

value format_part(evaluator *ev, value v, const char *spec, bool quoted)
{
    bool emits = ev->frame->emits;
    ev->frame->emits = emits && (*spec || !is_literal(v));
    value text = format_value(ev, v, spec, quoted);
    ev->frame->emits = emits;
    return text;
}

static const char *clone_text(evaluator *ev, const char *from, size_t size)
{
    return tinct_clone(ev->arena, from, size, 1);
}

/* One conversion of printf's, without its "%". */
static value format_conversion(evaluator *ev, const char *at, size_t size, value operand)
{
    char conversion = at[size - 1];
    bool left = *at == '-';
    bool is_text = conversion == 's' || conversion == 'r';
    operand = read_value(ev, operand);
    if (conversion == 'd' && is_number(operand) && tinct_type_is_float(number_type(ev, operand)))
        operand = cast_number(ev, operand, TINCT_I64);
    const char *align = left ? "<" : is_text && size > 1 ? ">" : "";
    const char *spec =
        tinct_format(ev->arena, "%s%.*s", align, (int)(size - left - is_text), at + left);
    return format_value(ev, operand, spec, conversion == 'r');
}

value format_percent(evaluator *ev, value pattern, value operands)
{
    const group *items =
        (operands.kind == VALUE_TUPLE ? operands : GROUP(ev, VALUE_TUPLE, operands)).group;
    value parts = make_group(ev, VALUE_LIST, NULL, 0);
    uint32_t used = 0;
    for (const char *at = pattern.text;;) {
        size_t plain = strcspn(at, "%");
        append_item(ev, parts, make_string(clone_text(ev, at, plain)));
        at += plain;
        if (!*at++)
            break;
        size_t size = strspn(at, "-+ #0123456789.hl") + 1;
        if (!at[size - 1] || (*at != '%' && used == items->count))
            fail_with(ev, ERROR_TYPE, "the format is unfinished, or is given too few values");
        append_item(ev, parts,
                    *at == '%' ? make_string("%")
                               : format_conversion(ev, at, size, items->items[used++]));
        at += size;
    }
    if (used < items->count)
        fail_with(ev, ERROR_TYPE, "the format is given too many values");
    return join_list(ev, parts);
}

/* What stands between a pair of braces. */
static value format_hole(evaluator *ev, const char *hole, const arguments *given, uint32_t *next)
{
    const char *name = clone_text(ev, hole, strcspn(hole, "!:"));
    const char *colon = strchr(hole, ':');
    value operand = table_get(ev, &given->keywords, name);
    if (strspn(name, "0123456789") == strlen(name)) {
        unsigned long number = *name ? strtoul(name, NULL, 10) : (*next)++;
        operand = number < given->positional.count ? given->positional.items[number] : ABSENT;
    }
    if (!operand.kind)
        fail_with(ev, ERROR_SYNTAX, "format is given no value for {%s}", hole);
    return format_part(ev, operand, colon ? colon + 1 : "",
                       strncmp(hole + strlen(name), "!r", 2) == 0);
}

value format_braces(evaluator *ev, value pattern, const arguments *given)
{
    value parts = make_group(ev, VALUE_LIST, NULL, 0);
    uint32_t next = 0;
    for (const char *at = pattern.text; *at;) {
        size_t plain = strcspn(at, "{}");
        bool doubled = at[plain] && at[plain] == at[plain + 1];
        append_item(ev, parts, make_string(clone_text(ev, at, plain + doubled)));
        at += plain + 2 * doubled;
        if (doubled || !*at)
            continue;
        const char *end = strchr(at, '}');
        if (!end || end == at)
            fail_with(ev, ERROR_SYNTAX, "the format has an unmatched brace");
        append_item(ev, parts, format_hole(ev, clone_text(ev, at + 1, end - at - 1), given, &next));
        at = end + 1;
    }
    return join_list(ev, parts);
}
