/* The functions of `ti` that kernels call, and ti.init. */
#include "compiler/eval/builtin.h"
#include "compiler/eval/draft.h"

static void need_kernel(evaluator *ev, const char *what)
{
    if (!ev->draft)
        fail_with(ev, ERROR_SYNTAX, "%s works only in a kernel", what);
}

static value each_unary(evaluator *ev, int op, const value *operands)
{
    return number_function(ev, op, operands[0], ABSENT);
}

static value each_binary(evaluator *ev, int op, const value *operands)
{
    return number_function(ev, op, operands[0], operands[1]);
}

/* The second argument, which only the roundings take, is the result's type. */
static value unary(evaluator *ev, const builtin_call *call)
{
    value result = map_elements(ev, each_unary, call->variant, call->args, 1);
    return is_given(call->args[1]) ? apply_cast(ev, result, need_scalar_type(ev, call->args[1]))
                                   : result;
}

static value fold(evaluator *ev, const builtin_call *call)
{
    value result = call->args[0];
    for (uint32_t k = 0; k < call->rest.positional.count; k++)
        result = map_elements(ev, each_binary, call->variant,
                              (value[]){result, call->rest.positional.items[k]}, 2);
    return result;
}

static value binary(evaluator *ev, const builtin_call *call)
{
    return map_elements(ev, each_binary, call->variant, call->args, 2);
}

static value power(evaluator *ev, const builtin_call *call)
{
    return apply_binary(ev, OPERATOR_POW, call->args[0], call->args[1]);
}

static value choose(evaluator *ev, const builtin_call *call)
{
    return apply_select(ev, call->args[0], as_tensor(ev, call->args[1]),
                        as_tensor(ev, call->args[2]));
}

/* As in C: the quotient is truncated, and the remainder has the dividend's sign. */
static value each_raw(evaluator *ev, int op, const value *operands)
{
    value a = operands[0];
    value b = operands[1];
    if (tinct_type_is_float(promote(number_type(ev, a), number_type(ev, b)))) {
        if (op == OPERATOR_MOD)
            fail_with(ev, ERROR_TYPE, "ti.raw_mod takes integers");
        return number_binary(ev, OPERATOR_DIV, a, b);
    }
    value rest = number_binary(ev, OPERATOR_MOD, a, b);
    value zero = make_integer(0);
    value a_negative = number_binary(ev, OPERATOR_LT, a, zero);
    value opposed =
        number_binary(ev, OPERATOR_NE, a_negative, number_binary(ev, OPERATOR_LT, b, zero));
    value floored =
        number_binary(ev, OPERATOR_AND, opposed, number_binary(ev, OPERATOR_NE, rest, zero));
    if (op == OPERATOR_MOD)
        return number_select(ev, floored, number_binary(ev, OPERATOR_SUB, rest, b), rest);
    return number_binary(ev, OPERATOR_ADD, number_binary(ev, OPERATOR_FLOORDIV, a, b), floored);
}

static value raw(evaluator *ev, const builtin_call *call)
{
    return map_elements(ev, each_raw, call->variant, call->args, 2);
}

static value each_bit_shr(evaluator *ev, int unused, const value *operands)
{
    (void)unused;
    tinct_type type = number_type(ev, operands[0]);
    tinct_type bits = tinct_type_is_signed(type) ? type + (TINCT_U8 - TINCT_I8) : type;
    value shifted =
        number_binary(ev, OPERATOR_SHR, cast_number(ev, operands[0], bits), operands[1]);
    shifted.type = is_literal(shifted) ? bits : shifted.type;
    return cast_number(ev, shifted, type);
}

static value bit_shr(evaluator *ev, const builtin_call *call)
{
    return map_elements(ev, each_bit_shr, 0, call->args, 2);
}

