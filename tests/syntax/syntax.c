/* The parser: the trees that it builds, its messages and its limits. */
#include "syntax/syntax.h"

#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct parsing {
    tinct_arena arena;
    const char *text;
    size_t size;
    uint32_t first_line;
    bool shows;
    tinct_text shown;
    tinct_error error;
} parsing;

static void show(tinct_text *out, const node *n);

static void show_list(tinct_text *out, const node_list *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        tinct_appendf(out, i ? " " : " [");
        show(out, list->items[i]);
    }
    tinct_appendf(out, "%s", list->count ? "]" : "");
}

/* As (label left right value test [items] [body] [orelse] [decorators]), less what is absent. */
static void show(tinct_text *out, const node *n)
{
    static const char *const labels[NODE_KIND_COUNT] = {[NODE_FSTRING] = "f",
                                                        [NODE_TUPLE] = "tuple",
                                                        [NODE_LIST] = "list",
                                                        [NODE_SET] = "set",
                                                        [NODE_DICT] = "dict",
                                                        [NODE_LIST_COMP] = "list",
                                                        [NODE_DICT_COMP] = "dict",
                                                        [NODE_GENERATOR] = "generator",
                                                        [NODE_CLAUSE] = "for",
                                                        [NODE_TERNARY] = "?",
                                                        [NODE_WALRUS] = ":=",
                                                        [NODE_ATTRIBUTE] = ".",
                                                        [NODE_SUBSCRIPT] = "at",
                                                        [NODE_SLICE] = ":",
                                                        [NODE_CALL] = "call",
                                                        [NODE_STARRED] = "*",
                                                        [NODE_DOUBLE_STARRED] = "**",
                                                        [NODE_UNSUPPORTED] = "!",
                                                        [NODE_ASSIGN] = "=",
                                                        [NODE_AUGMENTED] = "=",
                                                        [NODE_IF] = "if",
                                                        [NODE_FOR] = "for",
                                                        [NODE_RETURN] = "return",
                                                        [NODE_DEF] = "def ",
                                                        [NODE_PASS] = "pass"};
    switch (n->kind) {
    case NODE_NAME: tinct_appendf(out, "%s", n->text); return;
    case NODE_INTEGER: tinct_appendf(out, "%" PRIu64, n->integer); return;
    case NODE_FLOAT: tinct_appendf(out, "%e", n->real); return;
    case NODE_STRING: tinct_appendf(out, "'%s'", n->text); return;
    case NODE_EXPRESSION: show(out, n->value); return;
    default: break;
    }
    tinct_appendf(out, "(%s%s%s", operator_spelling(n->op), labels[n->kind] ? labels[n->kind] : "",
                  n->text ? n->text : "");
    if (n->kind == NODE_FORMATTED && n->conversion)
        tinct_appendf(out, "!%c", n->conversion);
    if (n->kind == NODE_PARAMETER)
        tinct_appendf(out, "/%d", n->parameter);
    const node *children[] = {n->left, n->right, n->value, n->test};
    for (size_t i = 0; i < TINCT_COUNT(children); i++)
        if (children[i]) {
            tinct_appendf(out, " ");
            show(out, children[i]);
        }
    const node_list *lists[] = {&n->items, &n->body, &n->orelse, &n->decorators};
    for (size_t i = 0; i < TINCT_COUNT(lists); i++)
        show_list(out, lists[i]);
    tinct_appendf(out, ")");
}

static void parse_and_show(void *data)
{
    parsing *job = data;
    const node *module =
        parse_source(&job->arena, "m.py", job->text, job->size, job->first_line, &(position){0});
    job->shown = (tinct_text){.arena = &job->arena};
    tinct_append(&job->shown, "", 0);
    for (uint32_t i = 0; job->shows && i < module->body.count; i++)
        show(&job->shown, module->body.items[i]);
}

static void *run_parsing(void *data)
{
    parsing *job = data;
    tinct_protect(&job->arena, parse_and_show, job, &job->error);
    return NULL;
}

static void expect_tree(const char *text, const char *tree)
{
    parsing job = {.text = text, .size = strlen(text), .first_line = 1, .shows = true};
    run_parsing(&job);
    assert_string_equal(job.error.status ? job.error.message : job.shown.chars, tree);
    tinct_arena_free(&job.arena);
}

static void expect_refusal(const char *text, size_t size, uint32_t first_line, const char *message)
{
    parsing job = {.text = text, .size = size, .first_line = first_line};
    run_parsing(&job);
    tinct_arena_free(&job.arena);
    assert_int_equal(job.error.status, TINCT_ERROR_COMPILE);
    if (!strstr(job.error.message, message))
        fail_msg("for %s\nwanted: %s\ngot: %s", text, message, job.error.message);
}

#define EXPECT_ERROR(text, message) expect_refusal(text, sizeof(text) - 1, 1, message)

