/* @ti.external: functions whose bodies are C, LLVM or assembly. */
#include "compiler/eval/builtin.h"
#include "compiler/eval/real.h"
#include "compiler/sparse/hooks.h"

enum { FUNCTION, NAME, LIBRARY, LLVM, LLVM_FILE, ASSEMBLY, OPTION_COUNT };

typedef struct external {
    tinct_function code;
    const char *label; /* of a C function: see SITE_FUNCTION */
} external;

/* Declarations. */

static void add_string(evaluator *ev, external *to, value text, const char *what)
{
    tinct_string string = {need_string(ev, text, what), text.size};
    TINCT_PUSH(ev->arena, to->code.strings, string);
}

static tinct_type passed_scalar(evaluator *ev, const external *of, value wanted)
{
    tinct_type type = need_scalar_type(ev, wanted);
    if (type == TINCT_F16 && of->code.foreign == TINCT_FOREIGN_C)
        fail_unsupported(ev, "passing an f16 to or from C");
    return type;
}

/* Adds a parameter, and gives its type as a host spells it. */
static const char *add_parameter(evaluator *ev, external *to, value wanted)
{
    if (wanted.kind != VALUE_ANNOTATION) {
        tinct_type type = wanted.kind ? passed_scalar(ev, to, wanted) : need_scalar_type(ev, NONE);
        TINCT_PUSH(ev->arena, to->code.params, (tinct_param){.type = type});
        return tinct_type_name(type);
    }
    const data_type *type = wanted.annotation->element;
    if (!type || type->kind > DATA_TENSOR || !type->scalar || !type->leaf_count)
        fail_with(ev, ERROR_TYPE,
                  "an external function takes numbers, and a ti.ref or an ndarray of one stated "
                  "type of number, vector or matrix");
    TINCT_PUSH(ev->arena, to->code.params, (tinct_param){0});
    return tinct_format(ev->arena, "%s*", tinct_type_name(type->scalar));
}

static const char *read_signature(evaluator *ev, external *to, const function *of)
{
    uint32_t count = of->definition->items.count;
    tinct_text text = {.arena = ev->arena};
    tinct_appendf(&text, "(");
    for (uint32_t k = 0; k < count; k++)
        tinct_appendf(&text, "%s%s", k ? ", " : "", add_parameter(ev, to, of->annotations[k]));
    tinct_appendf(&text, ")");
    if (is_given(of->annotations[count])) {
        to->code.result = passed_scalar(ev, to, of->annotations[count]);
        tinct_appendf(&text, " -> %s", tinct_type_name(to->code.result));
    }
    return text.chars;
}

static value read_llvm(evaluator *ev, const node *definition, const value *options)
{
    if (is_given(options[LLVM]))
        return options[LLVM];
    const char *own = definition->at.source->name;
    const char *name = need_string(ev, options[LLVM_FILE], "llvm_file");
    value contents = read_beside(ev, own, name);
    if (!contents.kind)
        fail_with(ev, ERROR_VALUE, "cannot read %s", path_beside(ev, own, name));
    return contents;
}

static void add_assembly(evaluator *ev, external *to, value given)
{
    for (uint32_t k = 0; given.kind == VALUE_DICT && k < given.table->entries.count; k++) {
        entry variant = given.table->entries.items[k];
        if (!is_sequence(variant.item) || variant.item.group->count != 2)
            fail_with(ev, ERROR_TYPE,
                      "each architecture's assembly is a pair: its text and its constraints");
        add_string(ev, to, variant.key, "an architecture");
        add_string(ev, to, variant.item.group->items[0], "assembly");
        add_string(ev, to, variant.item.group->items[1], "a list of constraints");
    }
    if (!to->code.strings.count)
        fail_with(ev, ERROR_TYPE, "asm is a dict, such as {\"x86_64\": (\"bswap $0\", \"=r,0\")}");
}

static tinct_foreign choose_form(evaluator *ev, const value *options)
{
    int given = 0;
    for (int k = LIBRARY; k < OPTION_COUNT; k++)
        given += is_given(options[k]);
    if (given > 1)
        fail_with(ev, ERROR_TYPE, "ti.external takes only one of library, llvm, llvm_file and asm");
    if (!given || is_given(options[LIBRARY]))
        return TINCT_FOREIGN_C;
    if (!ev->compiler->options.allows_code && !ev->compiler->host)
        fail_with(ev, ERROR_UNSUPPORTED,
                  "LLVM and assembly can do anything, so the host must allow them, with "
                  "\"allow_code\": true in its config");
    return is_given(options[ASSEMBLY]) ? TINCT_FOREIGN_ASM : TINCT_FOREIGN_LLVM;
}

