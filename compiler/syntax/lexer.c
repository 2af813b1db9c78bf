/* Lines, indentation, names and symbols. */
#include "lexer.h"

#include <string.h>
#include <utf8proc.h>

static const char *const spellings[OPERATOR_COUNT] = {
    [OPERATOR_NONE] = "",         [OPERATOR_ADD] = "+",     [OPERATOR_SUB] = "-",
    [OPERATOR_MUL] = "*",         [OPERATOR_MATMUL] = "@",  [OPERATOR_DIV] = "/",
    [OPERATOR_FLOORDIV] = "//",   [OPERATOR_MOD] = "%",     [OPERATOR_POW] = "**",
    [OPERATOR_SHL] = "<<",        [OPERATOR_SHR] = ">>",    [OPERATOR_BIT_AND] = "&",
    [OPERATOR_BIT_OR] = "|",      [OPERATOR_BIT_XOR] = "^", [OPERATOR_EQ] = "==",
    [OPERATOR_NE] = "!=",         [OPERATOR_LT] = "<",      [OPERATOR_LE] = "<=",
    [OPERATOR_GT] = ">",          [OPERATOR_GE] = ">=",     [OPERATOR_IS] = "is",
    [OPERATOR_IS_NOT] = "is not", [OPERATOR_IN] = "in",     [OPERATOR_NOT_IN] = "not in",
    [OPERATOR_AND] = "and",       [OPERATOR_OR] = "or",     [OPERATOR_NOT] = "not",
    [OPERATOR_NEG] = "-",         [OPERATOR_POS] = "+",     [OPERATOR_INVERT] = "~"};

static const char *const keywords[] = {
    "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
    "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
    "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
    "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"};

static const char *const punctuation[] = {"...", "->", ":=", "(", ")", "[", "]", "{",
                                          "}",   ",",  ":",  ";", ".", "=", "~", "!"};

const char *operator_spelling(operator_kind op)
{
    return spellings[op];
}

position lexer_position(const lexer *l)
{
    return (position){l->source, (uint32_t)(l->next - l->source->text), l->line};
}

token *add_token(lexer *l, token_kind kind, position at)
{
    TINCT_PUSH(l->arena, l->tokens, (token){.kind = kind, .at = at});
    return &l->tokens.items[l->tokens.count - 1];
}

void skip_blanks(lexer *l)
{
    for (;;) {
        l->next += strspn(l->next, " \t\f");
        if (*l->next == '#')
            l->next = strchr(l->next, '\n');
        if (l->next[0] == '\\' && l->next[1] == '\n' && l->next[2])
            l->next++;
        else if (*l->next != '\n' || !l->brackets.count)
            return;
        l->next++;
        l->line++;
    }
}

/* Names. */

static bool is_name_character(int32_t code, bool first)
{
    switch (utf8proc_category(code)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_NL: return true;
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ND:
    case UTF8PROC_CATEGORY_PC: return !first || code == '_';
    default: return !first && code == 0xb7; /* the middle dot */
    }
}

static const char *normalise(tinct_arena *arena, const char *name, utf8proc_ssize_t size)
{
    utf8proc_option_t nfkc = UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT;
    utf8proc_ssize_t count = utf8proc_decompose((const uint8_t *)name, size, NULL, 0, nfkc);
    int32_t *codes = TINCT_NEW(arena, int32_t, (size_t)count + 1);
    utf8proc_decompose((const uint8_t *)name, size, codes, count, nfkc);
    utf8proc_reencode(codes, count, nfkc);
    return (const char *)codes;
}

static bool lex_name(lexer *l)
{
    enum { LONGEST = 1000 }; /* putting marks in order takes quadratic time */
    position at = lexer_position(l);
    const char *start = l->next;
    bool ascii = true;
    for (;;) {
        int32_t code;
        utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)l->next, -1, &code);
        if (!is_name_character(code, l->next == start))
            break;
        ascii &= length == 1;
        l->next += length;
    }
    ptrdiff_t size = l->next - start;
    if (!size)
        return false;
    if (size > LONGEST)
        raise_limit_at(l->arena, at, "the name is longer than the limit of %d bytes", LONGEST);
    token *name = add_token(l, TOKEN_NAME, at);
    name->text =
        ascii ? tinct_clone(l->arena, start, (size_t)size, 1) : normalise(l->arena, start, size);
    for (size_t i = 0; ascii && i < TINCT_COUNT(keywords); i++)
        if (*keywords[i] == *start && strcmp(keywords[i], name->text) == 0)
            name->kind = TOKEN_SYMBOL;
    return true;
}

/* Symbols. */