static void operators_bind_as_in_python(void **state)
{
    (void)state;
    expect_tree("a - b - c * d", "(- (- a b) (* c d))");
    expect_tree("-a ** -b ** c", "(- (** a (- (** b c))))");
    expect_tree("a | b ^ c & d << e + f @ g", "(| a (^ b (& c (<< d (+ e (@ f g))))))");
    expect_tree("not a < b <= c or d and e", "(or [(not ( a [(< b) (<= c)])) (and [d e])])");
    expect_tree("a is not b not in c", "( a [(is not b) (not in c)])");
    expect_tree("a if b else c if d else e", "(? a (? c e d) b)");
    expect_tree("a //= (b := 2)", "(//= a (:= b 2))");
}

static void displays_and_calls(void **state)
{
    (void)state;
    expect_tree("(a); (a,); (); {}; {a}", "a(tuple [a])(tuple)(dict)(set [a])");
    expect_tree("a, *b = c = 1, 2,", "(= (tuple [1 2]) [(tuple [a (* b)]) c])");
    expect_tree("m[:, 1:][::2].x", "(.x (at (: 2) (at (tuple [(:) (: 1)]) m)))");
    expect_tree("f(a, *b, c=1, **d)", "(call f [a (* b) (c 1) (** d)])");
    expect_tree("f(x for x, in y if z)", "(call f [(generator x [(for (tuple [x]) y [z])])])");
    expect_tree("{a: b for a in c}", "(dict ( a b) [(for a c)])");
    expect_tree("lambda a, /, b=1, *c, d, **e: a",
                "(<lambda> [(a/1) (b/0 1) (c/3) (d/2) (e/4)] [(return a)])");
}

static void literals(void **state)
{
    (void)state;
    expect_tree("0xFF_ff, 0o17, 0b1_0, 00, 18446744073709551615",
                "(tuple [65535 15 2 0 18446744073709551615])");
    expect_tree("1., .5, 1_0e-1, 01.5",
                "(tuple [1.000000e+00 5.000000e-01 1.000000e+00 1.500000e+00])");
    expect_tree("1if a else 2", "(? 1 2 a)");
    expect_tree("'a\\x41\\101\\u00e9\\q' r'\\'' \"\"\"\"\n\\\n\"\"\"", "'aAA\xc3\xa9\\q\\'\"\n'");
    expect_tree("'a' f'{{{x!r:>{w}}}} {y = }' 'b'",
                "(f ['a{' (!r (f ['>' ( w)]) x) '} y = ' (!r y) 'b'])");
    expect_tree("f'{d['k'] != 1:.2f}'", "(f [( (f ['.2f']) ( (at 'k' d) [(!= 1)]))])");
}

static void what_never_runs_still_parses(void **state)
{
    (void)state;
    expect_tree("18446744073709551616; 2j; b'a'",
                "(!an integer of more than 64 bits)(!a complex number)(!a bytes literal)");
    expect_tree("match x:\n  case [1]:\n    pass\nmatch(x)", "(!match)(call match [x])");
    expect_tree("async def f():\n  await g()\ntype A = int", "(!async)(!a type alias)");
    expect_tree("x = yield from y", "(= (!yield) [x])");
    expect_tree("with (a as b, c): pass", "( [( b a) ( c)] [(pass)])");
}

static void files_as_editors_save_them(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "@k\ndef f():\n    if a: b\n    elif c:\n        d\n",
        "\xef\xbb\xbf@k\r\ndef f():\r\n\tif a: b\r\n\telif c:\r\n\t\td",
        "\f@k\rdef f(\r):  # note\r\r  if \\\r a: b\r# note\r  elif c:\r   d\r  ",
        "  @k\n  def f():\n    if \xef\xbd\x81: b\n    elif c:\n      d\n",
    };
    for (size_t i = 0; i < TINCT_COUNT(texts); i++)
        expect_tree(texts[i], "(def f [(if a [b] [(if c [d])])] [k])");
    expect_tree("e\xcc\x81, \xc2\xb5", "(tuple [\xc3\xa9 \xce\xbc])");
    expect_tree("", "");
}