/* The first argument holds the options, and the second is the function. */
static value mark_external(evaluator *ev, const builtin_call *call)
{
    if (call->args[0].kind != VALUE_TUPLE || call->args[0].group->count != OPTION_COUNT)
        fail_with(ev, ERROR_TYPE, "use ti.external");
    const value *options = call->args[0].group->items;
    value marked = apply_to(ev, find_in_namespace(ev, "ti.", "real_func"), &call->args[1], 1);
    const node *definition = marked.function->definition;
    ev->at = definition->at;
    external *made = TINCT_NEW(ev->arena, external, 1);
    made->code.foreign = choose_form(ev, options);
    value name = is_given(options[NAME]) ? options[NAME] : make_string(definition->text);
    if (made->code.foreign == TINCT_FOREIGN_C)
        TINCT_PUSH(ev->arena, made->code.params, (tinct_param){.type = TINCT_U64});
    const char *signature = read_signature(ev, made, marked.function);
    if (made->code.foreign == TINCT_FOREIGN_C) {
        if (strchr(need_string(ev, name, "name"), '('))
            fail_with(ev, ERROR_VALUE, "'%s' is not the name of a C function", name.text);
        made->label = tinct_format(ev->arena, "%s%s", name.text, signature);
        if (is_given(options[LIBRARY]))
            made->label = tinct_format(ev->arena, "%s" FUNCTION_IN "%s", made->label,
                                       need_string(ev, options[LIBRARY], "library"));
    } else if (made->code.foreign == TINCT_FOREIGN_LLVM) {
        add_string(ev, made, name, "name");
        add_string(ev, made, read_llvm(ev, definition, options), "llvm");
    } else {
        add_assembly(ev, made, options[ASSEMBLY]);
    }
    marked.function->external = made;
    return marked;
}

static value decorator(evaluator *ev, const builtin_call *call)
{
    value options = make_group(ev, VALUE_TUPLE, call->args, OPTION_COUNT);
    value mark = GROUP(ev, VALUE_METHOD, find_in_namespace(ev, "ti.", "_external"), options);
    return call->args[FUNCTION].kind ? apply_to(ev, mark, &call->args[FUNCTION], 1) : mark;
}

const builtin external_builtins[] = {
    {"ti.external", "fn? * name? library? llvm? llvm_file? asm?", decorator, 0},
    {"ti._external", "options fn", mark_external, 0},
    {0},
};

/* Calls. */

static const instance *declare(evaluator *ev, const function *callee)
{
    real_functions *all = ev->draft->real;
    spend(ev, all->instances.count);
    for (uint32_t k = 0; k < all->instances.count; k++)
        if (all->instances.items[k]->callee == callee)
            return all->instances.items[k];
    instance *made = TINCT_NEW(ev->arena, instance, 1);
    *made = (instance){callee, .number = all->instances.count, .code = callee->external->code};
    if (callee->external->label)
        made->site = add_site(ev, SITE_FUNCTION, callee->external->label);
    TINCT_PUSH(ev->arena, all->instances, made);
    return made;
}

static value lend_array(evaluator *ev, value given)
{
    if (given.kind == VALUE_FIELD) {
        return tree_memory(ev, need_field(ev, given.field, true)->planes->tree, true);
    }
    if (given.array->form.strided)
        fail_with(ev, ERROR_TYPE, "an external function needs '%s' to be row-major, with no gaps",
                  given.array->name);
    return array_memory(ev, given.array, true);
}

value call_external(evaluator *ev, const function *callee, const value *values)
{
    const instance *of = declare(ev, callee);
    const node_list *parameters = &callee->definition->items;
    value operands = make_group(ev, VALUE_LIST, NULL, 0);
    value *copies = TINCT_NEW(ev->arena, value, parameters->count);
    if (callee->external->label)
        append_item(
            ev, operands,
            emit_slot(ev,
                      (kernel_slot){.kind = SLOT_FUNCTION, .type = TINCT_U64, .source = of->site},
                      0));
    for (uint32_t k = 0; k < parameters->count; k++) {
        value wanted = callee->annotations[k];
        if (wanted.kind != VALUE_ANNOTATION) {
            append_item(ev, operands, convert_value(ev, values[k], need_type(ev, wanted)));
        } else if (wanted.annotation->kind == ARGUMENT_ARRAY) {
            check_array(ev, parameters->items[k]->text, wanted.annotation, values[k]);
            append_item(ev, operands, lend_array(ev, values[k]));
        } else {
            check_reference(ev, callee, k, values[k]);
            if (ev->draft->deriving)
                fail_unsupported(
                    ev, "a derivative of a kernel that gives an external function a ti.ref");
            copies[k] = declare_in_memory(ev, values[k]);
            append_item(ev, operands,
                        (value){.kind = VALUE_SCALAR, .ref = copies[k].group->storage});
        }
    }
    tinct_inst call = {.op = TINCT_OP_CALL, .type = of->code.result, .index = of->number};
    call.site = add_site(ev, SITE_ASSERT, "an external function failed"); /* for its line */
    value result = emit_inst(ev, call, operands.group->items, operands.group->count);
    for (uint32_t k = 0; k < parameters->count; k++)
        if (copies[k].kind)
            write_value(ev, values[k], is_place(values[k]) ? copies[k].group->items[0] : copies[k]);
    return of->code.result ? result : NONE;
}