static value each_bit_cast(evaluator *ev, int type, const value *operands)
{
    tinct_type from = number_type(ev, operands[0]);
    if (tinct_type_size(from) != tinct_type_size(type) || from == TINCT_U1 || type == TINCT_U1)
        fail_with(ev, ERROR_TYPE, "ti.bit_cast needs types of one width, not %s and %s",
                  tinct_type_name(from), tinct_type_name(type));
    value number = cast_number(ev, operands[0], from);
    if (ev->draft)
        return EMIT(ev, TINCT_OP_BITCAST, type, number);
    return cast_number(ev, literal_from_bits(type, literal_bits(number, from)), type);
}

static value bit_cast(evaluator *ev, const builtin_call *call)
{
    return map_elements(ev, each_bit_cast, need_scalar_type(ev, call->args[1]), call->args, 1);
}

static value each_filled(evaluator *ev, int filler, const value *operands)
{
    return cast_number(ev, make_integer(filler), number_type(ev, operands[0]));
}

static value filled_like(evaluator *ev, const builtin_call *call)
{
    return map_elements(ev, each_filled, call->variant, call->args, 1);
}

static value atomic(evaluator *ev, const builtin_call *call)
{
    need_kernel(ev, "an atomic operation");
    if (!is_assignable(call->args[0]))
        fail_with(ev, ERROR_SYNTAX, "an atomic operation changes a variable or an element, not %s",
                  describe_value(ev, call->args[0]));
    return update_value(ev, call->variant, call->args[0], call->args[1]);
}

static value random_number(evaluator *ev, const builtin_call *call)
{
    need_kernel(ev, "ti.random");
    return draw_random(ev, is_given(call->args[0]) ? need_scalar_type(ev, call->args[0])
                                                   : ev->compiler->options.default_fp);
}

static value static_one(evaluator *ev, value v)
{
    v = as_literal(ev, v);
    if (is_number(v) && !is_literal(v))
        fail_with(ev, ERROR_TYPE, "ti.static needs a compile-time value, not %s",
                  describe_value(ev, v));
    return v;
}

static value static_value(evaluator *ev, const builtin_call *call)
{
    value all = GROUP(ev, VALUE_LIST, static_one(ev, call->args[0]));
    for (uint32_t k = 0; k < call->rest.positional.count; k++)
        append_item(ev, all, static_one(ev, call->rest.positional.items[k]));
    return call->rest.positional.count ? all : all.group->items[0];
}

static value static_assert_that(evaluator *ev, const builtin_call *call)
{
    if (need_truth(ev, call->args[0]))
        return NONE;
    if (!is_given(call->args[1]))
        fail_with(ev, ERROR_ASSERTION, "ti.static_assert failed");
    fail_with(ev, ERROR_ASSERTION, "%s", static_text(format_value(ev, call->args[1], "", false)));
}

static value first_argument(evaluator *ev, const builtin_call *call)
{
    (void)ev;
    return call->args[0];
}

static value ndrange(evaluator *ev, const builtin_call *call)
{
    if (call->rest.positional.count > TINCT_IR_MAX_AXES)
        fail_with(ev, ERROR_LIMIT, "ti.ndrange has more than the limit of %d axes",
                  TINCT_IR_MAX_AXES);
    value box = make_group(ev, VALUE_BOX, NULL, 0);
    for (uint32_t k = 0; k < call->rest.positional.count; k++) {
        value axis = call->rest.positional.items[k];
        value pair =
            is_number(axis) ? GROUP(ev, VALUE_LIST, make_integer(0), axis) : as_list(ev, axis);
        if (pair.group->count != 2)
            fail_with(ev, ERROR_SYNTAX, "each axis of ti.ndrange is a stop, or a start and a stop");
        for (uint32_t end = 0; end < 2; end++) {
            value bound = read_value(ev, pair.group->items[end]);
            if (!is_number(bound) || tinct_type_is_float(number_type(ev, bound)))
                fail_with(ev, ERROR_TYPE, "a bound of ti.ndrange must be an integer, not %s",
                          describe_value(ev, bound));
            append_item(ev, box, bound);
        }
    }
    return box;
}

