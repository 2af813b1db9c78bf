/* A whole module as a header with a typed function for each kernel, and the C behind it. */
#include <inttypes.h>
#include <string.h>

#include "device.h"
#include "emit.h"
#include "names.h"

/* Fewer zeros than this do not split a tree's first contents. */
enum { LONGEST_GAP = 64 };

typedef struct exporter {
    tinct_arena arena;
    const tinct_source_module *module;
    const tinct_sink *header_sink, *source_sink;
    interface api;
    const char *self;        /* the module's type */
    tinct_text declarations; /* the header's functions */
    tinct_text kernels;      /* these come before support/module.h, */
    tinct_text definitions;  /* and these after it */
    uint32_t frame_size;
} exporter;

/* Declares `RESULT NAME(SELF *self PARAMETERS)`, and starts its definition. There the parameters
 * have names of ours, which cannot hide anything that the body uses. */
static void begin_function(exporter *x, const char *result, const char *name, const char *declared,
                           const char *defined)
{
    tinct_appendf(&x->declarations, "%s%s(%s *self%s);\n", result, name, x->self, declared);
    tinct_appendf(&x->definitions, "\n%s%s(%s *self%s)\n{\n", result, name, x->self,
                  defined ? defined : declared);
}

static void write_contents(exporter *x, uint32_t number, const tinct_source_tree *tree)
{
    for (uint64_t start = 0; tree->contents && start < tree->size; start++) {
        if (!tree->contents[start])
            continue;
        uint64_t end = start + 1;
        for (uint64_t at = end; at < tree->size && at - end < LONGEST_GAP; at++)
            end = tree->contents[at] ? at + 1 : end;
        tinct_appendf(&x->definitions,
                      "    {%u, %" PRIu64 ", %" PRIu64 ", (const unsigned char[]){", number, start,
                      end - start);
        for (uint64_t at = start; at < end; at++)
            tinct_appendf(&x->definitions, "%s%u,", (at - start) % 24 ? "" : "\n        ",
                          tree->contents[at]);
        tinct_appendf(&x->definitions, "}},\n");
        start = end;
    }
}

static void write_lifetime(exporter *x)
{
    const tinct_source_module *module = x->module;
    tinct_text *out = &x->definitions;
    tinct_appendf(out, "struct %s {\n    tk_module base;\n};\n\n", x->self);
    tinct_appendf(out, "static const uint64_t tk_tree_sizes[] = {");
    for (uint32_t k = 0; k < module->tree_count; k++)
        tinct_appendf(out, "%" PRIu64 ", ", module->trees[k].size);
    tinct_appendf(out, "0};\nstatic const tk_extract tk_extracts[] = {\n");
    for (uint32_t k = 0; k < module->tree_count; k++)
        write_contents(x, k, &module->trees[k]);
    tinct_appendf(out, "    {0, 0, 0, NULL}};\n");

    const char *create = claim_global(&x->api, "create");
    const char *destroy = claim_global(&x->api, "destroy");
    tinct_appendf(&x->declarations, "/* NULL if there is too little memory. */\n%s *%s(void);\n",
                  x->self, create);
    begin_function(x, "void ", destroy, "", NULL);
    tinct_appendf(out, "    if (self)\n        tk_close(&self->base);\n    free(self);\n}\n");
    tinct_appendf(out,
                  "\n%s *%s(void)\n{\n"
                  "    %s *self = calloc(1, sizeof *self);\n"
                  "    if (!self || !tk_open(&self->base, tk_tree_sizes, tk_extracts)) {\n"
                  "        %s(self);\n        return NULL;\n    }\n"
                  "    self->base.launch.seed = UINT64_C(%" PRIu64 ");\n"
                  "    self->base.launch.counter = UINT64_C(%" PRIu64 ");\n"
                  "    return self;\n}\n",
                  x->self, create, x->self, destroy, module->seed, module->counter);

    tinct_appendf(&x->declarations, "\n/* Why the latest call that did not return 0 failed. */\n");
    begin_function(x, "const char *", claim_global(&x->api, "error"), "", NULL);
    tinct_appendf(out, "    return self->base.error;\n}\n");
    tinct_appendf(&x->declarations,
                  "\n/* Takes the kernels' prints in place of stdout. With OpenMP, "
                  "threads may call it at once. */\n");
    begin_function(x, "void ", claim_global(&x->api, "on_print"),
                   ", void (*print)(void *user, const char *text), void *user", NULL);
    tinct_appendf(out, "    self->base.print = print;\n    self->base.user = user;\n}\n");
}

