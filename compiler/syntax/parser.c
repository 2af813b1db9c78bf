/* The parser's entry point, and the steps that its rules are made of. */
#include "parser.h"

bool accept_symbol(parser *p, const char *symbol)
{
    return is_symbol(p->next, symbol) && accept_token(p, TOKEN_SYMBOL);
}

bool accept_token(parser *p, token_kind kind)
{
    if (p->next->kind != kind)
        return false;
    p->next++;
    return true;
}

static const char *describe(const parser *p)
{
    switch (p->next->kind) {
    case TOKEN_NAME:
    case TOKEN_SYMBOL: return tinct_format(p->arena, "`%s`", p->next->text);
    case TOKEN_NUMBER: return "a number";
    case TOKEN_NEWLINE: return "the end of the line";
    case TOKEN_INDENT: return "an indented line";
    case TOKEN_DEDENT: return "the end of the block";
    case TOKEN_END: return "the end of the file";
    default: return "a string";
    }
}

void expected(const parser *p, const char *what)
{
    raise_at(p->arena, p->next->at, "syntax error: expected %s, but found %s", what, describe(p));
}

void expect_symbol(parser *p, const char *symbol)
{
    if (!accept_symbol(p, symbol))
        expected(p, tinct_format(p->arena, "`%s`", symbol));
}

const char *expect_name(parser *p)
{
    if (!accept_token(p, TOKEN_NAME))
        expected(p, "a name");
    return p->next[-1].text;
}

void descend(parser *p)
{
    if (++p->depth > SYNTAX_MAX_NESTING)
        raise_limit_at(p->arena, p->next->at, "the code nests deeper than the limit of %d",
                       SYNTAX_MAX_NESTING);
}

void ascend(parser *p)
{
    p->depth--;
}

node *start_node(const parser *p, node_kind kind)
{
    node *n = TINCT_NEW(p->arena, node, 1);
    n->kind = kind;
    n->at = p->next->at;
    n->height = 1;
    return n;
}

static void rise_above(node *parent, node *const *children, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (children[i] && children[i]->height >= parent->height)
            parent->height = children[i]->height + 1;
}

node *finish_node(const parser *p, node *n)
{
    rise_above(n, (node *[]){n->value, n->left, n->right, n->test}, 4);
    const node_list *lists[] = {&n->items, &n->body, &n->orelse, &n->decorators};
    for (size_t i = 0; i < TINCT_COUNT(lists); i++)
        rise_above(n, lists[i]->items, lists[i]->count);
    if (n->height > SYNTAX_MAX_HEIGHT)
        raise_limit_at(p->arena, n->at,
                       "this chain of operators or branches is longer than the limit of %d",
                       SYNTAX_MAX_HEIGHT);
    return n;
}

node *unsupported_node(const parser *p, position at, const char *what)
{
    node *n = start_node(p, NODE_UNSUPPORTED);
    n->at = at;
    n->text = what;
    return n;
}

void add_node(const parser *p, node_list *list, node *item)
{
    TINCT_PUSH(p->arena, *list, item);
}

static void require_pattern(const parser *p, const node_list *targets)
{
    uint32_t stars = 0;
    for (uint32_t i = 0; i < targets->count; i++) {
        const node *target = targets->items[i];
        bool starred = target->kind == NODE_STARRED;
        if (starred && stars++)
            raise_at(p->arena, target->at, "syntax error: only one target may be starred");
        require_target(p, starred ? target->value : target);
    }
}

void require_target(const parser *p, const node *target)
{
    switch (target->kind) {
    case NODE_NAME:
    case NODE_ATTRIBUTE:
    case NODE_SUBSCRIPT: break;
    case NODE_TUPLE:
    case NODE_LIST: require_pattern(p, &target->items); break;
    case NODE_STARRED:
        raise_at(p->arena, target->at, "syntax error: a starred target must be in a list or tuple");
    default: raise_at(p->arena, target->at, "syntax error: cannot assign to this expression");
    }
}

/* module: statement* END */
node *parse_source(tinct_arena *arena, const char *name, const char *text, size_t size,
                   uint32_t first_line, position *refused)
{
    parser p = {arena, tokenise(arena, load_source(arena, name, text, size, first_line, refused)),
                0};
    node *module = start_node(&p, NODE_MODULE);
    while (p.next->kind != TOKEN_END)
        parse_statement(&p, &module->body);
    return finish_node(&p, module);
}
