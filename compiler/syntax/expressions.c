/* Operators, calls, subscripts and lambdas, from the tightest binding to the loosest. */
#include "parser.h"

bool starts_expression(const token *t)
{
    static const char *const starters[] = {"(",     "[",    "{",     "-",   "+",
                                           "~",     "*",    "...",   "not", "lambda",
                                           "await", "True", "False", "None"};
    for (size_t i = 0; i < TINCT_COUNT(starters); i++)
        if (is_symbol(t, starters[i]))
            return true;
    return t->kind == TOKEN_NAME || t->kind == TOKEN_NUMBER || t->kind == TOKEN_STRING ||
           t->kind == TOKEN_FSTRING_START;
}

static node *parse_slice(parser *p);

/* commas(item): item ("," item)* [","], which is a tuple if it has a comma */
static node *parse_commas(parser *p, node *(*parse_item)(parser *))
{
    const token *start = p->next;
    node *first = parse_item(p);
    if (!is_symbol(p->next, ","))
        return first;
    node *tuple = start_node(p, NODE_TUPLE);
    tuple->at = start->at;
    add_node(p, &tuple->items, first);
    while (accept_symbol(p, ",") &&
           (starts_expression(p->next) || (parse_item == parse_slice && is_symbol(p->next, ":"))))
        add_node(p, &tuple->items, parse_item(p));
    return finish_node(p, tuple);
}

/* prefixed: ("*" | "**") expression */
node *parse_prefixed(parser *p, node_kind kind)
{
    node *n = start_node(p, kind);
    p->next++;
    n->value = parse_expression(p);
    return finish_node(p, n);
}

/* argument: prefixed | NAME "=" expression | named [comprehension] */
static node *parse_argument(parser *p)
{
    if (is_symbol(p->next, "**"))
        return parse_prefixed(p, NODE_DOUBLE_STARRED);
    if (p->next->kind == TOKEN_NAME && is_symbol(p->next + 1, "=")) {
        node *keyword = start_node(p, NODE_KEYWORD);
        keyword->text = expect_name(p);
        p->next++;
        keyword->value = parse_expression(p);
        return finish_node(p, keyword);
    }
    node *value = parse_star_named(p);
    return at_comprehension(p) ? parse_comprehension(p, NODE_GENERATOR, value->at, value) : value;
}

/* arguments: [argument ("," argument)* [","]] ")" */
void parse_arguments(parser *p, node_list *arguments)
{
    bool named = false;
    while (!is_symbol(p->next, ")")) {
        node *argument = parse_argument(p);
        if (argument->kind == NODE_KEYWORD || argument->kind == NODE_DOUBLE_STARRED)
            named = true;
        else if (named && argument->kind != NODE_STARRED)
            raise_at(p->arena, argument->at,
                     "syntax error: a positional argument follows a keyword argument");
        add_node(p, arguments, argument);
        if (!accept_symbol(p, ","))
            break;
    }
    if (!accept_symbol(p, ")"))
        expected(p, "`,` or `)`");
}

/* slice: star_named | [expression] ":" [expression] [":" [expression]] */
static node *parse_slice(parser *p)
{
    node *lower = is_symbol(p->next, ":") ? NULL : parse_star_named(p);
    if (!is_symbol(p->next, ":"))
        return lower;
    node *slice = start_node(p, NODE_SLICE);
    p->next++;
    slice->left = lower;
    if (starts_expression(p->next))
        slice->right = parse_expression(p);
    if (accept_symbol(p, ":") && starts_expression(p->next))
        slice->value = parse_expression(p);
    return finish_node(p, slice);
}

/* primary: atom ("." NAME | "(" arguments | "[" commas(slice) "]")* */
static node *parse_primary(parser *p)
{
    node *value = parse_atom(p);
    for (;;) {
        node *outer;
        if (accept_symbol(p, ".")) {
            outer = start_node(p, NODE_ATTRIBUTE);
            outer->text = expect_name(p);
        } else if (accept_symbol(p, "(")) {
            outer = start_node(p, NODE_CALL);
            outer->at = value->at;
            parse_arguments(p, &outer->items);
        } else if (accept_symbol(p, "[")) {
            outer = start_node(p, NODE_SUBSCRIPT);
            outer->at = value->at;
            outer->right = parse_commas(p, parse_slice);
            expect_symbol(p, "]");
        } else {
            return value;
        }
        outer->value = value;
        value = finish_node(p, outer);
    }
}

static node *parse_operation(parser *p, node_kind kind, operator_kind op, node *left,
                             node *(*parse_operand)(parser *))
{
    node *n = start_node(p, kind);
    p->next++;
    n->op = op;
    n->left = left;
    descend(p);
    *(left ? &n->right : &n->value) = parse_operand(p);
    ascend(p);
    return finish_node(p, n);
}