/* Kernels. */

static void write_signature(exporter *x, const tinct_source_kernel *kernel)
{
    tinct_text declared = {.arena = &x->arena};
    tinct_text defined = {.arena = &x->arena};
    name_scope scope = {0};
    claim_name(&x->arena, &scope, "self");
    claim_name(&x->arena, &scope, "result");
    tinct_append(&declared, "", 0);
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const tinct_source_parameter *p = &kernel->parameters[k];
        bool written = false;
        for (const tinct_source_slot *s = kernel->slots; s < kernel->slots + kernel->slot_count;
             s++)
            written = written || (s->kind == TINCT_SOURCE_ARRAY && s->source == k && s->written);
        const char *type =
            tinct_format(&x->arena, "%s%s %s", p->is_array && !written ? "const " : "",
                         declare_type(&x->api, &p->type), p->is_array ? "*" : "");
        const char *name = claim_name(&x->arena, &scope, p->name);
        tinct_appendf(&declared, ", %s%s", type, name);
        tinct_appendf(&defined, ", TK_UNUSED %sa%u", type, k);
        for (uint32_t axis = 0; axis < p->axes; axis++) {
            const char *extent = tinct_format(&x->arena, "%s_shape%u", name, axis);
            tinct_appendf(&declared, ", size_t %s", claim_name(&x->arena, &scope, extent));
            tinct_appendf(&defined, ", TK_UNUSED size_t a%u_%u", k, axis);
        }
    }
    if (kernel->result) {
        const char *type = declare_type(&x->api, kernel->result);
        tinct_appendf(&declared, ", %s *result", type);
        tinct_appendf(&defined, ", %s *result", type);
    }
    begin_function(x, "int ", claim_global(&x->api, kernel->name), declared.chars, defined.chars);
}

/* The slot's tk_word. */
static const char *word_for(exporter *x, const tinct_source_kernel *kernel,
                            const tinct_source_slot *slot)
{
    tinct_arena *arena = &x->arena;
    if (slot->kind == TINCT_SOURCE_TREE)
        return tinct_format(arena, "self->base.trees[%u]", slot->source);
    const tinct_source_parameter *p = &kernel->parameters[slot->source];
    const char *t = tinct_type_name(slot->type);
    if (slot->kind == TINCT_SOURCE_SCALAR)
        return tinct_format(arena, "{tk_bits_%s(tk_load_%s((const unsigned char *)&a%u + %u)), 0}",
                            t, t, slot->source, slot->at);
    if (slot->kind == TINCT_SOURCE_EXTENT)
        return slot->at < p->axes
                   ? tinct_format(arena, "{a%u_%u, 0}", slot->source, slot->at)
                   : tinct_format(arena, "{%u, 0}", p->type.shape[slot->at - p->axes]);
    tinct_text word = {.arena = arena};
    tinct_appendf(&word, "{(uintptr_t)a%u, sizeof *a%u", slot->source, slot->source);
    for (uint32_t axis = 0; axis < p->axes; axis++)
        tinct_appendf(&word, " * a%u_%u", slot->source, axis);
    tinct_appendf(&word, "}");
    return word.chars;
}

static void write_extent_check(exporter *x, const tinct_source_kernel *kernel,
                               const tinct_source_slot *slot)
{
    if (slot->kind != TINCT_SOURCE_EXTENT || slot->at >= kernel->parameters[slot->source].axes)
        return;
    tinct_appendf(
        &x->definitions,
        "    if (a%u_%u > INT%u_MAX)\n"
        "        return tk_refuse(&self->base, %s, \"an axis is too long for default_ip\");\n",
        slot->source, slot->at, 8 * tinct_type_size(slot->type),
        c_string(&x->arena, kernel->parameters[slot->source].name));
}

