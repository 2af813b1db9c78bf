/* A module whose names are declared, because its source is absent. */
#include <inttypes.h>

#include "compiler/eval/eval.h"
#include "compiler/spelling.h"

/* Such as "a[1].pos"; or NULL if the expression is no such path. */
static const char *path_of(evaluator *ev, const node *expression)
{
    if (expression->kind == NODE_NAME)
        return expression->text;
    bool attribute = expression->kind == NODE_ATTRIBUTE;
    bool item = expression->kind == NODE_SUBSCRIPT && expression->right->kind == NODE_INTEGER;
    const char *start = attribute || item ? path_of(ev, expression->value) : NULL;
    if (!start)
        return NULL;
    return attribute
               ? tinct_format(ev->arena, "%s.%s", start, expression->text)
               : tinct_format(ev->arena, "%s[%" PRIu64 "]", start, expression->right->integer);
}

void join_declared_paths(evaluator *ev, node *expression)
{
    if (!expression)
        return;
    const char *path = path_of(ev, expression);
    if (path && table_get(ev, &ev->compiler->main->names, path).kind) {
        *expression = (node){.kind = NODE_NAME, .at = expression->at, .text = path};
        return;
    }
    join_declared_paths(ev, expression->value);
    join_declared_paths(ev, expression->left);
    join_declared_paths(ev, expression->right);
    for (uint32_t k = 0; k < expression->items.count; k++)
        join_declared_paths(ev, expression->items.items[k]);
}

typedef struct declaration {
    const char *name, *meaning;
    uint32_t constant;
} declaration;

static value declare(evaluator *ev, const char *name, value meaning)
{
    value key = make_string(tinct_format(ev->arena, "%s", name));
    table_set(ev, &ev->compiler->main->names, key, meaning);
    return key;
}

static void declare_symbol(evaluator *ev, void *data)
{
    declaration *job = data;
    value symbol = make_text(VALUE_SYMBOL, tinct_format(ev->arena, "%s", job->meaning));
    job->constant = number_constant(ev, symbol);
    ev->compiler->has_declared_paths = true;
    /* So that even a name which would not parse is an expression. */
    table_set(ev, &ev->compiler->constant_texts, declare(ev, job->name, symbol),
              make_integer(job->constant));
}

tinct_status compiler_declare_symbol(compiler *self, const char *name, const char *symbol,
                                     uint32_t *constant, tinct_error *error)
{
    declaration job = {name, symbol, 0};
    tinct_status status = enter_compiler(self, &self->arena, declare_symbol, &job, error);
    *constant = job.constant;
    return status;
}

static void declare_constant(evaluator *ev, void *data)
{
    const constant_override *constant = data;
    declare(ev, constant->name, evaluate(ev, parse_argument(ev, constant->expression)));
}

tinct_status compiler_declare_constant(compiler *self, constant_override constant,
                                       tinct_error *error)
{
    return enter_compiler(self, &self->arena, declare_constant, &constant, error);
}

static void declare_tree(evaluator *ev, void *data)
{
    const tree_info **info = data;
    compiler *self = ev->compiler;
    layout_tree *tree = layout_new_tree(ev->arena);
    tree->info = **info;
    tree->info.number = self->trees.count;
    TINCT_PUSH(ev->arena, self->trees, tree);
    *info = &tree->info;
}

tinct_status compiler_declare_tree(compiler *self, const tree_info *model, const tree_info **tree,
                                   tinct_error *error)
{
    *tree = model;
    tinct_status status = enter_compiler(self, &self->arena, declare_tree, tree, error);
    return status ? status : self->services.create_tree(self->services.user, *tree, error);
}

typedef struct splitting {
    const char *text;
    split_call *call;
} splitting;

static void add_argument(evaluator *ev, split_call *call, const char *keyword, value given)
{
    split_argument argument = {keyword, number_constant(ev, read_value(ev, given))};
    TINCT_PUSH(ev->arena, call->arguments, argument);
}

static void split(evaluator *ev, void *data)
{
    const splitting *job = data;
    const node *call = parse_argument(ev, job->text);
    const char *callee = path_of(ev, call->kind == NODE_CALL ? call->value : call);
    job->call->callee = callee ? callee : job->text;
    arguments given = {0};
    if (call->kind == NODE_CALL)
        collect_arguments(ev, &call->items, &given);
    for (uint32_t k = 0; k < given.positional.count; k++)
        add_argument(ev, job->call, NULL, given.positional.items[k]);
    for (uint32_t k = 0; k < given.keywords.entries.count; k++) {
        entry named = given.keywords.entries.items[k];
        add_argument(ev, job->call, named.key.text, named.item);
    }
}

tinct_status compiler_split_call(compiler *self, const char *text, split_call *call,
                                 tinct_error *error)
{
    *call = (split_call){0};
    return enter_compiler(self, &self->arena, split, &(splitting){text, call}, error);
}
