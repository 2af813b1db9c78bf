/* Source text to tokens. */
#ifndef TINCT_LEXER_H
#define TINCT_LEXER_H

#include "syntax.h"

typedef enum token_kind {
    TOKEN_NAME,
    TOKEN_SYMBOL, /* punctuation or a keyword */
    TOKEN_NUMBER,
    TOKEN_STRING,        /* also the text between an f-string's fields */
    TOKEN_FSTRING_START, /* a field is "{", tokens, perhaps ":" with texts and fields, and "}" */
    TOKEN_FSTRING_END,
    TOKEN_NEWLINE,
    TOKEN_INDENT,
    TOKEN_DEDENT,
    TOKEN_END
} token_kind;

typedef struct token {
    token_kind kind;
    operator_kind op; /* of a symbol that is a binary operator, or one followed by "=" */
    bool assigns;     /* the latter */
    position at;
    union {
        const char *text; /* of a name or a symbol */
        node *literal;    /* of a number or a string */
    };
} token;

/* Checks the encoding and the size, and makes line ends plain. */
const source *load_source(tinct_arena *arena, const char *name, const char *text, size_t size,
                          uint32_t first_line, position *refused);

/* All the tokens, of which the last is TOKEN_END. Brackets and indents are balanced. */
const token *tokenise(tinct_arena *arena, const source *from);

/* The rest is shared by the lexer's own files. */

typedef struct lexer {
    tinct_arena *arena;
    const source *source;
    const char *next;
    uint32_t line;
    TINCT_LIST(token) tokens;
    TINCT_LIST(position) brackets; /* those that are open */
} lexer;

position lexer_position(const lexer *l);
token *add_token(lexer *l, token_kind kind, position at);

/* Skips spaces, comments and joined lines, and inside brackets line ends too. */
void skip_blanks(lexer *l);

/* Takes the first character as a symbol, whatever follows it. */
void lex_character(lexer *l);
void lex_token(lexer *l);
void lex_number(lexer *l);

/* False, with nothing consumed, if no string starts here. */
bool lex_string(lexer *l);

#endif