static void write_kernel(exporter *x, uint32_t number, const tinct_source_kernel *kernel)
{
    if (!kernel->ir) {
        tinct_appendf(&x->declarations,
                      "/* Left out, as it needs a template argument or an array's type: %s */\n",
                      claim_name(&x->arena, &(name_scope){0}, kernel->name));
        return;
    }
    const tinct_ir *ir = tinct_ir_read(&x->arena, kernel->ir, strlen(kernel->ir));
    x->frame_size = ir->frame_size > x->frame_size ? ir->frame_size : x->frame_size;
    tinct_appendf(&x->kernels, "\n/* The kernel %s. */\n\n",
                  claim_name(&x->arena, &(name_scope){0}, kernel->name));
    emit_kernel(&x->kernels, ir, tinct_format(&x->arena, "tk_kernel%u", number), false);

    tinct_text *out = &x->definitions;
    write_signature(x, kernel);
    tinct_appendf(out, "    static const char *const sites[] = {\n");
    for (uint32_t k = 0; k < kernel->site_count; k++)
        tinct_appendf(out, "        %s,\n", c_string(&x->arena, kernel->sites[k]));
    tinct_appendf(out, "        NULL};\n");
    for (uint32_t k = 0; k < kernel->slot_count; k++)
        write_extent_check(x, kernel, &kernel->slots[k]);
    tinct_appendf(out, "    const tk_word params[] = {\n");
    for (uint32_t k = 0; k < kernel->slot_count; k++)
        tinct_appendf(out, "        %s,\n", word_for(x, kernel, &kernel->slots[k]));
    tinct_appendf(out,
                  "        {0, 0}};\n"
                  "    return tk_call(&self->base, &tk_kernel%u, sites, params, %s, %s);\n}\n",
                  number, kernel->draws ? "true" : "false",
                  kernel->result ? "result, sizeof *result" : "NULL, 0");
}

/* Fields. */

static const char *numbers(tinct_arena *arena, const int64_t *values, uint32_t count)
{
    tinct_text text = {.arena = arena};
    for (uint32_t k = 0; k < count; k++)
        tinct_appendf(&text, "%s%" PRId64, k ? ", " : "", values[k]);
    return count ? text.chars : "0";
}

static void write_layout(exporter *x, uint32_t number, const tinct_source_field *field,
                         const char *type)
{
    tinct_text *out = &x->definitions;
    tinct_appendf(out,
                  "\nstatic const tk_field tk_field%u = {\n"
                  "    %s, sizeof(%s), %u, %u, {%s}, {%s}, (const tk_plane[]){\n",
                  number, c_string(&x->arena, field->name), type, field->axes, field->plane_count,
                  numbers(&x->arena, field->shape, field->axes),
                  numbers(&x->arena, field->origin, field->axes));
    for (const tinct_source_plane *p = field->planes; p < field->planes + field->plane_count; p++) {
        tinct_appendf(out, "        {%u, %u, %u, %u, %" PRIu64 ", %s", p->at,
                      tinct_type_size(p->type), p->tree, p->level_count, p->offset,
                      p->level_count ? "(const tk_level[]){" : "NULL");
        for (uint32_t k = 0; k < p->level_count; k++)
            tinct_appendf(out, "{%u, %" PRId64 ", %" PRId64 ", %" PRId64 "}%s", p->levels[k].axis,
                          p->levels[k].divisor, p->levels[k].extent, p->levels[k].stride,
                          k + 1 < p->level_count ? ", " : "}");
        tinct_appendf(out, "},\n");
    }
    tinct_appendf(out, "    }};\n");
}

static void write_accessor(exporter *x, const tinct_source_field *field, const char *verb,
                           const char *parameters, const char *call)
{
    const char *name = claim_global(&x->api, tinct_format(&x->arena, "%s_%s", verb, field->name));
    begin_function(x, "int ", name, parameters, NULL);
    tinct_appendf(&x->definitions, "    return %s;\n}\n", call);
}