static void errors_name_the_cause_and_the_place(void **state)
{
    (void)state;
    EXPECT_ERROR("if a:\n\t\xe5\x80\xa4 = 1 +* 2\n",
                 "m.py:2: syntax error: expected an expression, but found `*`\n"
                 "    \xe5\x80\xa4 = 1 +* 2\n"
                 "            ^");
    expect_refusal("  a\n  b c", 9, 40, "m.py:41: syntax error: expected the end of the line");
    EXPECT_ERROR("f(a,\n[b]\n", "m.py:1: `(` is never closed");
    EXPECT_ERROR("f(a\n]", "m.py:2: `]` does not match the `(` on line 1");
    EXPECT_ERROR("a\n'''b\n\n", "m.py:2: this string is never closed");
    EXPECT_ERROR("f'{a'", "never closed");
    EXPECT_ERROR("f'a}'", "write `}}`");
    EXPECT_ERROR("if a:\nb", "expected an indented block");
    EXPECT_ERROR("a\n b", "m.py:2: syntax error: unexpected indentation");
    EXPECT_ERROR("if a:\n  b\n c", "m.py:3: this indentation matches no enclosing block");
    EXPECT_ERROR("if a:\n\tb\n        c", "mixes tabs and spaces");
    EXPECT_ERROR("f() = 1", "cannot assign");
    EXPECT_ERROR("a = *b = 4,", "must be in a list or tuple");
    EXPECT_ERROR("for *a in b: pass", "must be in a list or tuple");
    EXPECT_ERROR("[a for *a in b]", "must be in a list or tuple");
    EXPECT_ERROR("with a as *b: pass", "must be in a list or tuple");
    EXPECT_ERROR("*a, *b = c", "only one target may be starred");
    EXPECT_ERROR("def f(a, a): pass", "two parameters are named `a`");
    EXPECT_ERROR("a = 017", "octal");
    EXPECT_ERROR("a = 1__0", "malformed");
    EXPECT_ERROR("a =\xc2\xa0 1", "U+00A0");
    EXPECT_ERROR("a\n# caf\xe9\n", "m.py:2: byte 0xE9 is not valid UTF-8");
    EXPECT_ERROR("\xff\xfex\0", "UTF-16");
    EXPECT_ERROR("x\0=\0"
                 "1\0",
                 "UTF-16");
    EXPECT_ERROR("a = 1\0", "null byte");
}

/* Every prefix and suffix of a module either parses or is refused. */
static void damaged_source_is_refused(void **state)
{
    (void)state;
    static const char text[] = "@k(a=1)\ndef f(x: int, *y) -> z:\n  try:\n    with (a as b): "
                               "s = f'''{x!r:{y}}\\u00e9\xc3\xa9''' \\\n r'\\''\n  finally:\n"
                               "    del [i for i in {1: 0x1e}][1.5e3:]\nfrom . import (a as b,)\n";
    for (size_t cut = 0; cut < 2 * sizeof text - 1; cut++) {
        size_t start = cut < sizeof text ? 0 : cut - sizeof text + 1;
        parsing job = {.text = text + start, .size = start ? sizeof text - 1 - start : cut};
        run_parsing(&job);
        tinct_arena_free(&job.arena);
        assert_true(job.error.status == TINCT_OK || job.error.status == TINCT_ERROR_COMPILE);
    }
}

/* Parses before * count, "x", after * count on a small stack. */
static tinct_status parse_repeated(const char *before, const char *after, size_t count)
{
    char *text = malloc((strlen(before) + strlen(after)) * count + 2), *end = text;
    assert_non_null(text);
    for (size_t i = 0; i <= 2 * count; i++)
        end = stpcpy(end, i < count ? before : i == count ? "x" : after);
    parsing job = {.text = text, .size = (size_t)(end - text), .first_line = 1};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 << 10);
    assert_int_equal(pthread_create(&thread, &attributes, run_parsing, &job), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    tinct_arena_free(&job.arena);
    free(text);
    return job.error.status;
}

static void limits_hold_on_a_small_stack(void **state)
{
    (void)state;
    static const char *const forms[][2] = {
        {"(", ")"},          {"a|b^c&[", "]"},      {"f(k=", ")"}, {"{1:", "}"},
        {"-", ""},           {"not ", ""},          {"x**", ""},   {"lambda:", ""},
        {"lambda a=", ":x"}, {"x if x else ", ""},  {"x+", ""},    {"", ".x"},
        {"", "()"},          {"[x for x in ", "]"}, {"x[*", "]"}};
    for (size_t i = 0; i < TINCT_COUNT(forms); i++) {
        assert_int_equal(parse_repeated(forms[i][0], forms[i][1], SYNTAX_MAX_NESTING - 1),
                         TINCT_OK);
        assert_int_equal(parse_repeated(forms[i][0], forms[i][1], 5000), TINCT_ERROR_LIMIT);
    }
    assert_int_equal(parse_repeated("f'{", "}'", 90), TINCT_OK);
    assert_int_equal(parse_repeated("f'{", "}'", 5000), TINCT_ERROR_LIMIT);
    assert_int_equal(parse_repeated("x or ", "", 5000), TINCT_OK);
    assert_int_equal(parse_repeated("\n", "", SYNTAX_MAX_BYTES), TINCT_ERROR_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_python),
        cmocka_unit_test(displays_and_calls),
        cmocka_unit_test(literals),
        cmocka_unit_test(what_never_runs_still_parses),
        cmocka_unit_test(files_as_editors_save_them),
        cmocka_unit_test(errors_name_the_cause_and_the_place),
        cmocka_unit_test(damaged_source_is_refused),
        cmocka_unit_test(limits_hold_on_a_small_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
