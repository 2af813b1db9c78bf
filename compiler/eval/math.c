/* Python's `math` module, which takes only compile-time numbers. */
#include <math.h>

#include "compiler/eval/builtin.h"

static double argument(evaluator *ev, const builtin_call *call, int k)
{
    if (as_literal(ev, call->args[k]).kind == VALUE_SCALAR)
        fail_with(ev, ERROR_TYPE,
                  "`math` takes compile-time numbers; for run-time ones use `ti.math`");
    return need_real(ev, call->args[k], "the argument");
}

static value checked(evaluator *ev, double result, double x, double y)
{
    if (!isfinite(result) && isfinite(x) && isfinite(y))
        fail_with(ev, ERROR_VALUE, "the argument is outside this function's domain or range");
    return make_float(result);
}

static double radians(double x)
{
    return x * (M_PI / 180);
}

static double degrees(double x)
{
    return x * (180 / M_PI);
}

/* clang-format off */
#define UNARY_FUNCTIONS(F) \
    F(sqrt) F(cbrt) F(exp) F(exp2) F(expm1) F(log2) F(log10) F(log1p) F(sin) F(cos) F(tan) F(asin) \
    F(acos) F(atan) F(sinh) F(cosh) F(tanh) F(asinh) F(acosh) F(atanh) F(erf) F(erfc) F(fabs) \
    F(radians) F(degrees)
#define BINARY_FUNCTIONS(F) F(atan2) F(pow) F(fmod) F(copysign)
#define ROUNDINGS(F) F(floor) F(ceil) F(trunc)

#define NUMBER(name) CALL_##name,
#define POINTER(name) name,
enum { UNARY_FUNCTIONS(NUMBER) ROUNDINGS(NUMBER) };
enum { BINARY_FUNCTIONS(NUMBER) };
static double (*const unary_functions[])(double) = { UNARY_FUNCTIONS(POINTER) ROUNDINGS(POINTER) };
static double (*const binary_functions[])(double, double) = { BINARY_FUNCTIONS(POINTER) };
/* clang-format on */

static value unary(evaluator *ev, const builtin_call *call)
{
    double x = argument(ev, call, 0);
    return checked(ev, unary_functions[call->variant](x), x, 0);
}

static value binary(evaluator *ev, const builtin_call *call)
{
    double x = argument(ev, call, 0);
    double y = argument(ev, call, 1);
    return checked(ev, binary_functions[call->variant](x, y), x, y);
}

static value rounding(evaluator *ev, const builtin_call *call)
{
    return is_integer(call->args[0]) ? call->args[0] : whole_number(ev, unary(ev, call).real);
}

static value logarithm(evaluator *ev, const builtin_call *call)
{
    double x = argument(ev, call, 0);
    return checked(ev, log(x) / (call->args[1].kind ? log(argument(ev, call, 1)) : 1), x, 0);
}

static value hypotenuse(evaluator *ev, const builtin_call *call)
{
    double length = 0;
    for (uint32_t k = 0; k < call->rest.positional.count; k++)
        length = hypot(length, need_real(ev, call->rest.positional.items[k], "the argument"));
    return make_float(length);
}

static value classify(evaluator *ev, const builtin_call *call)
{
    double x = argument(ev, call, 0);
    return make_bool(call->variant == FP_NORMAL ? isfinite(x) : fpclassify(x) == call->variant);
}

static int64_t natural(evaluator *ev, value v)
{
    int64_t n = need_integer(ev, v, "the argument");
    if (n < 0)
        fail_with(ev, ERROR_VALUE, "the argument cannot be negative");
    return n;
}

/* With one argument this is the factorial; with two, the binomial coefficient. */
static value choose(evaluator *ev, const builtin_call *call)
{
    int64_t n = natural(ev, call->args[0]);
    int64_t count = call->args[1].kind ? natural(ev, call->args[1]) : n;
    value result = make_integer(count <= n);
    count = call->args[1].kind && n - count < count ? n - count : count;
    for (int64_t k = 0; k < count; k++) {
        result = literal_binary(ev, OPERATOR_MUL, result, make_integer(n - k));
        if (call->args[1].kind)
            result = literal_binary(ev, OPERATOR_FLOORDIV, result, make_integer(k + 1));
    }
    return result;
}

static value integer_root(evaluator *ev, const builtin_call *call)
{
    int64_t n = natural(ev, call->args[0]);
    big root = (big)sqrt((double)n) + 1;
    while (root * root > n)
        root--;
    return make_integer(root);
}

static value gcd(evaluator *ev, const builtin_call *call)
{
    big a = 0;
    for (uint32_t k = 0; k < call->rest.positional.count; k++)
        for (big b = need_integer(ev, call->rest.positional.items[k], "the argument"); b;) {
            big rest = a % b;
            a = b;
            b = rest;
        }
    return make_integer(a < 0 ? -a : a);
}

static value product(evaluator *ev, const builtin_call *call)
{
    const group *items = as_list(ev, call->args[0]).group;
    value result = call->args[1].kind ? call->args[1] : make_integer(1);
    for (uint32_t k = 0; k < items->count; k++)
        result = apply_binary(ev, OPERATOR_MUL, result, items->items[k]);
    return result;
}

#define UNARY(name) {"math." #name, "x", unary, CALL_##name},
#define BINARY(name) {"math." #name, "x y", binary, CALL_##name},
#define ROUNDING(name) {"math." #name, "x", rounding, CALL_##name},

/* clang-format off */
const builtin math_builtins[] = {
    UNARY_FUNCTIONS(UNARY) BINARY_FUNCTIONS(BINARY) ROUNDINGS(ROUNDING)
    {"math.log", "x base?", logarithm, 0},
    {"math.hypot", "*", hypotenuse, 0},
    {"math.isnan", "x", classify, FP_NAN},
    {"math.isinf", "x", classify, FP_INFINITE},
    {"math.isfinite", "x", classify, FP_NORMAL},
    {"math.factorial", "n", choose, 0},
    {"math.comb", "n k", choose, 0},
    {"math.isqrt", "n", integer_root, 0},
    {"math.gcd", "*", gcd, 0},
    {"math.prod", "iterable start?", product, 0},
    {0},
};
/* clang-format on */
