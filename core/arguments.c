/* Checks a launch's arguments against the parameters, and converts values and templates. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core.h"
#include "numbers.h"

enum { MAX_LIST_DEPTH = 32 };

tinct_status refuse_argument(const tinct_kernel *self, uint32_t k, const char *format, ...)
{
    char cause[TINCT_MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    const tinct_kernel_info *info = &self->info;
    report(TINCT_ERROR_ARGUMENT, "%s:%u: the argument %s of %s %s", info->file, info->line,
           info->parameters[k].name, info->name, cause);
    report_place(info->file, info->line, 0, "TypeError");
    return TINCT_ERROR_ARGUMENT;
}

/* Values. */

/* Lays out the numbers of nested lists as the type's leaves from `*leaf` on. */
static bool store_numbers(const tinct_value *value, const data_type *type, uint32_t *leaf,
                          unsigned char *bytes, uint32_t depth)
{
    if (value->kind == TINCT_VALUE_LIST) {
        const tinct_value *items = value->as.pointer;
        for (uint32_t k = 0; k < value->count; k++)
            if (depth == MAX_LIST_DEPTH || !store_numbers(&items[k], type, leaf, bytes, depth + 1))
                return false;
        return true;
    }
    uint64_t bits;
    if (!is_number(value) || *leaf == type->leaf_count)
        return false;
    const data_leaf *place = &type->leaves[(*leaf)++];
    number_rule rule = number_rule_for(place->type);
    if (!number_to_bits(value, &rule, &bits))
        return false;
    memcpy(bytes + place->offset, &bits, tinct_type_size(place->type));
    return true;
}

static tinct_status convert(tinct_kernel *self, uint32_t k, uint32_t constant, void *bytes)
{
    tinct_error error;
    const data_type *type = self->source->parameters[k].type;
    tinct_status status = compiler_convert(self->module->compiler, constant, type, bytes, &error);
    if (status == TINCT_ERROR_MEMORY)
        return report_error(&error);
    return status ? refuse_argument(self, k, "is wrong: %s", error.message) : TINCT_OK;
}

static tinct_status bind_compound(tinct_kernel *self, uint32_t k, const tinct_value *value)
{
    const data_type *type = self->source->parameters[k].type;
    const char *name = self->info.parameters[k].type->name;
    unsigned char *bytes = self->bindings[k].bytes;
    uint32_t leaf = 0;
    switch (value->kind) {
    case TINCT_VALUE_BYTES:
        if (value->count != type->size)
            return refuse_argument(self, k, "must be %s, which takes %u bytes and not %u", name,
                                   type->size, value->count);
        memcpy(bytes, value->as.pointer, type->size);
        return TINCT_OK;
    case TINCT_VALUE_CONSTANT: return convert(self, k, value->count, bytes);
    case TINCT_VALUE_LIST:
        if (store_numbers(value, type, &leaf, bytes, 0) && leaf == type->leaf_count)
            return TINCT_OK;
        return refuse_argument(self, k, "must be %s, so a list needs %u numbers that fit it", name,
                               type->leaf_count);
    case TINCT_VALUE_INT:
        return refuse_argument(self, k, "must be %s, which cannot hold %" PRId64, name,
                               value->as.integer);
    case TINCT_VALUE_UINT:
        return refuse_argument(self, k, "must be %s, which cannot hold %" PRIu64, name,
                               (uint64_t)value->as.integer);
    case TINCT_VALUE_FLOAT: return refuse_argument(self, k, "must be %s, not a float", name);
    default: return refuse_argument(self, k, "must be %s, not an array", name);
    }
}

static inline tinct_status bind_value(tinct_kernel *self, uint32_t k, const tinct_value *value)
{
    const number_rule *rule = &self->bindings[k].rule;
    uint64_t bits;
    if (!rule->type || !number_to_bits(value, rule, &bits))
        return bind_compound(self, k, value);
    memcpy(self->bindings[k].bytes, &bits, sizeof bits);
    return TINCT_OK;
}

/* Templates. */

typedef struct spelling {
    const tinct_value *value;
    tinct_text text;
    bool possible;
} spelling;

static bool spell(tinct_text *text, const tinct_value *value, uint32_t depth)
{
    const tinct_value *items = value->as.pointer;
    double real = value->as.real;
    switch (value->kind) {
    case TINCT_VALUE_INT: tinct_appendf(text, "%" PRId64, value->as.integer); return true;
    case TINCT_VALUE_UINT:
        tinct_appendf(text, "%" PRIu64, (uint64_t)value->as.integer);
        return true;
    case TINCT_VALUE_FLOAT:
        if (isfinite(real))
            tinct_appendf(text, "%.17e", real);
        else
            tinct_appendf(text, "%s",
                          isnan(real) ? "1e999 - 1e999"
                          : real < 0  ? "-1e999"
                                      : "1e999");
        return true;
    case TINCT_VALUE_LIST:
        tinct_appendf(text, "(");
        for (uint32_t k = 0; k < value->count; k++) {
            if (depth == MAX_LIST_DEPTH || !spell(text, &items[k], depth + 1))
                return false;
            tinct_appendf(text, ",");
        }
        tinct_appendf(text, ")");
        return true;
    default: return false;
    }
}

static void spell_value(void *data)
{
    spelling *job = data;
    job->possible = spell(&job->text, job->value, 0);
}

static tinct_status number_literal(tinct_kernel *self, uint32_t k, const tinct_value *value,
                                   uint32_t *constant)
{
    tinct_arena arena = {0};
    spelling job = {value, {.arena = &arena}, false};
    tinct_status status = attempt(&arena, spell_value, &job);
    if (!status && !job.possible)
        status = refuse_argument(self, k,
                                 "is a template, which takes a field, a number, a list of "
                                 "numbers or what tinct_module_evaluate gives");
    if (!status)
        status = module_constant(self->module, job.text.chars, constant);
    tinct_arena_free(&arena);
    return status;
}

