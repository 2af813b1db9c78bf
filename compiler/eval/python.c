/* Python's built-in functions, but for those that make containers. */
#include <ctype.h>
#include <float.h>
#include <math.h>

#include "compiler/eval/builtin.h"
#include "compiler/eval/draft.h"

static value print(evaluator *ev, const builtin_call *call)
{
    bool later = ev->draft && !call->variant;
    value parts = make_group(ev, VALUE_LIST, NULL, 0);
    value separator =
        make_string(is_given(call->args[0]) ? need_string(ev, call->args[0], "sep") : " ");
    for (uint32_t k = 0; k < call->rest.positional.count; k++) {
        value v = call->rest.positional.items[k];
        if (k)
            append_item(ev, parts, separator);
        append_item(ev, parts, format_value(ev, v, "", false));
    }
    append_item(
        ev, parts,
        make_string(is_given(call->args[1]) ? need_string(ev, call->args[1], "end") : "\n"));
    value text = join_text(ev, parts.group->items, parts.group->count);
    const compiler_services *core = &ev->compiler->services;
    if (later)
        emit_site(ev, SITE_PRINT, ABSENT, text);
    else if (core->print)
        core->print(core->user, static_text(text), strlen(static_text(text)));
    return NONE;
}

static value range(evaluator *ev, const builtin_call *call)
{
    bool has_start = call->args[1].kind;
    value made = GROUP(ev, VALUE_RANGE, has_start ? call->args[0] : make_integer(0),
                       call->args[has_start], call->args[2].kind ? call->args[2] : make_integer(1));
    for (uint32_t k = 0; k < 3; k++)
        if (!is_number(made.group->items[k]))
            fail_with(ev, ERROR_TYPE, "range takes integers, not %s",
                      describe_value(ev, made.group->items[k]));
    value step = as_literal(ev, made.group->items[2]);
    if (is_literal(step) && real_of(step) == 0)
        fail_with(ev, ERROR_VALUE, "the step of a range cannot be zero");
    return made;
}

static value length(evaluator *ev, const builtin_call *call)
{
    return make_integer(length_of(ev, call->args[0]));
}

/* Without the spaces around it, or the underscores between its digits. */
static const char *bare_number(evaluator *ev, value string)
{
    static const char spaces[] = " \t\n\r\f\v";
    char *bare = TINCT_NEW(ev->arena, char, string.size + 1);
    size_t size = 0;
    for (const char *at = string.text + strspn(string.text, spaces); *at; at++)
        if (*at != '_' || !size || !isdigit((unsigned char)at[-1]) ||
            !isdigit((unsigned char)at[1]))
            bare[size++] = *at;
    while (size && strchr(spaces, bare[size - 1]))
        bare[--size] = '\0';
    spend(ev, size / 64);
    return bare;
}

static value parse_integer(evaluator *ev, value string)
{
    const char *text = bare_number(ev, string);
    const char *digits = text + (*text == '+' || *text == '-');
    if (!*digits || digits[strspn(digits, "0123456789")])
        fail_with(ev, ERROR_VALUE, "'%s' is not an integer", string.text);
    big integer = 0;
    for (; *digits; digits++)
        integer = integer_of(checked_integer(ev, integer * 10 + (*digits - '0')));
    return make_integer(*text == '-' ? -integer : integer);
}

static value parse_float(evaluator *ev, value string)
{
    const char *text = bare_number(ev, string);
    char *end;
    double real = read_real(ev->arena, text, &end);
    if (end == text || *end || strpbrk(text, "xX(")) /* C also takes 0x1p3 and nan(7) */
        fail_with(ev, ERROR_VALUE, "'%s' is not a number", string.text);
    return make_float(real);
}

static value each_conversion(evaluator *ev, int kind, const value *operands)
{
    value number = operands[0];
    const language_options *options = &ev->compiler->options;
    if (!is_literal(number))
        return cast_number(ev, number,
                           kind == VALUE_FLOAT  ? options->default_fp
                           : kind == VALUE_BOOL ? TINCT_U1
                                                : options->default_ip);
    if (kind == VALUE_INTEGER)
        return is_integer(number) ? make_integer(integer_of(number))
                                  : whole_number(ev, number.real);
    return kind == VALUE_FLOAT ? make_float(real_of(number)) : make_bool(real_of(number) != 0);
}

static value conversion(evaluator *ev, const builtin_call *call)
{
    value v = call->args[0].kind ? call->args[0] : make_integer(0);
    if (call->variant == VALUE_BOOL && !is_number(v) && v.kind != VALUE_TENSOR)
        return make_bool(need_truth(ev, v));
    if (v.kind == VALUE_STRING)
        return call->variant == VALUE_FLOAT ? parse_float(ev, v) : parse_integer(ev, v);
    return map_elements(ev, each_conversion, call->variant, &v, 1);
}

static value to_text(evaluator *ev, const builtin_call *call)
{
    const char *spec = call->args[1].kind ? need_string(ev, call->args[1], "a format") : "";
    return call->args[0].kind ? format_value(ev, call->args[0], spec, call->variant)
                              : make_string("");
}

