/* Statements that hold blocks. */
#include "parser.h"

/* block: ":" (NEWLINE INDENT statement+ DEDENT | simple_statements) */
static void parse_block(parser *p, node_list *block)
{
    expect_symbol(p, ":");
    if (!accept_token(p, TOKEN_NEWLINE)) {
        parse_simple_statements(p, block);
        return;
    }
    if (!accept_token(p, TOKEN_INDENT))
        expected(p, "an indented block");
    descend(p);
    while (!accept_token(p, TOKEN_DEDENT))
        parse_statement(p, block);
    ascend(p);
}

/* else: ["else" block] */
static void parse_else(parser *p, node *n)
{
    if (accept_symbol(p, "else"))
        parse_block(p, &n->orelse);
}

/* "if" named block ("elif" named block)* else */
static void parse_if(parser *p, node *n)
{
    node_list chain = {0};
    for (;;) {
        n->test = parse_named(p);
        parse_block(p, &n->body);
        add_node(p, &chain, n);
        if (!is_symbol(p->next, "elif"))
            break;
        add_node(p, &n->orelse, start_node(p, NODE_IF));
        n = n->orelse.items[0];
        p->next++;
    }
    parse_else(p, n);
    while (chain.count)
        finish_node(p, chain.items[--chain.count]);
}

/* "while" named block else */
static void parse_while(parser *p, node *n)
{
    n->test = parse_named(p);
    parse_block(p, &n->body);
    parse_else(p, n);
}

/* "for" targets "in" expressions block else */
static void parse_for(parser *p, node *n)
{
    n->target = parse_targets(p);
    expect_symbol(p, "in");
    n->value = parse_expressions(p);
    parse_block(p, &n->body);
    parse_else(p, n);
}

/* "try" block ("except" ["*"] [expression ["as" NAME]] block)* else ["finally" block] */
static void parse_try(parser *p, node *n)
{
    parse_block(p, &n->body);
    while (is_symbol(p->next, "except")) {
        node *handler = start_node(p, NODE_HANDLER);
        p->next++;
        if (accept_symbol(p, "*") || !is_symbol(p->next, ":"))
            handler->test = parse_expression(p);
        if (accept_symbol(p, "as"))
            handler->target = parse_name(p);
        parse_block(p, &handler->body);
        add_node(p, &n->items, finish_node(p, handler));
    }
    parse_else(p, n);
    if (accept_symbol(p, "finally"))
        parse_block(p, &n->finally);
    else if (!n->items.count)
        expected(p, "`except` or `finally`");
}

/* The token after the one that closes the bracket or the indent `open`. */
static const token *skip_group(const token *open)
{
    int depth = 0;
    do {
        const char *symbol = open->kind == TOKEN_SYMBOL ? open->text : "none";
        depth += open->kind == TOKEN_INDENT || strchr("([{", *symbol);
        depth -= open->kind == TOKEN_DEDENT || strchr(")]}", *symbol);
        open++;
    } while (depth);
    return open;
}

/* Whether a bracket encloses all the items of a `with`, and is not part of the first. */
static bool encloses_items(const token *open)
{
    if (!is_symbol(open, "(") || !is_symbol(skip_group(open), ":"))
        return false;
    for (const token *t = open + 1; !is_symbol(t, ")") && !is_symbol(t, "for"); t = skip_group(t))
        if (is_symbol(t, "as") || is_symbol(t, ","))
            return true;
    return false;
}

/* "with" (items | "(" items [","] ")") block, where an item is: expression ["as" target] */
static void parse_with(parser *p, node *n)
{
    bool bracketed = encloses_items(p->next) && accept_symbol(p, "(");
    do {
        node *item = start_node(p, NODE_WITH_ITEM);
        item->value = parse_expression(p);
        if (accept_symbol(p, "as"))
            item->target = parse_target(p);
        add_node(p, &n->items, finish_node(p, item));
    } while (accept_symbol(p, ",") && !is_symbol(p->next, ")"));
    if (bracketed)
        expect_symbol(p, ")");
    parse_block(p, &n->body);
}

/* title: NAME ["[" ... "]"], where the type parameters are dropped */
static void parse_title(parser *p, node *n)
{
    n->text = expect_name(p);
    if (is_symbol(p->next, "["))
        p->next = skip_group(p->next);
}

/* "def" title "(" parameters ["->" expression] block */
static void parse_def(parser *p, node *n)
{
    parse_title(p, n);
    expect_symbol(p, "(");
    parse_parameters(p, &n->items, ")");
    if (accept_symbol(p, "->"))
        n->annotation = parse_expression(p);
    parse_block(p, &n->body);
}

/* "class" title ["(" arguments] block */
static void parse_class(parser *p, node *n)
{
    parse_title(p, n);
    if (accept_symbol(p, "("))
        parse_arguments(p, &n->items);
    parse_block(p, &n->body);
}

/* "match" ... ":" NEWLINE INDENT ... DEDENT, of which nothing is kept */
static node *skip_match(parser *p)
{
    if (!is_soft_keyword(p->next, "match"))
        return NULL;
    const token *end = p->next;
    while (end->kind != TOKEN_NEWLINE)
        end++;
    if (!is_symbol(end - 1, ":") || end[1].kind != TOKEN_INDENT)
        return NULL;
    node *match = unsupported_node(p, p->next->at, "match");
    p->next = skip_group(end + 1);
    return match;
}

/* compound: a statement that starts with its keyword; NULL if none starts here */
static node *parse_compound(parser *p)
{
    static const struct {
        const char *keyword;
        node_kind kind;
        void (*parse_rest)(parser *p, node *n);
    } forms[] = {
        {"if", NODE_IF, parse_if},          {"while", NODE_WHILE, parse_while},
        {"for", NODE_FOR, parse_for},       {"try", NODE_TRY, parse_try},
        {"with", NODE_WITH, parse_with},    {"def", NODE_DEF, parse_def},
        {"class", NODE_CLASS, parse_class},
    };
    for (size_t i = 0; i < TINCT_COUNT(forms); i++)
        if (is_symbol(p->next, forms[i].keyword)) {
            node *n = start_node(p, forms[i].kind);
            p->next++;
            forms[i].parse_rest(p, n);
            return n;
        }
    return skip_match(p);
}

/* statement: ("@" named NEWLINE)* ["async"] compound | simple_statements */
void parse_statement(parser *p, node_list *block)
{
    if (p->next->kind == TOKEN_INDENT)
        raise_at(p->arena, p->next->at, "syntax error: unexpected indentation");
    node_list decorators = {0};
    while (accept_symbol(p, "@")) {
        add_node(p, &decorators, parse_named(p));
        if (!accept_token(p, TOKEN_NEWLINE))
            expected(p, "the end of the line");
    }
    bool asynchronous = accept_symbol(p, "async");
    if (decorators.count && !is_symbol(p->next, "def") && !is_symbol(p->next, "class"))
        expected(p, "`def` or `class` after a decorator");
    node *n = parse_compound(p);
    if (n && decorators.count)
        n->decorators = decorators;
    if (n)
        add_node(p, block, asynchronous ? unsupported_node(p, n->at, "async") : finish_node(p, n));
    else if (asynchronous)
        expected(p, "`def`, `for` or `with`");
    else
        parse_simple_statements(p, block);
}