static value grouped(evaluator *ev, const builtin_call *call)
{
    value_kind kind = call->args[0].kind;
    if (kind != VALUE_BOX && kind != VALUE_FIELD && kind != VALUE_ARRAY && kind != VALUE_NODE &&
        kind != VALUE_OBJECT)
        fail_with(ev, ERROR_SYNTAX, "ti.grouped takes an ndrange, a field or an ndarray, not %s",
                  describe_value(ev, call->args[0]));
    return GROUP(ev, VALUE_GROUPED, call->args[0]);
}

static uint32_t positive_hint(evaluator *ev, value v, const char *name, uint32_t earlier)
{
    int64_t hint = is_given(v) ? need_integer(ev, v, name) : earlier;
    if (hint < 0 || hint > INT32_MAX)
        fail_with(ev, ERROR_VALUE, "%s is out of range", name);
    return (uint32_t)hint;
}

static value loop_config(evaluator *ev, const builtin_call *call)
{
    need_kernel(ev, "ti.loop_config");
    loop_options *next = &ev->draft->next_loop;
    next->block = positive_hint(ev, call->args[0], "block_dim", next->block);
    next->threads = positive_hint(ev, call->args[2], "parallelize", next->threads);
    next->serial |= need_truth(ev, call->args[1]) || next->threads == 1;
    return NONE;
}

/* Taichi's options that choose a device or tune its own compiler. The host decides such things. */
static bool is_ignored_option(evaluator *ev, const char *name)
{
    static const char ignored[] =
        " ad_stack_size advanced_optimization allow_nv_shader_extension arch async_mode "
        "auto_mesh_local_default_occupacy cache_loop_invariant_global_vars cfg_optimization "
        "cpu_block_dim_adaptive cpu_max_num_threads cuda_stack_limit debug default_cpu_block_dim "
        "default_gpu_block_dim default_up demote_dense_struct_fors demote_no_access_mesh_fors "
        "detect_read_only device_memory_GB device_memory_fraction dynamic_index enable_fallback "
        "excepthook experimental_auto_mesh_local flatten_if force_scalarize_matrix gdb_trigger "
        "gpu_max_reg half2_vectorization kernel_profiler log_level lower_access make_block_local "
        "make_cpu_multithreading_loop make_mesh_block_local make_thread_local max_block_dim "
        "mesh_localize_all_attr_mappings mesh_localize_from_end_mapping "
        "mesh_localize_to_end_mapping move_loop_invariant_outside_if num_compile_threads "
        "offline_cache offline_cache_cleaning_factor offline_cache_cleaning_policy "
        "offline_cache_file_path offline_cache_max_size_of_files opt_level "
        "optimize_mesh_reordered_mapping packed print_accessor_ir print_full_traceback print_ir "
        "print_ir_dbg_info print_kernel_amdgcn print_kernel_asm print_kernel_llvm_ir "
        "print_kernel_llvm_ir_optimized print_preprocessed_ir print_struct_llvm_ir "
        "quant_opt_atomic_demotion quant_opt_store_fusion real_matrix_scalarize require_version "
        "saturating_grid_dim short_circuit_operators simplify_after_lower_access "
        "simplify_before_lower_access timeline unrolling_limit use_llvm use_unified_memory verbose "
        "verbose_kernel_launches vk_api_version ";
    return strstr(ignored, tinct_format(ev->arena, " %s ", name)) != NULL;
}

static value init(evaluator *ev, const builtin_call *call)
{
    if (ev->draft)
        fail_with(ev, ERROR_SYNTAX, "a kernel cannot call ti.init");
    for (uint32_t k = 0; k < call->rest.keywords.entries.count; k++)
        if (!is_ignored_option(ev, call->rest.keywords.entries.items[k].key.text))
            fail_with(ev, ERROR_KEY, "ti.init has no option '%s'",
                      call->rest.keywords.entries.items[k].key.text);
    language_options options = ev->compiler->options;
    if (is_given(call->args[1]))
        options.default_fp = need_scalar_type(ev, call->args[1]);
    if (is_given(call->args[2]))
        options.default_ip = need_scalar_type(ev, call->args[2]);
    if (!tinct_type_is_float(options.default_fp) || !tinct_type_is_integer(options.default_ip))
        fail_with(ev, ERROR_TYPE,
                  "default_fp must be a float type, and default_ip an integer type");
    bool *switches[] = {&options.check_bounds, &options.fast_math, &options.fma};
    for (size_t k = 0; k < TINCT_COUNT(switches); k++)
        if (is_given(call->args[3 + k]))
            *switches[k] = need_truth(ev, call->args[3 + k]);
    if (is_given(call->args[6]))
        options.random_seed = (uint64_t)need_integer(ev, call->args[6], "random_seed");
    ev->compiler->options = options;
    return NONE;
}

