/* Finding built-in functions, and matching arguments to their parameters. */
#include "compiler/eval/builtin.h"

#include "compiler/eval/gradients.h"
#include "compiler/sparse/hooks.h"

const builtin *find_builtin(const char *prefix, const char *name)
{
    static const builtin *const tables[] = {
        lang_builtins,      python_builtins, tensor_builtins, type_builtins,       math_builtins,
        container_builtins, field_builtins,  node_builtins,   definition_builtins, sparse_builtins,
        allocator_builtins, quant_builtins,  shadow_builtins, derivative_builtins, mesh_builtins,
        external_builtins,  simt_builtins,   texture_builtins};
    size_t skipped = strlen(prefix);
    const char *first = skipped ? prefix : name;
    for (size_t k = 0; k < TINCT_COUNT(tables); k++)
        for (const builtin *each = tables[k]; each->name; each++)
            if (*each->name == *first && strncmp(each->name, prefix, skipped) == 0 &&
                same_text(each->name + skipped, name))
                return each;
    return NULL;
}

typedef struct signature {
    struct {
        const char *name;
        int length;
        bool optional;
    } named[BUILTIN_MAX_PARAMETERS];
    uint32_t count, positional; /* those after "*" are keywords only */
    bool more_positional, more_keywords, takes_places;
} signature;

static signature read_signature(const char *text)
{
    signature read = {.takes_places = *text == '&'};
    for (text += read.takes_places; *text; text += strspn(text, "? ")) {
        int length = (int)strcspn(text, "? ");
        if (*text == '*') {
            *(length == 1 ? &read.more_positional : &read.more_keywords) = true;
        } else {
            read.named[read.count].name = text;
            read.named[read.count].length = length;
            read.named[read.count++].optional = text[length] == '?';
            read.positional += !read.more_positional;
        }
        text += length;
    }
    return read;
}

static void match_keyword(evaluator *ev, const builtin *callee, const signature *wanted,
                          builtin_call *call, entry keyword)
{
    for (uint32_t k = 0; k < wanted->count; k++) {
        if ((uint32_t)wanted->named[k].length != keyword.key.size ||
            memcmp(wanted->named[k].name, keyword.key.text, keyword.key.size) != 0)
            continue;
        if (call->args[k].kind)
            fail_with(ev, ERROR_TYPE, "%s is given '%s' twice", callee->name, keyword.key.text);
        call->args[k] = keyword.item;
        return;
    }
    if (!wanted->more_keywords)
        fail_with(ev, ERROR_TYPE, "%s has no parameter '%s'", callee->name, keyword.key.text);
    table_set(ev, &call->rest.keywords, keyword.key, keyword.item);
}

static void match_builtin(evaluator *ev, const builtin *callee, const arguments *given,
                          builtin_call *call)
{
    signature wanted = read_signature(callee->parameters);
    if (given->positional.count > wanted.positional && !wanted.more_positional)
        fail_with(ev, ERROR_TYPE, "%s is given too many arguments", callee->name);
    for (uint32_t k = 0; k < given->positional.count; k++) {
        value v = given->positional.items[k];
        v = wanted.takes_places ? v : read_value(ev, v);
        if (k < wanted.positional)
            call->args[k] = v;
        else
            TINCT_PUSH(ev->arena, call->rest.positional, v);
    }
    for (uint32_t k = 0; k < given->keywords.entries.count; k++) {
        entry keyword = given->keywords.entries.items[k];
        keyword.item = wanted.takes_places ? keyword.item : read_value(ev, keyword.item);
        match_keyword(ev, callee, &wanted, call, keyword);
    }
    for (uint32_t k = 0; k < wanted.count; k++)
        if (!call->args[k].kind && !wanted.named[k].optional)
            fail_with(ev, ERROR_TYPE, "%s needs the argument '%.*s'", callee->name,
                      wanted.named[k].length, wanted.named[k].name);
}

/* A method may be reached through its class, as in list.append(x, 1), with any first argument. */
static void check_receiver(evaluator *ev, const builtin *callee, value receiver)
{
    static const struct {
        const char *prefix;
        value_kind kind;
    } classes[] = {{"list.", VALUE_LIST},  {"tuple.", VALUE_TUPLE}, {"dict.", VALUE_DICT},
                   {"str.", VALUE_STRING}, {"int.", VALUE_INTEGER}, {"type.", VALUE_TYPE}};
    for (size_t k = 0; k < TINCT_COUNT(classes); k++)
        if (receiver.kind != classes[k].kind &&
            strncmp(callee->name, classes[k].prefix, strlen(classes[k].prefix)) == 0)
            fail_with(ev, ERROR_TYPE, "%s cannot take %s", callee->name,
                      describe_value(ev, receiver));
}

value call_builtin(evaluator *ev, const builtin *callee, const arguments *given)
{
    builtin_call call = {.variant = callee->variant};
    match_builtin(ev, callee, given, &call);
    check_receiver(ev, callee, call.args[0]);
    return callee->run(ev, &call);
}

value do_nothing(evaluator *ev, const builtin_call *call)
{
    (void)ev;
    (void)call;
    return NONE;
}
