/* The built-in namespaces, such as `ti` and `math`: functions in C, constants, and the prelude. */
#include <math.h>

#include "compiler/eval/builtin.h"
#include "compiler/eval/prelude.h"

static void load_prelude(evaluator *ev, void *data)
{
    const prelude_file *file = data;
    scope *names = make_scope(ev, SCOPE_MODULE, NULL);
    names->is_prelude = true;
    ev->at = (position){0};
    run_module(ev, names, file->path, file->text, strlen(file->text));
    table_set(ev, &ev->compiler->modules, make_string(file->path),
              (value){.kind = VALUE_MODULE, .scope = names});
}

/* The files that add to each namespace. */
static const struct {
    const char *prefix, *path;
} prelude_namespaces[] = {
    {"ti.", "<prelude>/lang.py"},
    {"ti.", "<prelude>/linalg.py"},
    {"ti.math.", "<prelude>/math.py"},
    {"ti.Matrix.", "<prelude>/construct.py"},
    {"tensor.", "<prelude>/matrix.py"},
    {"field.", "<prelude>/field.py"},
    {"node.", "<prelude>/node.py"},
    {"ti.sparse.", "<prelude>/sparse.py"},
    {"allocator.", "<prelude>/allocator.py"},
    {"accessors.", "<prelude>/accessors.py"},
    {"quant.", "<prelude>/quant.py"},
    {"ti.", "<prelude>/texture.py"},
    {"ti.", "<prelude>/mesh.py"},
    {"ti.", "<prelude>/simt.py"},
    {"ti.types.", "<prelude>/texture_types.py"},
};

static const table *prelude_names(evaluator *ev, const char *path)
{
    const prelude_file *file = prelude_files;
    while (!same_text(file->path, path))
        file++;
    if (!table_get(ev, &ev->compiler->modules, path).kind)
        run_lasting(ev, load_prelude, (void *)file);
    return &table_get(ev, &ev->compiler->modules, path).scope->names;
}

static value find_in_prelude(evaluator *ev, const char *prefix, const char *name)
{
    for (size_t k = 0; k < TINCT_COUNT(prelude_namespaces) && *name != '_'; k++) {
        if (!same_text(prelude_namespaces[k].prefix, prefix))
            continue;
        value found = table_get(ev, prelude_names(ev, prelude_namespaces[k].path), name);
        if (found.kind && found.kind != VALUE_NAMESPACE)
            return found;
    }
    return ABSENT;
}

static value find_scalar_type(const char *name)
{
    static const char *const long_names[] = {"void",    "uint1",   "int8",   "int16",  "int32",
                                             "int64",   "uint8",   "uint16", "uint32", "uint64",
                                             "float16", "float32", "float64"};
    for (tinct_type type = TINCT_U1; type <= TINCT_F64; type++)
        if (same_text(name, tinct_type_name(type)) || same_text(name, long_names[type]))
            return make_type(data_scalar(type));
    return ABSENT;
}

/* ti.i to ti.ijkl: letters in order. */
static value find_axes(evaluator *ev, const char *name)
{
    size_t count = strlen(name);
    if (strspn(name, "ijkl") != count)
        return ABSENT;
    value axes = make_group(ev, VALUE_AXES, NULL, count);
    for (size_t k = 0; k < count; k++) {
        if (k && name[k] <= name[k - 1])
            return ABSENT;
        axes.group->items[k] = make_integer(name[k] - 'i');
    }
    return axes;
}