/* factor: ("-" | "+" | "~" | "await") factor | primary ["**" factor] */
static node *parse_factor(parser *p)
{
    for (operator_kind op = OPERATOR_NEG; op <= OPERATOR_INVERT; op++)
        if (is_symbol(p->next, operator_spelling(op)))
            return parse_operation(p, NODE_UNARY, op, NULL, parse_factor);
    if (is_symbol(p->next, "await"))
        return unsupported_node(
            p, parse_operation(p, NODE_UNARY, OPERATOR_NONE, NULL, parse_factor)->at, "await");
    descend(p);
    node *base = parse_primary(p);
    ascend(p);
    if (is_symbol(p->next, "**"))
        return parse_operation(p, NODE_BINARY, OPERATOR_POW, base, parse_factor);
    return base;
}

/* Zero for a token that is not a left-associative operator. */
static int precedence(const token *t)
{
    static const uint8_t levels[OPERATOR_COUNT] = {
        [OPERATOR_BIT_OR] = 1, [OPERATOR_BIT_XOR] = 2, [OPERATOR_BIT_AND] = 3,  [OPERATOR_SHL] = 4,
        [OPERATOR_SHR] = 4,    [OPERATOR_ADD] = 5,     [OPERATOR_SUB] = 5,      [OPERATOR_MUL] = 6,
        [OPERATOR_MATMUL] = 6, [OPERATOR_DIV] = 6,     [OPERATOR_FLOORDIV] = 6, [OPERATOR_MOD] = 6};
    return t->assigns ? 0 : levels[t->op];
}

/* binary: factor (operator factor)*, of the operators whose precedence is above `floor` */
static node *parse_binary(parser *p, int floor)
{
    node *left = parse_factor(p);
    while (precedence(p->next) > floor) {
        node *n = start_node(p, NODE_BINARY);
        n->op = p->next->op;
        n->left = left;
        n->right = parse_binary(p, precedence(p->next++));
        left = finish_node(p, n);
    }
    return left;
}

/* comparator: "==" | "!=" | "<" | "<=" | ">" | ">=" | "is" ["not"] | ["not"] "in" */
static operator_kind accept_comparator(parser *p)
{
    if (p->next->op >= OPERATOR_EQ)
        return p->next++->op;
    if (accept_symbol(p, "is"))
        return accept_symbol(p, "not") ? OPERATOR_IS_NOT : OPERATOR_IS;
    if (is_symbol(p->next, "not") && is_symbol(p->next + 1, "in")) {
        p->next += 2;
        return OPERATOR_NOT_IN;
    }
    return accept_symbol(p, "in") ? OPERATOR_IN : OPERATOR_NONE;
}

/* inversion: "not" inversion | binary (comparator binary)* */
static node *parse_inversion(parser *p)
{
    if (is_symbol(p->next, "not"))
        return parse_operation(p, NODE_UNARY, OPERATOR_NOT, NULL, parse_inversion);
    node *left = parse_binary(p, 0);
    node *chain = NULL;
    for (;;) {
        const token *start = p->next;
        operator_kind op = accept_comparator(p);
        if (!op)
            return chain ? finish_node(p, chain) : left;
        if (!chain) {
            chain = start_node(p, NODE_COMPARE);
            chain->at = start->at;
            chain->left = left;
        }
        node *comparand = start_node(p, NODE_COMPARAND);
        comparand->at = start->at;
        comparand->op = op;
        comparand->value = parse_binary(p, 0);
        add_node(p, &chain->items, finish_node(p, comparand));
    }
}

/* logical: operand (op operand)* */
static node *parse_logical(parser *p, operator_kind op, node *(*parse_operand)(parser *))
{
    node *first = parse_operand(p);
    if (!is_symbol(p->next, operator_spelling(op)))
        return first;
    node *n = start_node(p, NODE_LOGICAL);
    n->op = op;
    add_node(p, &n->items, first);
    while (accept_symbol(p, operator_spelling(op)))
        add_node(p, &n->items, parse_operand(p));
    return finish_node(p, n);
}

/* conjunction: inversion ("and" inversion)* */
static node *parse_conjunction(parser *p)
{
    return parse_logical(p, OPERATOR_AND, parse_inversion);
}

/* disjunction: conjunction ("or" conjunction)* */
node *parse_disjunction(parser *p)
{
    return parse_logical(p, OPERATOR_OR, parse_conjunction);
}

/* parameter: NAME [":" star_named] ["=" expression] */
static node *parse_parameter(parser *p, parameter_kind kind, bool annotated)
{
    node *parameter = start_node(p, NODE_PARAMETER);
    parameter->parameter = kind;
    parameter->text = expect_name(p);
    if (annotated && accept_symbol(p, ":"))
        parameter->annotation = parse_star_named(p);
    if (kind < PARAMETER_STAR && accept_symbol(p, "="))
        parameter->value = parse_expression(p);
    return finish_node(p, parameter);
}

