/* Statements that hold no block. */
#include "parser.h"

static void require_single_target(const parser *p, const node *target)
{
    if (target->kind != NODE_NAME && target->kind != NODE_ATTRIBUTE &&
        target->kind != NODE_SUBSCRIPT)
        raise_at(p->arena, target->at,
                 "syntax error: this assignment needs a name, an attribute or a subscript");
}

/* assignment: values (":" expression ["=" values] | operator "=" values | ("=" values)*) */
static node *parse_assignment(parser *p)
{
    node *n = start_node(p, NODE_EXPRESSION);
    node *first = parse_values(p);
    if (accept_symbol(p, ":")) {
        require_single_target(p, first);
        n->kind = NODE_ANNOTATED;
        n->target = first;
        n->annotation = parse_expression(p);
        n->value = accept_symbol(p, "=") ? parse_values(p) : NULL;
    } else if (p->next->assigns) {
        require_single_target(p, first);
        n->kind = NODE_AUGMENTED;
        n->at = p->next->at;
        n->op = p->next++->op;
        n->target = first;
        n->value = parse_values(p);
    } else {
        for (n->value = first; accept_symbol(p, "="); n->value = parse_values(p)) {
            require_target(p, n->value);
            n->kind = NODE_ASSIGN;
            add_node(p, &n->items, n->value);
        }
    }
    return n;
}

/* dotted: NAME ("." NAME)* */
static const char *parse_dotted(parser *p, tinct_text *name)
{
    tinct_appendf(name, "%s", expect_name(p));
    while (accept_symbol(p, "."))
        tinct_appendf(name, ".%s", expect_name(p));
    return name->chars;
}

/* aliases: dotted ["as" NAME] ("," dotted ["as" NAME])* */
static void parse_aliases(parser *p, node *n)
{
    do {
        node *alias = start_node(p, NODE_ALIAS);
        alias->text = parse_dotted(p, &(tinct_text){.arena = p->arena});
        if (accept_symbol(p, "as"))
            alias->target = parse_name(p);
        add_node(p, &n->items, finish_node(p, alias));
    } while (accept_symbol(p, ",") && !is_symbol(p->next, ")"));
}

/* "from" ("."* dotted | "."+) "import" ("*" | aliases | "(" aliases [","] ")") */
static void parse_from(parser *p, node *n)
{
    tinct_text module = {.arena = p->arena};
    while (is_symbol(p->next, ".") || is_symbol(p->next, "..."))
        tinct_appendf(&module, "%s", p->next++->text);
    n->text = module.size && is_symbol(p->next, "import") ? module.chars : parse_dotted(p, &module);
    expect_symbol(p, "import");
    if (is_symbol(p->next, "*")) {
        node *all = start_node(p, NODE_ALIAS);
        all->text = p->next++->text;
        add_node(p, &n->items, all);
        return;
    }
    bool bracketed = accept_symbol(p, "(");
    parse_aliases(p, n);
    if (bracketed)
        expect_symbol(p, ")");
}

/* "return" [expressions] */
static void parse_return(parser *p, node *n)
{
    if (starts_expression(p->next))
        n->value = parse_expressions(p);
}

/* "assert" expression ["," expression] */
static void parse_assert(parser *p, node *n)
{
    n->test = parse_expression(p);
    if (accept_symbol(p, ","))
        n->value = parse_expression(p);
}

/* "raise" [expression ["from" expression]] */
static void parse_raise(parser *p, node *n)
{
    if (!starts_expression(p->next))
        return;
    n->value = parse_expression(p);
    if (accept_symbol(p, "from"))
        n->right = parse_expression(p);
}

/* "del" target ("," target)* [","] */
static void parse_delete(parser *p, node *n)
{
    do {
        add_node(p, &n->items, parse_target(p));
    } while (accept_symbol(p, ",") && starts_expression(p->next));
}

/* ("global" | "nonlocal") NAME ("," NAME)* */
static void parse_names(parser *p, node *n)
{
    do {
        add_node(p, &n->items, parse_name(p));
    } while (accept_symbol(p, ","));
}

/* "type" NAME ..., of which nothing is kept */
static node *skip_type_alias(parser *p)
{
    node *alias = unsupported_node(p, p->next->at, "a type alias");
    while (p->next->kind != TOKEN_NEWLINE && !is_symbol(p->next, ";"))
        p->next++;
    return alias;
}

/* simple: assignment | a statement that starts with its keyword */
static node *parse_simple(parser *p)
{
    static const struct {
        const char *keyword;
        node_kind kind;
        void (*parse_rest)(parser *p, node *n);
    } forms[] = {
        {"pass", NODE_PASS, NULL},
        {"break", NODE_BREAK, NULL},
        {"continue", NODE_CONTINUE, NULL},
        {"return", NODE_RETURN, parse_return},
        {"assert", NODE_ASSERT, parse_assert},
        {"raise", NODE_RAISE, parse_raise},
        {"del", NODE_DELETE, parse_delete},
        {"global", NODE_GLOBAL, parse_names},
        {"nonlocal", NODE_NONLOCAL, parse_names},
        {"import", NODE_IMPORT, parse_aliases},
        {"from", NODE_IMPORT_FROM, parse_from},
    };
    for (size_t i = 0; i < TINCT_COUNT(forms); i++)
        if (is_symbol(p->next, forms[i].keyword)) {
            node *n = start_node(p, forms[i].kind);
            p->next++;
            if (forms[i].parse_rest)
                forms[i].parse_rest(p, n);
            return n;
        }
    if (is_soft_keyword(p->next, "type") && p->next[1].kind == TOKEN_NAME)
        return skip_type_alias(p);
    return parse_assignment(p);
}

/* simple_statements: simple (";" simple)* [";"] NEWLINE */
void parse_simple_statements(parser *p, node_list *block)
{
    do {
        add_node(p, block, finish_node(p, parse_simple(p)));
    } while (accept_symbol(p, ";") && p->next->kind != TOKEN_NEWLINE);
    if (!accept_token(p, TOKEN_NEWLINE))
        expected(p, "the end of the line");
}
