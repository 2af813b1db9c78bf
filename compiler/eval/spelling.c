/* Writes constants as expressions. */
#include "compiler/spelling.h"

#include <inttypes.h>
#include <math.h>

#include "compiler/eval/eval.h"

enum { MAX_DEPTH = 32, MAX_ARGUMENT_SIZE = 1 << 20, MAX_TOP_LEVEL_SIZE = 256 };

typedef struct spelling {
    speller *speller;
    tinct_text text;
    size_t limit;
} spelling;

static bool spell(spelling *s, value v, uint32_t depth);

static bool spell_number(tinct_text *text, value v)
{
    big integer = is_integer(v) ? integer_of(v) : 0;
    big magnitude = integer < 0 ? -integer : integer;
    if (v.type)
        tinct_appendf(text, "ti.%s(", tinct_type_name(v.type));
    if (v.kind == VALUE_BOOL)
        tinct_appendf(text, "%s", v.low ? "True" : "False");
    else if (v.kind == VALUE_INTEGER)
        tinct_appendf(text, "%s%" PRIu64, integer < 0 ? "-" : "", (uint64_t)magnitude);
    else if (isinf(v.real))
        tinct_appendf(text, "%s1e999", v.real < 0 ? "-" : "");
    else
        tinct_appendf(text, "%.16e", v.real);
    tinct_append(text, ")", v.type != TINCT_VOID);
    return v.kind == VALUE_FLOAT ? !isnan(v.real) : magnitude <= UINT64_MAX;
}

static void spell_string(tinct_text *text, value v)
{
    tinct_append(text, "'", 1);
    for (uint32_t k = 0; k < v.size; k++) {
        unsigned char c = v.text[k];
        if (c < ' ' || c == '\'' || c == '\\')
            tinct_appendf(text, "\\x%02x", c);
        else
            tinct_append(text, v.text + k, 1);
    }
    tinct_append(text, "'", 1);
}

static bool spell_items(spelling *s, const char *brackets, const value *items, uint32_t count,
                        uint32_t depth)
{
    tinct_append(&s->text, brackets, 1);
    for (uint32_t k = 0; k < count; k++) {
        if (!spell(s, items[k], depth + 1))
            return false;
        tinct_append(&s->text, ",", 1);
    }
    tinct_append(&s->text, brackets + 1, 1);
    return true;
}

static bool spell_tensor(spelling *s, const group *tensor, uint32_t depth)
{
    bool matrix = tensor->rank == 2;
    uint32_t row = matrix ? tensor->columns : tensor->count;
    tinct_appendf(&s->text, "%s", matrix ? "ti.Matrix([" : "ti.Vector(");
    for (uint32_t k = 0; k < tensor->count; k += row) {
        if (!spell_items(s, "[]", tensor->items + k, row, depth))
            return false;
        tinct_append(&s->text, ",", matrix);
    }
    tinct_appendf(&s->text, "%s", matrix ? "])" : ")");
    return tensor->count;
}

static bool spell_dict(spelling *s, const table *dict, uint32_t depth)
{
    tinct_append(&s->text, "{", 1);
    for (uint32_t k = 0; k < dict->entries.count; k++) {
        if (!spell(s, dict->entries.items[k].key, depth + 1))
            return false;
        tinct_append(&s->text, ":", 1);
        if (!spell(s, dict->entries.items[k].item, depth + 1))
            return false;
        tinct_append(&s->text, ",", 1);
    }
    tinct_append(&s->text, "}", 1);
    return true;
}

static bool spell_symbol(spelling *s, const char *name)
{
    speller *self = s->speller;
    tinct_appendf(&s->text, "%s", name);
    for (uint32_t k = 0; k < self->symbols.count; k++)
        if (same_text(self->symbols.items[k], name))
            return true;
    TINCT_PUSH(self->arena, self->symbols, name);
    return true;
}

static bool spell_by_name(spelling *s, value v)
{
    const scope *main = s->speller->compiler->main;
    for (uint32_t k = 0; main && k < main->names.entries.count; k++) {
        entry named = main->names.entries.items[k];
        if (named.item.kind == v.kind && named.item.pointer == v.pointer)
            return spell_symbol(s, named.key.text);
    }
    return v.kind == VALUE_FUNCTION && v.function->kind != FUNCTION_PLAIN &&
           spell_symbol(s, v.function->definition->text);
}

static bool spell_type(spelling *s, value v)
{
    const data_type *type = v.data;
    if (type->kind > DATA_TENSOR || !type->size)
        return spell_by_name(s, v);
    if (type->rank == 1)
        tinct_appendf(&s->text, "ti.types.vector(%u,", type->shape[0]);
    else if (type->rank == 2)
        tinct_appendf(&s->text, "ti.types.matrix(%u,%u,", type->shape[0], type->shape[1]);
    tinct_appendf(&s->text, "ti.%s%s", tinct_type_name(type->scalar), type->rank ? ")" : "");
    return true;
}

static bool spell_field(spelling *s, const field *wanted)
{
    for (uint32_t k = 0; k < s->speller->fields.count; k++) {
        const field_info *known = &s->speller->fields.items[k];
        if (known->planes == wanted->planes && data_equal(known->type, wanted->info.type)) {
            tinct_appendf(&s->text, "%s", known->name);
            return true;
        }
    }
    return false;
}

static bool spell(spelling *s, value v, uint32_t depth)
{
    if (depth == MAX_DEPTH || s->text.size > s->limit)
        return false;
    if (is_literal(v))
        return spell_number(&s->text, v);
    switch (v.kind) {
    case VALUE_NONE: tinct_appendf(&s->text, "None"); return true;
    case VALUE_STRING: spell_string(&s->text, v); return true;
    case VALUE_TUPLE: return spell_items(s, "()", v.group->items, v.group->count, depth);
    case VALUE_LIST: return spell_items(s, "[]", v.group->items, v.group->count, depth);
    case VALUE_TENSOR: return spell_tensor(s, v.group, depth);
    case VALUE_DICT: return spell_dict(s, v.table, depth);
    case VALUE_TYPE: return spell_type(s, v);
    case VALUE_FIELD: return spell_field(s, v.field);
    case VALUE_SYMBOL: return spell_symbol(s, v.text);
    case VALUE_FUNCTION:
    case VALUE_CLASS: return spell_by_name(s, v);
    default: return false;
    }
}

static const char *spell_value(speller *self, value v, size_t limit)
{
    spelling s = {self, {.arena = self->arena}, limit};
    return spell(&s, v, 0) && s.text.size <= limit ? s.text.chars : NULL;
}

const char *spell_constant(speller *self, uint32_t constant)
{
    return spell_value(self, self->compiler->constants.items[constant - 1], MAX_ARGUMENT_SIZE);
}

named_constants spell_top_level(speller *self)
{
    named_constants all = {0};
    const scope *main = self->compiler->main;
    for (uint32_t k = 0; main && k < main->names.entries.count; k++) {
        entry named = main->names.entries.items[k];
        value_kind kind = named.item.kind;
        if (*named.key.text == '_' || kind >= VALUE_FIELD || kind == VALUE_SYMBOL)
            continue;
        const char *expression = spell_value(self, named.item, MAX_TOP_LEVEL_SIZE);
        if (expression)
            TINCT_PUSH(self->arena, all, (constant_override){named.key.text, expression});
    }
    return all;
}