static tinct_status bind_template(tinct_kernel *self, uint32_t k, const tinct_value *value)
{
    uint32_t *constant = &self->forms[k].constant;
    binding *last = &self->bindings[k];
    if (value->kind == TINCT_VALUE_CONSTANT) {
        *constant = value->count;
        return TINCT_OK;
    }
    if (value->kind == TINCT_VALUE_ARRAY) {
        tinct_array *field = (tinct_array *)value->as.pointer;
        if (!field || field->module != self->module)
            return refuse_argument(self, k, "is a template, so an array must be a field of %s",
                                   self->module->info.path);
        return field_constant(field, constant);
    }
    if (value->kind == last->number.kind && value->as.integer == last->number.as.integer) {
        *constant = last->number_constant;
        return TINCT_OK;
    }
    tinct_status status = number_literal(self, k, value, constant);
    if (!status && is_number(value)) {
        last->number = *value;
        last->number_constant = *constant;
    }
    return status;
}

/* Constants of the module. */

/* A field whose name the module cannot evaluate is passed over. */
static void file_fields_by_constant(void *data)
{
    tinct_module *module = data;
    for (; module->fields_with_constants < module->fields.count; module->fields_with_constants++) {
        tinct_array *field = module->fields.items[module->fields_with_constants];
        uint32_t number;
        tinct_status status = field_constant(field, &number);
        if (status == TINCT_ERROR_MEMORY)
            raise_reported(&module->arena, status);
        void **place =
            status ? NULL
                   : map_place(&module->arena, &module->fields_by_constant, &number, sizeof number);
        if (place && !*place)
            *place = field;
    }
}

static tinct_status field_from_constant(tinct_kernel *self, uint32_t k, uint32_t constant,
                                        tinct_value *value)
{
    tinct_module *module = self->module;
    tinct_status status = attempt(&module->arena, file_fields_by_constant, module);
    if (status)
        return status;
    void **found = map_find(&module->fields_by_constant, &constant, sizeof constant);
    if (!found)
        return refuse_argument(self, k, "must be a field or an ndarray that the module names");
    *value = tinct_of_array(*found);
    return TINCT_OK;
}

typedef struct reservation {
    tinct_arena *arena;
    uint32_t size;
    void *bytes;
} reservation;

static void reserve(void *data)
{
    reservation *job = data;
    job->bytes = tinct_alloc(job->arena, job->size, 1);
}

tinct_status argument_from_constant(tinct_kernel *self, uint32_t k, uint32_t constant,
                                    tinct_value *value)
{
    const parameter_info *parameter = &self->source->parameters[k];
    if (parameter->kind == ARGUMENT_ARRAY)
        return field_from_constant(self, k, constant, value);
    if (parameter->kind == ARGUMENT_TEMPLATE) {
        *value = tinct_pointer_value(TINCT_VALUE_CONSTANT, self->module, constant);
        return TINCT_OK;
    }
    reservation room = {&self->module->arena, parameter->type->size, NULL};
    tinct_status status = attempt(room.arena, reserve, &room);
    if (!status && !(status = convert(self, k, constant, room.bytes)))
        *value = tinct_bytes(room.bytes, room.size);
    return status;
}

tinct_status default_argument(tinct_kernel *self, uint32_t k, const tinct_value **value)
{
    tinct_value *fallback = &self->bindings[k].fallback;
    *value = fallback;
    if (fallback->kind != TINCT_VALUE_DEFAULT)
        return TINCT_OK;
    return argument_from_constant(self, k, self->source->parameters[k].fallback, fallback);
}

static inline tinct_status bind(tinct_kernel *self, uint32_t k, const tinct_value *value)
{
    if (value->kind == TINCT_VALUE_CONSTANT && (value->as.pointer != self->module || !value->count))
        return refuse_argument(self, k, "is not a value of the module %s", self->module->info.path);
    switch (self->source->parameters[k].kind) {
    case ARGUMENT_VALUE: return bind_value(self, k, value);
    case ARGUMENT_ARRAY: return bind_array(self, k, value);
    default: return bind_template(self, k, value);
    }
}

static tinct_status bind_default(tinct_kernel *self, uint32_t k, bool forms_only)
{
    const parameter_info *parameter = &self->source->parameters[k];
    const tinct_value *fallback = &self->bindings[k].fallback;
    if (parameter->fallback) {
        tinct_status status = default_argument(self, k, &fallback);
        return status ? status : bind(self, k, fallback);
    }
    if (!forms_only || parameter->kind == ARGUMENT_TEMPLATE)
        return refuse_argument(self, k, "is missing");
    return parameter->kind == ARGUMENT_ARRAY ? bind_array(self, k, fallback) : TINCT_OK;
}

tinct_status bind_arguments(tinct_kernel *self, const tinct_value *arguments, size_t count,
                            bool forms_only)
{
    uint32_t wanted = self->source->parameter_count;
    if (count > wanted)
        return report(TINCT_ERROR_ARGUMENT, "%s takes %u argument%s, not %zu", self->info.name,
                      wanted, wanted == 1 ? "" : "s", count);
    self->variant.wide = self->variant.may_alias = self->borrows = false;
    for (uint32_t k = 0; k < wanted; k++) {
        bool given = k < count && arguments[k].kind != TINCT_VALUE_DEFAULT;
        tinct_status status =
            given ? bind(self, k, &arguments[k]) : bind_default(self, k, forms_only);
        if (status)
            return status;
    }
    return TINCT_OK;
}