const builtin lang_builtins[] = {
    {"ti.static", "&x *", static_value, 0},
    {"ti.static_assert", "cond msg?", static_assert_that, 0},
    {"ti.sqrt", "x", unary, TINCT_OP_SQRT},
    {"ti.exp", "x", unary, TINCT_OP_EXP},
    {"ti.log", "x", unary, TINCT_OP_LOG},
    {"ti.sin", "x", unary, TINCT_OP_SIN},
    {"ti.cos", "x", unary, TINCT_OP_COS},
    {"ti.tan", "x", unary, TINCT_OP_TAN},
    {"ti.asin", "x", unary, TINCT_OP_ASIN},
    {"ti.acos", "x", unary, TINCT_OP_ACOS},
    {"ti.tanh", "x", unary, TINCT_OP_TANH},
    {"ti.abs", "x", unary, TINCT_OP_ABS},
    {"abs", "x", unary, TINCT_OP_ABS},
    {"ti._popcount", "x", unary, TINCT_OP_POPCOUNT},
    {"ti._clz", "x", unary, TINCT_OP_CLZ},
    {"ti.floor", "x dtype?", unary, TINCT_OP_FLOOR},
    {"ti.ceil", "x dtype?", unary, TINCT_OP_CEIL},
    {"ti.round", "x dtype?", unary, TINCT_OP_ROUND},
    {"ti.min", "x *", fold, TINCT_OP_MIN},
    {"ti.max", "x *", fold, TINCT_OP_MAX},
    {"ti.atan2", "x1 x2", binary, TINCT_OP_ATAN2},
    {"ti.pow", "base exponent", power, 0},
    {"pow", "base exp", power, 0},
    {"ti.select", "cond x1 x2", choose, 0},
    {"ti.raw_div", "x1 x2", raw, OPERATOR_DIV},
    {"ti.raw_mod", "x1 x2", raw, OPERATOR_MOD},
    {"ti.bit_shr", "x1 x2", bit_shr, 0},
    {"ti.bit_cast", "obj dtype", bit_cast, 0},
    {"ti.zero", "x", filled_like, 0},
    {"ti.one", "x", filled_like, 1},
    {"ti.atomic_add", "&x y", atomic, TINCT_OP_ADD},
    {"ti.atomic_sub", "&x y", atomic, TINCT_OP_SUB},
    {"ti.atomic_mul", "&x y", atomic, TINCT_OP_MUL},
    {"ti.atomic_min", "&x y", atomic, TINCT_OP_MIN},
    {"ti.atomic_max", "&x y", atomic, TINCT_OP_MAX},
    {"ti.atomic_and", "&x y", atomic, TINCT_OP_AND},
    {"ti.atomic_or", "&x y", atomic, TINCT_OP_OR},
    {"ti.atomic_xor", "&x y", atomic, TINCT_OP_XOR},
    {"ti.random", "dtype?", random_number, 0},
    {"ti.ndrange", "*", ndrange, 0},
    {"ti.grouped", "x", grouped, 0},
    {"ti.assume_in_range", "val base low high", first_argument, 0},
    {"ti.loop_unique", "val covers?", first_argument, 0},
    {"ti.loop_config", "block_dim? serialize? parallelize? block_dim_adaptive? bit_vectorize?",
     loop_config, 0},
    {"ti.init",
     "arch? default_fp? default_ip? * check_out_of_bound? fast_math? fma? random_seed? **", init,
     0},
    {0},
};
