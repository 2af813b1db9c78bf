/* `if`, and the expressions that evaluate an operand only sometimes. */
#include "compiler/eval/draft.h"

/* An operand this short, with no effects, is computed whether or not it is wanted. */
enum { MAX_SPECULATED = 32 };

static bool decides_now(const evaluator *ev, const node *test)
{
    return !ev->frame->emits || ev->frame->static_depth || ev->static_call == test;
}

static bool is_cheap(evaluator *ev, tinct_ref first)
{
    if (next_ref(ev) - first > MAX_SPECULATED)
        return false;
    for (tinct_ref at = first; at < next_ref(ev); at++) {
        tinct_op op = inst_at(ev, at)->op;
        bool is_library_maths = op >= TINCT_OP_EXP && op <= TINCT_OP_POW;
        if (is_library_maths || (tinct_ops[op].effect != TINCT_EFFECT_PURE && op != TINCT_OP_GET))
            return false;
    }
    return true;
}

/* Keeps the scalars of `v` in variables that are declared before the open `if`. */
static value carry_out(evaluator *ev, value v, tinct_ref branch)
{
    if (v.kind == VALUE_SCALAR || is_place(v)) {
        v = read_value(ev, v);
        tinct_ref first = next_ref(ev);
        value variable = emit_variable(ev, emit_bits(ev, v.type, 0));
        hoist_before(ev, first, branch);
        write_value(ev, variable, v);
        return variable;
    }
    if (!is_compound(v) && !is_sequence(v))
        return v;
    value copy = copy_group(ev, v);
    for (uint32_t k = 0; k < v.group->count; k++) {
        value item = v.group->items[k];
        if (is_compound(v) && is_literal(item))
            item = cast_number(ev, item, number_type(ev, item));
        copy.group->items[k] = carry_out(ev, item, branch);
    }
    return copy;
}

/* Ends the `if` around an operand. The result is the operand where the branch was taken. */
static value end_guard(evaluator *ev, value branch, value operand)
{
    if (is_cheap(ev, branch.ref + 1)) {
        *inst_at(ev, branch.ref) = (tinct_inst){.op = TINCT_OP_CONST, .type = TINCT_U1};
        ev->draft->branches--;
        ev->draft->regions--;
        return operand;
    }
    operand = carry_out(ev, operand, branch.ref);
    emit_end_if(ev);
    return read_value(ev, operand);
}

static value evaluate_guarded(evaluator *ev, value condition, const node *operand)
{
    value branch = emit_if(ev, condition);
    tinct_ref outer = ev->frame->guard;
    ev->frame->guard = outer ? outer : branch.ref;
    value result = evaluate(ev, operand);
    ev->frame->guard = outer;
    return end_guard(ev, branch, result);
}

/* Outside a kernel, only a comprehension has a block's scope. */
static void bind_beyond_comprehensions(evaluator *ev, const char *name, value v)
{
    scope *inner = ev->frame->scope;
    while (ev->frame->scope->kind == SCOPE_BLOCK)
        ev->frame->scope = ev->frame->scope->parent;
    bind_name(ev, name, v);
    ev->frame->scope = inner;
}

value evaluate_walrus(evaluator *ev, const node *walrus)
{
    value v = evaluate(ev, walrus->value);
    const char *name = walrus->target->text;
    if (ev->frame->emits && ev->frame->guard && !find_local(ev, name).kind)
        bind_name(ev, name, carry_out(ev, declare_value(ev, v), ev->frame->guard));
    else if (ev->frame->emits)
        assign_target(ev, walrus->target, v, ev->static_call == walrus->value);
    else
        bind_beyond_comprehensions(ev, name, v);
    return evaluate(ev, walrus->target);
}

static bool is_run_time(value v)
{
    return v.kind == VALUE_SCALAR || v.kind == VALUE_TENSOR;
}

value evaluate_logical(evaluator *ev, const node *expression)
{
    bool is_and = expression->op == OPERATOR_AND;
    value result = evaluate(ev, expression->items.items[0]);
    for (uint32_t k = 1; k < expression->items.count; k++) {
        const node *operand = expression->items.items[k];
        if (!is_run_time(result)) {
            if (need_truth(ev, result) != is_and)
                break;
            result = evaluate(ev, operand);
            continue;
        }
        value next;
        if (result.kind == VALUE_TENSOR) {
            result = apply_cast(ev, result, TINCT_U1);
            next = apply_cast(ev, evaluate(ev, operand), TINCT_U1);
        } else {
            value holds = as_condition(ev, result);
            next = evaluate_guarded(ev, is_and ? holds : apply_unary(ev, OPERATOR_NOT, holds),
                                    operand);
        }
        ev->at = expression->at;
        result = apply_binary(ev, expression->op, result, next);
    }
    return result;
}

value evaluate_comparison(evaluator *ev, const node *expression)
{
    value left = evaluate(ev, expression->left);
    value result = ABSENT;
    for (uint32_t k = 0; k < expression->items.count; k++) {
        if (k && !is_run_time(result) && !need_truth(ev, result))
            break;
        const node *comparand = expression->items.items[k];
        value right = result.kind == VALUE_SCALAR
                          ? evaluate_guarded(ev, as_condition(ev, result), comparand->value)
                          : evaluate(ev, comparand->value);
        ev->at = comparand->at;
        if ((comparand->op == OPERATOR_IS || comparand->op == OPERATOR_IS_NOT) &&
            !decides_now(ev, expression))
            fail_with(ev, ERROR_SYNTAX, "in a kernel, '%s' works only within ti.static",
                      operator_spelling(comparand->op));
        value holds = apply_binary(ev, comparand->op, left, right);
        result = is_run_time(result) ? apply_binary(ev, OPERATOR_AND, result, holds) : holds;
        left = right;
    }
    return result;
}

value evaluate_ternary(evaluator *ev, const node *expression)
{
    value test = evaluate(ev, expression->test);
    if (decides_now(ev, expression->test) && as_literal(ev, test).kind != VALUE_SCALAR)
        return evaluate_place(ev, need_truth(ev, test) ? expression->left : expression->right);
    value holds = as_condition(ev, test);
    value left = evaluate_guarded(ev, holds, expression->left);
    value right = evaluate_guarded(ev, apply_unary(ev, OPERATOR_NOT, holds), expression->right);
    ev->at = expression->at;
    if (is_literal(test) && is_literal(left) && is_literal(right))
        return need_truth(ev, test) ? left : right;
    return apply_select(ev, holds, left, right);
}

flow execute_if(evaluator *ev, const node *statement)
{
    value test = evaluate(ev, statement->test);
    if (decides_now(ev, statement->test))
        return execute_block(ev, need_truth(ev, test) ? &statement->body : &statement->orelse);
    emit_if(ev, as_condition(ev, test));
    execute_block(ev, &statement->body);
    if (statement->orelse.count) {
        ev->at = statement->at;
        emit_plain(ev, TINCT_OP_ELSE, TINCT_VOID);
        execute_block(ev, &statement->orelse);
    }
    emit_end_if(ev);
    return FLOW_NEXT;
}
