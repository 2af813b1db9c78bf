/* Python source to a syntax tree. Everything lives in the arena that it was parsed with. */
#ifndef TINCT_SYNTAX_H
#define TINCT_SYNTAX_H

#include "tinct/arena.h"

#define SYNTAX_MAX_BYTES (4 << 20)
#define SYNTAX_MAX_NESTING 200 /* of blocks, brackets and prefix operators together */

/*
 * No tree is higher than this. Chains such as `a + b + ...`, `a.b.c` and `elif` add a level for
 * each link, so a walk that recurses must keep its frames small or count its own depth.
 */
#define SYNTAX_MAX_HEIGHT 1000

typedef struct source {
    const char *name;
    const char *text; /* valid UTF-8, terminated, with no BOM, and with "\n" ending each line */
    uint32_t size;
    uint32_t first_line;      /* the number of the text's first line */
    struct position *refused; /* receives the place of an error */
} source;

typedef struct position {
    const source *source;
    uint32_t offset; /* into its text */
    uint32_t line;
} position;

typedef enum operator_kind {
    OPERATOR_NONE,
    OPERATOR_ADD,
    OPERATOR_SUB,
    OPERATOR_MUL,
    OPERATOR_MATMUL,
    OPERATOR_DIV,
    OPERATOR_FLOORDIV,
    OPERATOR_MOD,
    OPERATOR_POW,
    OPERATOR_SHL,
    OPERATOR_SHR,
    OPERATOR_BIT_AND,
    OPERATOR_BIT_OR,
    OPERATOR_BIT_XOR,
    OPERATOR_EQ,
    OPERATOR_NE,
    OPERATOR_LT,
    OPERATOR_LE,
    OPERATOR_GT,
    OPERATOR_GE,
    OPERATOR_IS,
    OPERATOR_IS_NOT,
    OPERATOR_IN,
    OPERATOR_NOT_IN,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_NOT,
    OPERATOR_NEG,
    OPERATOR_POS,
    OPERATOR_INVERT,
    OPERATOR_COUNT
} operator_kind;

/* Beside each kind are the members of `node` that it uses. Those in brackets may be NULL. */
typedef enum node_kind {
    /* Expressions. */
    NODE_NAME,    /* text */
    NODE_INTEGER, /* integer; never negative */
    NODE_FLOAT,   /* real */
    NODE_STRING,  /* text, size; neighbouring literals are joined */
    NODE_TRUE,
    NODE_FALSE,
    NODE_NONE,
    NODE_ELLIPSIS,
    NODE_FSTRING,   /* items: STRING and FORMATTED */
    NODE_FORMATTED, /* value, conversion, [right]: the format spec, an FSTRING */
    NODE_TUPLE,     /* items */
    NODE_LIST,      /* items */
    NODE_SET,       /* items */
    NODE_DICT,      /* items: PAIR and DOUBLE_STARRED */
    NODE_PAIR,      /* left: right */
    NODE_LIST_COMP, /* value, items: CLAUSE */
    NODE_SET_COMP,  /* likewise */
    NODE_DICT_COMP, /* likewise; value is a PAIR */
    NODE_GENERATOR, /* likewise */
    NODE_CLAUSE,    /* for target in value, items: the conditions */
    NODE_UNARY,     /* op value, `not` included */
    NODE_BINARY,    /* left op right */
    NODE_LOGICAL,   /* op (AND or OR), items: two or more operands */
    NODE_COMPARE,   /* left, items: one or more COMPARAND */
    NODE_COMPARAND, /* op value */
    NODE_TERNARY,   /* left if test else right */
    NODE_WALRUS,    /* target := value */
    NODE_ATTRIBUTE, /* value.text */
    NODE_SUBSCRIPT, /* value[right]; several indices are a TUPLE */
    NODE_SLICE,     /* [left]:[right]:[value] */
    NODE_CALL,      /* value(items): expressions, STARRED, KEYWORD and DOUBLE_STARRED, as written */
    NODE_KEYWORD,   /* text=value */
    NODE_STARRED,   /* *value */
    NODE_DOUBLE_STARRED, /* **value */
    NODE_LAMBDA,         /* items: PARAMETER; body: one RETURN; text is "<lambda>" */
    NODE_PARAMETER,      /* text, parameter, [annotation], [value]: the default */

    /* An expression or a statement that parses but that Tinct never runs. text names it: "yield".
     */
    NODE_UNSUPPORTED,

    /* Statements. */
    NODE_MODULE,     /* body */
    NODE_EXPRESSION, /* value */
    NODE_ASSIGN,     /* items: the targets, from the left; value */
    NODE_AUGMENTED,  /* target op= value */
    NODE_ANNOTATED,  /* target: annotation = [value] */
    NODE_IF,         /* test, body, orelse; `elif` is an orelse of one IF */
    NODE_WHILE,      /* test, body, orelse */
    NODE_FOR,        /* target, value, body, orelse */
    NODE_BREAK,
    NODE_CONTINUE,
    NODE_PASS,
    NODE_RETURN,      /* [value] */
    NODE_ASSERT,      /* test, [value] */
    NODE_RAISE,       /* [value], [right]: the cause */
    NODE_DELETE,      /* items */
    NODE_GLOBAL,      /* items: NAME */
    NODE_NONLOCAL,    /* items: NAME */
    NODE_IMPORT,      /* items: ALIAS */
    NODE_IMPORT_FROM, /* text: the module, with any leading dots; items: ALIAS */
    NODE_ALIAS,       /* text: a dotted name or "*"; [target]: the NAME after `as` */
    NODE_DEF,         /* text, items: PARAMETER, [annotation], body, decorators */
    NODE_CLASS,       /* text, items: as for a CALL, body, decorators */
    NODE_WITH,        /* items: WITH_ITEM, body */
    NODE_WITH_ITEM,   /* value as [target] */
    NODE_TRY,         /* body, items: HANDLER, orelse, finally */
    NODE_HANDLER,     /* except [test] as [target], body */
    NODE_KIND_COUNT
} node_kind;