/* Compile-time values compare as in Python; vectors and run-time numbers as in ti.min and ti.max.
 */
static value extreme(evaluator *ev, const builtin_call *call)
{
    const value *items = call->rest.positional.items;
    uint32_t count = call->rest.positional.count;
    if (count == 1 && !is_number(items[0])) {
        const group *all = as_list(ev, items[0]).group;
        items = all->items;
        count = all->count;
    }
    if (!count)
        fail_with(ev, ERROR_VALUE, "there is nothing to compare");
    value each = find_in_namespace(ev, "ti.", call->variant == OPERATOR_LT ? "min" : "max");
    value best = ABSENT;
    value best_key = ABSENT;
    for (uint32_t k = 0; k < count; k++) {
        value item = read_value(ev, items[k]);
        value key = is_given(call->args[0]) ? apply_to(ev, call->args[0], &item, 1) : item;
        bool by_element = !is_given(call->args[0]) && (is_number(item) || is_compound(item)) &&
                          (ev->draft || is_compound(item) || is_compound(best));
        if (k && by_element) {
            best = best_key = apply_to(ev, each, (value[]){best, item}, 2);
        } else if (!k || need_truth(ev, apply_binary(ev, call->variant, key, best_key))) {
            best = item;
            best_key = key;
        }
    }
    return best;
}

static value sum(evaluator *ev, const builtin_call *call)
{
    const group *items = as_list(ev, call->args[0]).group;
    value total = call->args[1];
    for (uint32_t k = 0; k < items->count; k++)
        total = total.kind ? apply_binary(ev, OPERATOR_ADD, total, items->items[k])
                           : read_value(ev, items->items[k]);
    return total.kind ? total : make_integer(0);
}

static value any_or_all(evaluator *ev, const builtin_call *call)
{
    value v = call->args[0];
    value items = make_group(ev, VALUE_LIST, NULL, 0);
    if (is_number(v) || v.kind == VALUE_TENSOR)
        append_leaves(ev, items, v);
    else
        items = as_list(ev, v);
    value result = make_bool(call->variant == OPERATOR_AND);
    for (uint32_t k = 0; k < items.group->count; k++) {
        value item = as_truth(ev, read_value(ev, items.group->items[k]));
        result = number_binary(ev, call->variant, result, item);
    }
    return result;
}

/* A half goes to the even multiple. */
static big round_integer(big integer, int64_t digits)
{
    big unit = 1;
    for (; digits < 0 && unit >> INTEGER_BITS < 2; digits++)
        unit *= 10;
    big size = integer < 0 ? -integer : integer;
    big units = size / unit, twice_rest = size % unit * 2;
    units += twice_rest > unit || (twice_rest == unit && units % 2);
    return (integer < 0 ? -units : units) * unit;
}

/* Decimals go through text, since scaling would round: 0.15 is less than it looks. */
static double round_real(evaluator *ev, double real, int64_t digits)
{
    enum { MAX_DECIMALS = 340 }; /* that can tell two doubles apart */
    if (digits >= 0) {
        int decimals = digits < MAX_DECIMALS ? (int)digits : MAX_DECIMALS;
        return read_real(ev->arena, tinct_format(ev->arena, "%.*f", decimals, real), NULL);
    }
    double unit = pow(10, fmin(-(double)digits, DBL_MAX_10_EXP));
    return nearbyint(real / unit) * unit;
}

static value round_number(evaluator *ev, const builtin_call *call)
{
    value v = call->args[0];
    if (!is_literal(v))
        fail_with(ev, ERROR_TYPE, "round takes a compile-time number; use ti.round");
    if (!is_given(call->args[1]))
        return is_integer(v) ? v : whole_number(ev, nearbyint(v.real));
    int64_t digits = need_integer(ev, call->args[1], "ndigits");
    return is_integer(v) ? checked_integer(ev, round_integer(integer_of(v), digits))
                         : make_float(round_real(ev, v.real, digits));
}

static value divmod(evaluator *ev, const builtin_call *call)
{
    value quotient = apply_binary(ev, OPERATOR_FLOORDIV, call->args[0], call->args[1]);
    value rest = apply_binary(ev, OPERATOR_MOD, call->args[0], call->args[1]);
    return GROUP(ev, VALUE_TUPLE, quotient, rest);
}

static bool is_instance(evaluator *ev, value v, value class)
{
    static const struct {
        const char *name;
        value_kind kind;
    } classes[] = {
        {"bool", VALUE_BOOL},        {"int", VALUE_BOOL},         {"int", VALUE_INTEGER},
        {"float", VALUE_FLOAT},      {"str", VALUE_STRING},       {"list", VALUE_LIST},
        {"tuple", VALUE_TUPLE},      {"dict", VALUE_DICT},        {"range", VALUE_RANGE},
        {"ti.Matrix", VALUE_TENSOR}, {"ti.Vector", VALUE_TENSOR}, {"ti.Struct", VALUE_STRUCT}};
    spend(ev, 1);
    for (uint32_t k = 0; is_sequence(class) && k < class.group->count; k++)
        if (is_instance(ev, v, class.group->items[k]))
            return true;
    for (size_t k = 0; k < TINCT_COUNT(classes); k++)
        if (v.kind == classes[k].kind && is_builtin(class, classes[k].name))
            return true;
    if (class.kind == VALUE_TYPE)
        return is_compound(v) && values_equal(ev, make_type(type_of(ev, v)), class, true);
    for (const scope *in = v.kind == VALUE_OBJECT ? v.scope : NULL; in; in = in->parent)
        if (class.kind == VALUE_CLASS && in == class.scope)
            return true;
    return false;
}

