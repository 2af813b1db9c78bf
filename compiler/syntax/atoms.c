/* Names, literals, displays and comprehensions. */
#include "parser.h"

node *parse_name(parser *p)
{
    node *name = start_node(p, NODE_NAME);
    name->text = expect_name(p);
    return name;
}

/* Strings. */

/* The pieces of neighbouring literals, with each run of plain text joined. */
typedef struct pieces {
    node *whole;
    node *unsupported;
    tinct_text run;
} pieces;

static void end_run(const parser *p, pieces *found)
{
    if (!found->run.size)
        return;
    node *text = start_node(p, NODE_STRING);
    text->at = found->whole->at;
    text->text = found->run.chars;
    text->size = found->run.size;
    add_node(p, &found->whole->items, text);
    found->run = (tinct_text){.arena = p->arena};
}

static void take_text(parser *p, pieces *found)
{
    node *literal = p->next++->literal;
    if (literal->kind == NODE_STRING)
        tinct_append(&found->run, literal->text, literal->size);
    else
        found->unsupported = literal;
}

static node *finish_fstring(const parser *p, pieces *found)
{
    end_run(p, found);
    return found->unsupported ? found->unsupported : finish_node(p, found->whole);
}

static char parse_conversion(parser *p)
{
    if (p->next->kind != TOKEN_NAME || p->next->text[1] || !strchr("rsa", *p->next->text))
        expected(p, "`r`, `s` or `a`");
    return *expect_name(p);
}

static void parse_pieces(parser *p, pieces *found);

/* field: "{" values ["="] ["!" NAME] [":" pieces] "}" */
static void parse_field(parser *p, pieces *found)
{
    node *field = start_node(p, NODE_FORMATTED);
    uint32_t start = field->at.offset + 1;
    expect_symbol(p, "{");
    descend(p);
    field->value = parse_values(p);
    bool echoes = accept_symbol(p, "=");
    if (echoes)
        tinct_append(&found->run, field->at.source->text + start, p->next->at.offset - start);
    if (accept_symbol(p, "!"))
        field->conversion = parse_conversion(p);
    if (accept_symbol(p, ":")) {
        pieces spec = {.whole = start_node(p, NODE_FSTRING), .run.arena = p->arena};
        parse_pieces(p, &spec);
        field->right = finish_fstring(p, &spec);
    } else if (echoes && !field->conversion) {
        field->conversion = 'r';
    }
    ascend(p);
    expect_symbol(p, "}");
    end_run(p, found);
    add_node(p, &found->whole->items, finish_node(p, field));
}

/* pieces: STRING (field STRING)* */
static void parse_pieces(parser *p, pieces *found)
{
    for (take_text(p, found); is_symbol(p->next, "{"); take_text(p, found))
        parse_field(p, found);
}

/* strings: (STRING | FSTRING_START pieces FSTRING_END)+ */
static node *parse_strings(parser *p)
{
    pieces found = {.whole = start_node(p, NODE_STRING), .run.arena = p->arena};
    for (;;) {
        if (p->next->kind == TOKEN_STRING) {
            take_text(p, &found);
        } else if (accept_token(p, TOKEN_FSTRING_START)) {
            found.whole->kind = NODE_FSTRING;
            parse_pieces(p, &found);
            accept_token(p, TOKEN_FSTRING_END);
        } else {
            break;
        }
    }
    if (found.whole->kind == NODE_FSTRING || found.unsupported)
        return finish_fstring(p, &found);
    found.whole->text = found.run.chars;
    found.whole->size = found.run.size;
    return found.whole;
}

/* Displays. */

bool at_comprehension(const parser *p)
{
    return is_symbol(p->next, "for") || is_symbol(p->next, "async");
}

/* comprehension: (["async"] "for" targets "in" disjunction ("if" disjunction)*)+ */
node *parse_comprehension(parser *p, node_kind kind, position at, node *element)
{
    node *whole = start_node(p, kind);
    whole->at = at;
    whole->value = element;
    bool asynchronous = false;
    while (at_comprehension(p)) {
        node *clause = start_node(p, NODE_CLAUSE);
        asynchronous |= accept_symbol(p, "async");
        expect_symbol(p, "for");
        clause->target = parse_targets(p);
        expect_symbol(p, "in");
        clause->value = parse_disjunction(p);
        while (accept_symbol(p, "if"))
            add_node(p, &clause->items, parse_disjunction(p));
        add_node(p, &whole->items, finish_node(p, clause));
    }
    return asynchronous ? unsupported_node(p, at, "async") : finish_node(p, whole);
}