static void add_parameter(const parser *p, node_list *parameters, node *added)
{
    enum { MOST = 1000 };
    if (parameters->count == MOST)
        raise_limit_at(p->arena, added->at, "a function may have at most %d parameters", MOST);
    for (uint32_t i = 0; i < parameters->count; i++) {
        const node *earlier = parameters->items[i];
        if (strcmp(earlier->text, added->text) == 0)
            raise_at(p->arena, added->at, "syntax error: two parameters are named `%s`",
                     added->text);
        if (earlier->parameter == PARAMETER_DOUBLE_STAR)
            raise_at(p->arena, added->at, "syntax error: no parameter may follow `**%s`",
                     earlier->text);
        if (earlier->value && !added->value && added->parameter == PARAMETER_PLAIN)
            raise_at(p->arena, added->at,
                     "syntax error: a parameter without a default follows one with a default");
    }
    add_node(p, parameters, added);
}

/* parameters: (("/" | "*" [parameter] | ["**"] parameter) [","])* closer */
void parse_parameters(parser *p, node_list *parameters, const char *closer)
{
    bool annotated = *closer == ')';
    parameter_kind kind = PARAMETER_PLAIN;
    while (!is_symbol(p->next, closer)) {
        if (kind == PARAMETER_PLAIN && accept_symbol(p, "/")) {
            for (uint32_t i = 0; i < parameters->count; i++)
                if (parameters->items[i]->parameter == PARAMETER_PLAIN)
                    parameters->items[i]->parameter = PARAMETER_POSITIONAL_ONLY;
        } else if (kind == PARAMETER_PLAIN && accept_symbol(p, "*")) {
            kind = PARAMETER_KEYWORD_ONLY;
            if (!is_symbol(p->next, ","))
                add_parameter(p, parameters, parse_parameter(p, PARAMETER_STAR, annotated));
        } else {
            parameter_kind own = accept_symbol(p, "**") ? PARAMETER_DOUBLE_STAR : kind;
            add_parameter(p, parameters, parse_parameter(p, own, annotated));
        }
        if (!accept_symbol(p, ","))
            break;
    }
    expect_symbol(p, closer);
}

/* lambda: "lambda" parameters expression */
static node *parse_lambda(parser *p)
{
    node *lambda = start_node(p, NODE_LAMBDA);
    lambda->text = "<lambda>";
    p->next++;
    descend(p);
    parse_parameters(p, &lambda->items, ":");
    node *result = start_node(p, NODE_RETURN);
    result->value = parse_expression(p);
    ascend(p);
    add_node(p, &lambda->body, finish_node(p, result));
    return finish_node(p, lambda);
}

/* expression: lambda | disjunction ["if" disjunction "else" expression] */
node *parse_expression(parser *p)
{
    if (is_symbol(p->next, "lambda"))
        return parse_lambda(p);
    node *value = parse_disjunction(p);
    if (!is_symbol(p->next, "if"))
        return value;
    node *ternary = start_node(p, NODE_TERNARY);
    p->next++;
    ternary->left = value;
    ternary->test = parse_disjunction(p);
    expect_symbol(p, "else");
    descend(p);
    ternary->right = parse_expression(p);
    ascend(p);
    return finish_node(p, ternary);
}

/* named: [NAME ":="] expression */
node *parse_named(parser *p)
{
    if (p->next->kind != TOKEN_NAME || !is_symbol(p->next + 1, ":="))
        return parse_expression(p);
    node *name = parse_name(p);
    node *walrus = start_node(p, NODE_WALRUS);
    p->next++;
    walrus->target = name;
    walrus->value = parse_expression(p);
    return finish_node(p, walrus);
}

/* star_named: prefixed | named */
node *parse_star_named(parser *p)
{
    return is_symbol(p->next, "*") ? parse_prefixed(p, NODE_STARRED) : parse_named(p);
}

/* expressions: commas(star_named) */
node *parse_expressions(parser *p)
{
    return parse_commas(p, parse_star_named);
}

/* values: expressions | "yield" ["from"] [expressions] */
node *parse_values(parser *p)
{
    if (!is_symbol(p->next, "yield"))
        return parse_expressions(p);
    node *yield = unsupported_node(p, p->next++->at, "yield");
    if (accept_symbol(p, "from") || starts_expression(p->next))
        parse_expressions(p);
    return yield;
}

/* target: ["*"] factor */
static node *parse_any_target(parser *p)
{
    return is_symbol(p->next, "*")
               ? parse_operation(p, NODE_STARRED, OPERATOR_NONE, NULL, parse_factor)
               : parse_factor(p);
}

node *parse_target(parser *p)
{
    node *target = parse_any_target(p);
    require_target(p, target);
    return target;
}

/* targets: commas(target) */
node *parse_targets(parser *p)
{
    node *targets = parse_commas(p, parse_any_target);
    require_target(p, targets);
    return targets;
}