/* A name that ends with a dot is a namespace. */
static value find_symbol(const char *prefix, const char *name)
{
    static const char *const symbols[] = {
        "ti.math.",      "ti.types.",      "ti.ad.",    "ti.Layout.", "ti.Layout.AOS",
        "ti.Layout.SOA", "ti.cpu",         "ti.gpu",    "ti.cuda",    "ti.amdgpu",
        "ti.vulkan",     "ti.metal",       "ti.opengl", "ti.gles",    "ti.dx11",
        "ti.dx12",       "ti.x64",         "ti.x86_64", "ti.arm64",   "ti.TRACE",
        "ti.DEBUG",      "ti.INFO",        "ti.WARN",   "ti.ERROR",   "ti.CRITICAL",
        "ti.sparse.",    "ti.types.quant."};
    size_t skipped = strlen(prefix);
    size_t length = strlen(name);
    for (size_t k = 0; k < TINCT_COUNT(symbols) && skipped; k++) {
        const char *symbol = symbols[k];
        if (strncmp(symbol, prefix, skipped) != 0 || strncmp(symbol + skipped, name, length) != 0)
            continue;
        const char *rest = symbol + skipped + length;
        if (!*rest || same_text(rest, "."))
            return make_text(*rest ? VALUE_NAMESPACE : VALUE_SYMBOL, symbol);
    }
    return ABSENT;
}

static const struct {
    const char *name;
    double real;
} math_constants[] = {{"pi", M_PI}, {"e", M_E}, {"tau", 2 * M_PI}, {"inf", INFINITY}, {"nan", NAN}};

static value find_constant(evaluator *ev, const char *prefix, const char *name)
{
    for (size_t k = 0; same_text(prefix, "math.") && k < TINCT_COUNT(math_constants); k++)
        if (same_text(math_constants[k].name, name))
            return make_float(math_constants[k].real);
    bool is_top = same_text(prefix, "ti.");
    value found = is_top || same_text(prefix, "ti.types.") ? find_scalar_type(name) : ABSENT;
    if (!found.kind && is_top)
        found = same_text(name, "root") ? (value){.kind = VALUE_NODE} : find_axes(ev, name);
    return found.kind ? found : find_symbol(prefix, name);
}

value find_in_namespace(evaluator *ev, const char *prefix, const char *name)
{
    const builtin *native = find_builtin(prefix, name);
    if (native)
        return (value){.kind = VALUE_BUILTIN, .builtin = native};
    value found = find_constant(ev, prefix, name);
    return found.kind ? found : find_in_prelude(ev, prefix, name);
}

static bool is_word(const char *start, const char *end, const char *word)
{
    return (size_t)(end - start) == strlen(word) && strncmp(start, word, strlen(word)) == 0;
}

value find_namespace(const char *name)
{
    const char *dot = name + strcspn(name, ".");
    if (same_text(name, "math") || same_text(name, "typing"))
        return make_text(VALUE_NAMESPACE, *name == 'm' ? "math." : "typing.");
    if (!is_word(name, dot, "taichi") && !is_word(name, dot, "tinct"))
        return ABSENT;
    value found = *dot ? find_symbol("ti.", dot + 1) : make_text(VALUE_NAMESPACE, "ti.");
    return found.kind ? found : make_text(VALUE_MISSING, name);
}

void bind_namespace(evaluator *ev, value namespace)
{
    if (same_text(namespace.text, "ti.math.")) {
        const table *names = prelude_names(ev, "<prelude>/math.py");
        for (uint32_t k = 0; k < names->entries.count; k++) {
            entry named = names->entries.items[k];
            if (*named.key.text != '_' && named.item.kind != VALUE_NAMESPACE)
                bind_name(ev, named.key.text, named.item);
        }
    } else if (same_text(namespace.text, "math.")) {
        for (const builtin *each = math_builtins; each->name; each++)
            bind_name(ev, each->name + namespace.size,
                      (value){.kind = VALUE_BUILTIN, .builtin = each});
        for (size_t k = 0; k < TINCT_COUNT(math_constants); k++)
            bind_name(ev, math_constants[k].name, make_float(math_constants[k].real));
    } else if (!same_text(namespace.text, "typing.")) {
        fail_unsupported(
            ev, tinct_format(ev->arena, "importing * from %s", describe_value(ev, namespace)));
    }
}