static void write_field(exporter *x, uint32_t number, const tinct_source_field *field)
{
    tinct_arena *arena = &x->arena;
    const char *type = declare_type(&x->api, &field->element);
    write_layout(x, number, field, type);
    const char *indices = "";
    const char *index = "";
    for (uint32_t axis = 0; axis < field->axes; axis++) {
        indices = tinct_format(arena, "%s, int64_t i%u", indices, axis);
        index = tinct_format(arena, "%si%u, ", index, axis);
    }
    const char *one = tinct_format(
        arena, "tk_copy_one(&self->base, &tk_field%u, (const int64_t[]){%s0}", number, index);
    const char *all = tinct_format(arena, "tk_copy_all(&self->base, &tk_field%u, count", number);
    tinct_appendf(&x->declarations, "\n/* A field of shape (%s). */\n",
                  field->axes ? numbers(arena, field->shape, field->axes) : "");
    write_accessor(x, field, "get", tinct_format(arena, "%s, %s *value", indices, type),
                   tinct_format(arena, "%s, value, NULL)", one));
    write_accessor(x, field, "set", tinct_format(arena, "%s, %s value", indices, type),
                   tinct_format(arena, "%s, NULL, &value)", one));
    write_accessor(x, field, "read", tinct_format(arena, ", %s *to, size_t count", type),
                   tinct_format(arena, "%s, (char *)to, NULL)", all));
    write_accessor(x, field, "write", tinct_format(arena, ", const %s *from, size_t count", type),
                   tinct_format(arena, "%s, NULL, (const char *)from)", all));
}

/* The two files. */

static const char *chars_of(const tinct_text *text)
{
    return text->size ? text->chars : "";
}

static void write_header(exporter *x)
{
    tinct_text text = {.arena = &x->arena};
    tinct_appendf(&text,
                  "/* Generated by Tinct " TINCT_VERSION ". One thread uses a module at a time. "
                  "Arrays are row-major. */\n"
                  "#ifndef TINCT_%sH\n#define TINCT_%sH\n\n"
                  "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n"
                  "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                  "typedef struct %s %s;\n\n%s%s\n"
                  "#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
                  x->api.prefix, x->api.prefix, x->self, x->self, chars_of(&x->api.typedefs),
                  x->declarations.chars);
    send_text(x->header_sink, &text);
}

static void write_source(exporter *x)
{
    tinct_text text = {.arena = &x->arena};
    tinct_appendf(&text,
                  "/* Generated by Tinct " TINCT_VERSION ". It needs C11, libc and libm; "
                  "with OpenMP it runs in parallel. */\n#include \"%s.h\"\n\n",
                  x->module->name);
    emit_support(&text);
    tinct_appendf(&text, "%s\nenum { TK_TREES = %u, TK_FRAME_BYTES = %u };\n\n%s\n%s\n%s\n%s",
                  chars_of(&x->kernels), x->module->tree_count, x->frame_size, cc_run_text,
                  cc_format_text, cc_module_text, x->definitions.chars);
    send_text(x->source_sink, &text);
}

/* #include has no escapes. */
static void check_name(tinct_arena *arena, const char *name)
{
    bool fits = *name && !strstr(name, "??");
    for (const char *c = name; *c; c++)
        fits = fits && (unsigned char)*c >= ' ' && !strchr("\"\\/", *c);
    if (!fits)
        tinct_raise(arena, TINCT_ERROR_ARGUMENT, "C cannot include a header named %.200s",
                    c_string(arena, tinct_format(arena, "%s.h", name)));
}

static void write_module(void *data)
{
    exporter *x = data;
    const tinct_source_module *module = x->module;
    check_name(&x->arena, module->name);
    x->declarations = x->kernels = x->definitions = (tinct_text){.arena = &x->arena};
    x->api = (interface){&x->arena, prefix_for(&x->arena, module->name), .typedefs = x->kernels};
    x->self = claim_global(&x->api, "module");
    write_lifetime(x);
    tinct_appendf(&x->declarations, "\n/* The kernels. A `result` may be NULL. */\n");
    for (uint32_t k = 0; k < module->kernel_count; k++)
        write_kernel(x, k, &module->kernels[k]);
    for (uint32_t k = 0; k < module->field_count; k++)
        write_field(x, k, &module->fields[k]);
    write_header(x);
    write_source(x);
}

static tinct_status write_files(tinct_device *device, const tinct_source_module *module,
                                const tinct_sink *header, const tinct_sink *source,
                                tinct_error *error)
{
    (void)device;
    exporter x = {.module = module, .header_sink = header, .source_sink = source};
    tinct_status status = tinct_protect(&x.arena, write_module, &x, error);
    tinct_arena_free(&x.arena);
    return status;
}

const tinct_source_extension cc_source_extension = {TINCT_HEADER(tinct_source_extension),
                                                    write_files};