static value isinstance(evaluator *ev, const builtin_call *call)
{
    return make_bool(is_instance(ev, call->args[0], call->args[1]));
}

typedef struct inquiry {
    value object, name, answer;
} inquiry;

static void ask(evaluator *ev, void *data)
{
    inquiry *job = data;
    job->answer = call_special(ev, job->object, "__getattr__", &job->name, 1);
}

/* What an object's __getattr__ gives; absent if it has none, or that raises AttributeError. */
static value ask_if_it_has(evaluator *ev, value object, const char *name)
{
    inquiry job = {object, make_string(name), ABSENT};
    tinct_error *error = TINCT_NEW(ev->arena, tinct_error, 1);
    if (run_protected(ev, ask, &job, error) &&
        (error->status != TINCT_ERROR_COMPILE || ev->compiler->diagnostic.kind != ERROR_ATTRIBUTE))
        tinct_raise(ev->arena, error->status, "%s", error->message);
    return job.answer;
}

static value getattr(evaluator *ev, const builtin_call *call)
{
    const char *name = need_string(ev, call->args[1], "a name");
    if (!call->args[2].kind && !call->variant)
        return get_attribute(ev, call->args[0], name);
    value found = find_attribute(ev, call->args[0], name);
    if (!found.kind && call->args[0].kind == VALUE_OBJECT)
        found = ask_if_it_has(ev, call->args[0], name);
    return call->variant ? make_bool(found.kind) : found.kind ? found : call->args[2];
}

static value setattr(evaluator *ev, const builtin_call *call)
{
    set_attribute(ev, call->args[0], need_string(ev, call->args[1], "a name"), call->args[2]);
    return NONE;
}

static value bit_length(evaluator *ev, const builtin_call *call)
{
    (void)ev;
    int count = 0;
    for (big rest = integer_of(call->args[0]); rest; rest /= 2)
        count++;
    return make_integer(count);
}

static value exception(evaluator *ev, const builtin_call *call)
{
    (void)call;
    fail_unsupported(ev, "making an exception anywhere but in `raise`");
}

bool is_exception_class(value v, error_kind *kind)
{
    if (v.kind != VALUE_BUILTIN || v.builtin->run != exception)
        return false;
    *kind = v.builtin->variant;
    return true;
}

const builtin python_builtins[] = {
    {"range", "start stop? step?", range, 0},
    {"len", "&obj", length, 0},
    {"int", "x?", conversion, VALUE_INTEGER},
    {"float", "x?", conversion, VALUE_FLOAT},
    {"bool", "x?", conversion, VALUE_BOOL},
    {"print", "* sep? end? flush?", print, false},
    {"ti.static_print", "* sep? end? flush?", print, true},
    {"str", "object?", to_text, false},
    {"repr", "obj", to_text, true},
    {"format", "value format_spec?", to_text, false},
    {"min", "* key?", extreme, OPERATOR_LT},
    {"max", "* key?", extreme, OPERATOR_GT},
    {"sum", "iterable start?", sum, 0},
    {"any", "iterable", any_or_all, OPERATOR_OR},
    {"all", "iterable", any_or_all, OPERATOR_AND},
    {"round", "number ndigits?", round_number, 0},
    {"divmod", "a b", divmod, 0},
    {"isinstance", "&obj classinfo", isinstance, 0},
    {"getattr", "&obj name default?", getattr, false},
    {"hasattr", "&obj name", getattr, true},
    {"setattr", "obj name value", setattr, 0},
    {"int.bit_length", "self", bit_length, 0},
    {"Exception", "*", exception, ERROR_OTHER},
    {"ImportError", "*", exception, ERROR_UNSUPPORTED},
    {"ModuleNotFoundError", "*", exception, ERROR_UNSUPPORTED},
    {"NotImplementedError", "*", exception, ERROR_RUNTIME},
    {"RuntimeError", "*", exception, ERROR_RUNTIME},
    {"AssertionError", "*", exception, ERROR_ASSERTION},
    {"AttributeError", "*", exception, ERROR_ATTRIBUTE},
    {"IndexError", "*", exception, ERROR_INDEX},
    {"KeyError", "*", exception, ERROR_KEY},
    {"NameError", "*", exception, ERROR_NAME},
    {"SyntaxError", "*", exception, ERROR_SYNTAX},
    {"TypeError", "*", exception, ERROR_TYPE},
    {"ValueError", "*", exception, ERROR_VALUE},
    {"ZeroDivisionError", "*", exception, ERROR_DIVISION},
    {0},
};