typedef enum parameter_kind {
    PARAMETER_PLAIN,
    PARAMETER_POSITIONAL_ONLY,
    PARAMETER_KEYWORD_ONLY,
    PARAMETER_STAR,
    PARAMETER_DOUBLE_STAR
} parameter_kind;

typedef struct node node;
typedef TINCT_LIST(node *) node_list;

struct node {
    node_kind kind;
    operator_kind op;
    position at; /* of its operator if it has one, or of an attribute's name; else of its start */
    uint32_t height;
    const char *text; /* terminated; names are in NFKC */
    union {
        uint64_t integer;
        double real;
        size_t size;
        char conversion; /* 'r', 's', 'a' or 0 */
        parameter_kind parameter;
    };
    node *value;
    union {
        node *left, *target;
    };
    union {
        node *right, *annotation;
    };
    node *test;
    node_list items, body, orelse;
    union {
        node_list decorators, finally;
    };
};

/*
 * Parses a module, or sets `refused` and raises. `name` and `text` are copied. The whole text may
 * be indented, as a method cut from its file is; `first_line` is 1 for a whole file.
 */
node *parse_source(tinct_arena *arena, const char *name, const char *text, size_t size,
                   uint32_t first_line, position *refused);

/* Appends "FILE:LINE: message", then the source line and a caret, each on a line of its own. */
void append_located(tinct_text *text, position at, const char *message);

/* Raises TINCT_ERROR_COMPILE with such a message. */
TINCT_PRINTF(3, 4)
__attribute__((noreturn)) void raise_at(tinct_arena *arena, position at, const char *format, ...);

/* The same with TINCT_ERROR_LIMIT. */
TINCT_PRINTF(3, 4)
__attribute__((noreturn)) void raise_limit_at(tinct_arena *arena, position at, const char *format,
                                              ...);

/* In UTF-8. */
static inline bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* strtod, whichever locale the host has set. */
double read_real(tinct_arena *arena, const char *chars, char **end);

/* As written in source: "//", "not in". */
const char *operator_spelling(operator_kind op);

#endif
