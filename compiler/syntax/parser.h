/* What the files of the recursive-descent parser share. */
#ifndef TINCT_PARSER_H
#define TINCT_PARSER_H

#include <string.h>

#include "lexer.h"

typedef struct parser {
    tinct_arena *arena;
    const token *next;
    uint32_t depth;
} parser;

static inline bool is_symbol(const token *t, const char *symbol)
{
    return t->kind == TOKEN_SYMBOL && *t->text == *symbol && strcmp(t->text, symbol) == 0;
}

static inline bool is_soft_keyword(const token *t, const char *name)
{
    return t->kind == TOKEN_NAME && strcmp(t->text, name) == 0;
}

bool accept_symbol(parser *p, const char *symbol);
bool accept_token(parser *p, token_kind kind);
void expect_symbol(parser *p, const char *symbol);
const char *expect_name(parser *p);
__attribute__((noreturn)) void expected(const parser *p, const char *what);

/* Brackets a rule that may recurse. */
void descend(parser *p);
void ascend(parser *p);

/* A node at the next token. Once its children are in place it goes through finish_node. */
node *start_node(const parser *p, node_kind kind);
node *finish_node(const parser *p, node *n);
node *unsupported_node(const parser *p, position at, const char *what);
void add_node(const parser *p, node_list *list, node *item);

/* Raises unless the expression can be assigned to. */
void require_target(const parser *p, const node *target);

/* The grammar's rules. */
node *parse_name(parser *p);
node *parse_atom(parser *p);
node *parse_expression(parser *p);
node *parse_named(parser *p);
node *parse_star_named(parser *p);
node *parse_disjunction(parser *p);
node *parse_expressions(parser *p);
node *parse_values(parser *p);
node *parse_targets(parser *p);
node *parse_target(parser *p);
node *parse_prefixed(parser *p, node_kind kind);
bool at_comprehension(const parser *p);
node *parse_comprehension(parser *p, node_kind kind, position at, node *element);
void parse_arguments(parser *p, node_list *arguments);
void parse_parameters(parser *p, node_list *parameters, const char *closer);
void parse_statement(parser *p, node_list *block);
void parse_simple_statements(parser *p, node_list *block);
bool starts_expression(const token *t);

#endif