/* entry: "**" expression | star_named [":" expression] */
static node *parse_entry(parser *p)
{
    if (is_symbol(p->next, "**"))
        return parse_prefixed(p, NODE_DOUBLE_STARRED);
    node *key = parse_star_named(p);
    if (!accept_symbol(p, ":"))
        return key;
    node *pair = start_node(p, NODE_PAIR);
    pair->at = key->at;
    pair->left = key;
    pair->right = parse_expression(p);
    return finish_node(p, pair);
}

/* display: opener [item (comprehension | ("," item)* [","])] closer */
static node *parse_display(parser *p, node_kind kind, node_kind comprehension, const char *closer)
{
    node *whole = start_node(p, kind);
    p->next++;
    while (!is_symbol(p->next, closer)) {
        node *item = kind == NODE_SET ? parse_entry(p) : parse_star_named(p);
        if (!whole->items.count && at_comprehension(p)) {
            whole = parse_comprehension(p, comprehension, whole->at, item);
            break;
        }
        add_node(p, &whole->items, item);
        if (!accept_symbol(p, ","))
            break;
    }
    if (!accept_symbol(p, closer))
        expected(p, tinct_format(p->arena, "`,` or `%s`", closer));
    return finish_node(p, whole);
}

/* group: "(" (yield | named) ")" | display */
static node *parse_group(parser *p)
{
    if (is_symbol(p->next + 1, "yield")) {
        p->next++;
        node *yield = parse_values(p);
        expect_symbol(p, ")");
        return yield;
    }
    node *whole = parse_display(p, NODE_TUPLE, NODE_GENERATOR, ")");
    bool single =
        whole->kind == NODE_TUPLE && whole->items.count == 1 && !is_symbol(p->next - 2, ",");
    return single ? whole->items.items[0] : whole;
}

static bool is_mapping(const node *entry)
{
    return entry->kind == NODE_PAIR || entry->kind == NODE_DOUBLE_STARRED;
}

/* A display in braces, whose first entry says whether it is a set or a dict. */
static node *parse_braces(parser *p)
{
    node *whole = parse_display(p, NODE_SET, NODE_SET_COMP, "}");
    if (whole->kind == NODE_SET_COMP && whole->value->kind == NODE_PAIR)
        whole->kind = NODE_DICT_COMP;
    if (whole->kind != NODE_SET)
        return whole;
    bool mapping = !whole->items.count || is_mapping(whole->items.items[0]);
    for (uint32_t i = 0; i < whole->items.count; i++)
        if (is_mapping(whole->items.items[i]) != mapping)
            raise_at(p->arena, whole->items.items[i]->at,
                     "syntax error: either every entry has a key, or none has");
    whole->kind = mapping ? NODE_DICT : NODE_SET;
    return whole;
}

/* atom: NAME | NUMBER | strings | "True" | "False" | "None" | "..." | group | display */
node *parse_atom(parser *p)
{
    static const struct {
        const char *symbol;
        node_kind kind;
    } constants[] = {
        {"True", NODE_TRUE}, {"False", NODE_FALSE}, {"None", NODE_NONE}, {"...", NODE_ELLIPSIS}};

    if (p->next->kind == TOKEN_NAME)
        return parse_name(p);
    if (p->next->kind == TOKEN_NUMBER)
        return p->next++->literal;
    if (p->next->kind == TOKEN_STRING || p->next->kind == TOKEN_FSTRING_START)
        return parse_strings(p);
    if (is_symbol(p->next, "("))
        return parse_group(p);
    if (is_symbol(p->next, "["))
        return parse_display(p, NODE_LIST, NODE_LIST_COMP, "]");
    if (is_symbol(p->next, "{"))
        return parse_braces(p);
    for (size_t i = 0; i < TINCT_COUNT(constants); i++)
        if (is_symbol(p->next, constants[i].symbol)) {
            node *constant = start_node(p, constants[i].kind);
            p->next++;
            return constant;
        }
    expected(p, "an expression");
}