static void track_bracket(lexer *l)
{
    static const char openers[] = "([{", closers[] = ")]}";
    position at = lexer_position(l);
    const char *closer = strchr(closers, *l->next);
    if (strchr(openers, *l->next)) {
        if (l->brackets.count == SYNTAX_MAX_NESTING)
            raise_limit_at(l->arena, at, "brackets nest deeper than the limit of %d",
                           SYNTAX_MAX_NESTING);
        TINCT_PUSH(l->arena, l->brackets, at);
    } else if (closer) {
        if (!l->brackets.count)
            raise_at(l->arena, at, "`%c` has nothing to close", *closer);
        position open = l->brackets.items[--l->brackets.count];
        char opener = l->source->text[open.offset];
        if (opener != openers[closer - closers])
            raise_at(l->arena, at, "`%c` does not match the `%c` on line %u", *closer, opener,
                     open.line);
    }
}

static token *add_symbol(lexer *l, size_t size)
{
    track_bracket(l);
    token *symbol = add_token(l, TOKEN_SYMBOL, lexer_position(l));
    symbol->text = tinct_clone(l->arena, l->next, size, 1);
    l->next += size;
    return symbol;
}

void lex_character(lexer *l)
{
    add_symbol(l, 1);
}

static size_t match(const char *text, const char *symbol)
{
    return *text == *symbol && strncmp(text, symbol, strlen(symbol)) == 0 ? strlen(symbol) : 0;
}

static bool lex_symbol(lexer *l)
{
    size_t size = 0;
    for (size_t i = 0; !size && i < TINCT_COUNT(punctuation); i++)
        size = match(l->next, punctuation[i]);
    operator_kind found = OPERATOR_NONE;
    for (operator_kind op = OPERATOR_ADD; op <= OPERATOR_GE; op++)
        if (match(l->next, spellings[op]) > size) {
            size = strlen(spellings[op]);
            found = op;
        }
    if (!size)
        return false;
    bool assigns = found && found < OPERATOR_EQ && l->next[size] == '=';
    token *symbol = add_symbol(l, size + assigns);
    symbol->op = found;
    symbol->assigns = assigns;
    return true;
}

static _Noreturn void refuse_character(const lexer *l)
{
    if (!*l->next) {
        position open = l->brackets.items[l->brackets.count - 1];
        raise_at(l->arena, open, "`%c` is never closed", l->source->text[open.offset]);
    }
    if (*l->next == '\\')
        raise_at(l->arena, lexer_position(l), "a `\\` must end its line, and another must follow");
    int32_t code;
    utf8proc_iterate((const uint8_t *)l->next, -1, &code);
    raise_at(l->arena, lexer_position(l), "the character U+%04X is not valid here", (unsigned)code);
}

void lex_token(lexer *l)
{
    char digit = l->next[*l->next == '.'];
    if (digit >= '0' && digit <= '9')
        lex_number(l);
    else if (!lex_string(l) && !lex_name(l) && !lex_symbol(l))
        refuse_character(l);
}

/* Lines. */

/* Measured with tab stops of 8 and of 1. If they disagree, the meaning depends on the editor. */
typedef struct indent {
    uint32_t wide, narrow;
} indent;

typedef TINCT_LIST(indent) indents;

static indent measure_indent(const char *line)
{
    indent found = {0};
    for (;; line++) {
        if (*line == '\f')
            found = (indent){0};
        else if (*line == '\t')
            found = (indent){(found.wide / 8 + 1) * 8, found.narrow + 1};
        else if (*line == ' ')
            found = (indent){found.wide + 1, found.narrow + 1};
        else
            return found;
    }
}

static void change_indent(lexer *l, indents *open, indent found)
{
    position at = lexer_position(l);
    indent current = open->items[open->count - 1];
    bool deeper = found.wide > current.wide;
    if (deeper) {
        TINCT_PUSH(l->arena, *open, found);
        add_token(l, TOKEN_INDENT, at);
    }
    while (found.wide < current.wide && open->count > 1) {
        current = open->items[--open->count - 1];
        add_token(l, TOKEN_DEDENT, at);
    }
    if (!deeper && found.wide != current.wide)
        raise_at(l->arena, at, "this indentation matches no enclosing block");
    if (deeper ? found.narrow <= current.narrow : found.narrow != current.narrow)
        raise_at(l->arena, at, "the indentation mixes tabs and spaces inconsistently");
}

const token *tokenise(tinct_arena *arena, const source *from)
{
    lexer l = {.arena = arena, .source = from, .next = from->text, .line = from->first_line};
    indents open = {0};
    position last = lexer_position(&l);
    for (; *l.next; l.next++, l.line++) {
        indent found = measure_indent(l.next);
        skip_blanks(&l);
        if (*l.next == '\n')
            continue;
        if (!open.count)
            TINCT_PUSH(arena, open, found);
        change_indent(&l, &open, found);
        for (; *l.next != '\n'; skip_blanks(&l))
            lex_token(&l);
        last = lexer_position(&l);
        add_token(&l, TOKEN_NEWLINE, last);
    }
    for (uint32_t i = 1; i < open.count; i++)
        add_token(&l, TOKEN_DEDENT, last);
    add_token(&l, TOKEN_END, last);
    return l.tokens.items;
}
