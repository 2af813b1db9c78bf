/* Text to IR. The text is a list of lines, and a line is a list of words. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

typedef struct binding {
    const char *name;
    uint32_t value;
} binding;

/* A hash table, at most half full. */
typedef struct name_table {
    binding *slots;
    uint32_t count, capacity;
} name_table;

typedef struct reader {
    tinct_arena *arena;
    char *rest; /* the lines after this one, in a copy that is cut into words */
    uint32_t line;
    TINCT_LIST(char *) words;
    uint32_t next; /* word */
    bool newer;    /* the text has a later minor version */
    tinct_ir *ir;
    tinct_function *function;
    name_table ops, values;
    TINCT_LIST(tinct_ref) args;
    TINCT_LIST(uint32_t) lines; /* of each instruction */
} reader;

#define REFUSE(r, status, format, ...)                                                             \
    tinct_raise((r)->arena, status, "line %u: " format, (r)->line, __VA_ARGS__)

/* Names. */

static binding *slot_of(const name_table *table, const char *name)
{
    uint32_t hash = 2166136261U;
    for (const char *c = name; *c; c++)
        hash = (hash ^ (uint8_t)*c) * 16777619U;
    for (;; hash++) {
        binding *slot = &table->slots[hash & (table->capacity - 1)];
        if (!slot->name || strcmp(slot->name, name) == 0)
            return slot;
    }
}

static const binding *look_up(const name_table *table, const char *name)
{
    const binding *slot = table->count ? slot_of(table, name) : NULL;
    return slot && slot->name ? slot : NULL;
}

static void bind_name(tinct_arena *arena, name_table *table, const char *name, uint32_t value)
{
    if (2 * table->count == table->capacity) {
        name_table old = *table;
        table->capacity = old.capacity ? 4 * old.capacity : 32;
        table->slots = TINCT_NEW(arena, binding, table->capacity);
        for (uint32_t k = 0; k < old.capacity; k++)
            if (old.slots[k].name)
                *slot_of(table, old.slots[k].name) = old.slots[k];
    }
    binding *slot = slot_of(table, name);
    table->count += !slot->name;
    *slot = (binding){name, value};
}

/* Words. */

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

/* Moves to the next line that has words, if there is one. */
static bool next_line(reader *r)
{
    r->words.count = r->next = 0;
    while (*r->rest && !r->words.count) {
        char *c = r->rest;
        char *end = strchrnul(c, '\n');
        r->rest = end + (*end != '\0');
        r->line++;
        for (bool inside = false; c < end && *c != '#'; c++) {
            if (!inside && !is_blank(*c))
                TINCT_PUSH(r->arena, r->words, c);
            inside = !is_blank(*c);
            if (!inside)
                *c = '\0';
        }
        *c = '\0';
    }
    return r->words.count > 0;
}

/* The next word, which is empty at the end of the line. */
static const char *peek(const reader *r)
{
    return r->next < r->words.count ? r->words.items[r->next] : "";
}

static _Noreturn void expected(const reader *r, const char *what)
{
    if (*peek(r))
        REFUSE(r, TINCT_ERROR_COMPILE, "expected %s, found `%s`", what, peek(r));
    REFUSE(r, TINCT_ERROR_COMPILE, "expected %s", what);
}

static _Noreturn void unknown(const reader *r, const char *what)
{
    if (r->newer)
        REFUSE(r, TINCT_ERROR_UNSUPPORTED, "the %s `%s` is not in version %d.%d of the IR", what,
               peek(r), TINCT_IR_MAJOR, TINCT_IR_MINOR);
    REFUSE(r, TINCT_ERROR_COMPILE, "unknown %s `%s`", what, peek(r));
}

static bool take(reader *r, const char *word)
{
    bool found = strcmp(peek(r), word) == 0;
    r->next += found;
    return found;
}

/* Which of `words` comes next, or -1. */
static int take_any(reader *r, const char *const *words, int count)
{
    for (int k = 0; k < count; k++)
        if (take(r, words[k]))
            return k;
    return -1;
}

static void end_line(const reader *r)
{
    if (*peek(r))
        expected(r, "the end of the line");
}

/* Cuts the next word at `separator`, and returns what followed that, or NULL. */
static const char *cut(reader *r, char separator)
{
    char *at = *peek(r) ? strchr(r->words.items[r->next], separator) : NULL;
    if (at)
        *at++ = '\0';
    return at;
}

static uint64_t bits_of(const reader *r, tinct_type type, const char *word)
{
    uint64_t bits;
    if (!*word)
        REFUSE(r, TINCT_ERROR_COMPILE, "expected a value of type %s", tinct_type_name(type));
    if (!tinct_bits_parse(r->arena, type, word, &bits))
        REFUSE(r, TINCT_ERROR_COMPILE, "`%s` is no value of type %s", word, tinct_type_name(type));
    return bits;
}

static uint64_t read_bits(reader *r, tinct_type type)
{
    uint64_t bits = bits_of(r, type, peek(r));
    r->next++;
    return bits;
}

static uint32_t read_number(reader *r)
{
    return (uint32_t)read_bits(r, TINCT_U32);
}

static tinct_type type_named(const char *name)
{
    for (tinct_type type = TINCT_U1; type <= TINCT_F64; type++)
        if (strcmp(name, tinct_type_name(type)) == 0)
            return type;
    return TINCT_VOID;
}

static tinct_type read_type(reader *r)
{
    tinct_type type = type_named(peek(r));
    if (type == TINCT_VOID && r->newer)
        unknown(r, "type");
    if (type == TINCT_VOID)
        expected(r, "a type");
    r->next++;
    return type;
}

/* Instructions. */

static tinct_ref emit(reader *r, tinct_inst inst)
{
    TINCT_PUSH(r->arena, r->lines, r->line);
    if (inst.op == TINCT_OP_CHECK || inst.op == TINCT_OP_CALL)
        inst.origin = tinct_format(r->arena, "line %u", r->line);
    return tinct_ir_append(r->arena, r->function, inst);
}

static tinct_op read_op(reader *r)
{
    const binding *op = look_up(&r->ops, peek(r));
    if (!*peek(r))
        expected(r, "an op");
    if (!op)
        unknown(r, "op");
    r->next++;
    return (tinct_op)op->value;
}

static bool is_operand(const char *word)
{
    return *word && (strchr("%-0123456789", *word) || strncmp(word, "inf", 3) == 0 ||
                     strncmp(word, "nan", 3) == 0);
}

/* The type of a literal that does not name one, as the next operand of `inst`. */
static tinct_type implied_type(const reader *r, const tinct_inst *inst)
{
    char letter = tinct_op_operand(inst->op, r->args.count);
    if (letter == 'B' || letter == 'L')
        return letter == 'B' ? TINCT_U1 : TINCT_I64;
    if (letter == '?')
        return r->function->result;
    if (letter != 'T' && inst->op != TINCT_OP_PARALLEL)
        return TINCT_VOID;
    if (tinct_op_names_type(inst->op))
        return inst->type;
    return r->args.count && inst->op != TINCT_OP_STORE
               ? r->function->body.items[r->args.items[0]].type
               : TINCT_VOID;
}

/* operand = "%" name | literal [":" type] */
static tinct_ref read_operand(reader *r, const tinct_inst *inst)
{
    if (*peek(r) == '%') {
        const binding *value = look_up(&r->values, peek(r));
        if (!value)
            REFUSE(r, TINCT_ERROR_COMPILE, "`%s` is not defined", peek(r));
        r->next++;
        return value->value;
    }
    const char *suffix = cut(r, ':');
    tinct_type type = suffix ? type_named(suffix) : implied_type(r, inst);
    if (type == TINCT_VOID)
        REFUSE(r, TINCT_ERROR_COMPILE, "`%s` needs a type here, as in `%s:i32`", peek(r), peek(r));
    return emit(r, (tinct_inst){.op = TINCT_OP_CONST, .type = type, .bits = read_bits(r, type)});
}

static void read_leading_attribute(reader *r, tinct_inst *inst)
{
    switch (tinct_ops[inst->op].attributes) {
    case TINCT_ATTRIBUTES_BITS: inst->bits = read_bits(r, inst->type); break;
    case TINCT_ATTRIBUTES_INDEX:
    case TINCT_ATTRIBUTES_COUNT:
    case TINCT_ATTRIBUTES_CALL: inst->index = read_number(r); break;
    case TINCT_ATTRIBUTES_UPDATE:
        inst->update = take(r, TINCT_EXCHANGE) ? TINCT_OP_STORE : read_op(r);
        break;
    default: break;
    }
}

static void read_trailing_attribute(reader *r, tinct_inst *inst)
{
    tinct_attributes has = tinct_ops[inst->op].attributes;
    int order = take_any(r, tinct_order_names, TINCT_COUNT(tinct_order_names));
    if (order >= 0)
        inst->order = (tinct_order)order;
    else if ((has == TINCT_ATTRIBUTES_ACCESS || has == TINCT_ATTRIBUTES_UPDATE) && take(r, "tag"))
        inst->tag = read_number(r);
    else if ((has == TINCT_ATTRIBUTES_SITE || has == TINCT_ATTRIBUTES_CALL) && take(r, "site"))
        inst->site = read_number(r);
    else if (has == TINCT_ATTRIBUTES_HINTS && take(r, "threads"))
        inst->threads = read_number(r);
    else if (has == TINCT_ATTRIBUTES_HINTS && take(r, "block"))
        inst->block = read_number(r);
    else
        unknown(r, "attribute");
}

/* inst = ["%" name "="] op [type] [attribute] {operand} {attribute} */
static void read_inst(reader *r)
{
    const char *name = *peek(r) == '%' ? r->words.items[r->next++] : NULL;
    if (name && !take(r, "="))
        expected(r, "`=`");
    tinct_inst inst = {.op = read_op(r)};
    char result = tinct_ops[inst.op].result;
    bool is_void = result == '-' || (result == '?' && type_named(peek(r)) == TINCT_VOID);
    if (name && is_void)
        REFUSE(r, TINCT_ERROR_COMPILE, "this `%s` gives no value", tinct_ops[inst.op].name);
    bool typed = tinct_op_names_type(inst.op) && !is_void;
    inst.type = typed ? read_type(r) : tinct_op_fixed_type(inst.op);
    read_leading_attribute(r, &inst);
    r->args.count = 0;
    while (is_operand(peek(r))) {
        tinct_ref operand = read_operand(r, &inst);
        TINCT_PUSH(r->arena, r->args, operand);
    }
    while (*peek(r))
        read_trailing_attribute(r, &inst);
    inst.args = r->args.items;
    inst.arg_count = r->args.count;
    tinct_ref made = emit(r, inst);
    if (name)
        bind_name(r->arena, &r->values, name, made);
}

/* The kernel. */

/* params = {type | "memory" [":" limit]} */
static void read_params(reader *r, tinct_params *params)
{
    while (*peek(r) && strcmp(peek(r), "->") != 0) {
        const char *limit = cut(r, ':');
        tinct_param param = {.limit = limit ? bits_of(r, TINCT_U64, limit) : 0};
        param.type = take(r, "memory") ? TINCT_VOID : read_type(r);
        TINCT_PUSH(r->arena, *params, param);
    }
}

/* version = "tinct" major "." minor */
static void read_version(reader *r)
{
    const char *minor = next_line(r) && take(r, "tinct") ? cut(r, '.') : NULL;
    r->line += !r->line;
    if (!minor)
        expected(r, "a version, such as `tinct 1.0`");
    uint32_t major = read_number(r);
    if (major != TINCT_IR_MAJOR)
        REFUSE(r, TINCT_ERROR_UNSUPPORTED, "this is version %u.%s of the IR, and only %d.x is read",
               major, minor, TINCT_IR_MAJOR);
    r->newer = bits_of(r, TINCT_U32, minor) > TINCT_IR_MINOR;
}

/* header = "needs" {feature} | "math" mode | "params" params | "frame" size ["results" size] */
static void read_header(reader *r)
{
    if (take(r, "needs")) {
        for (; *peek(r); r->next++)
            if (!tinct_feature_known(peek(r)))
                REFUSE(r, TINCT_ERROR_UNSUPPORTED, "the kernel needs the unknown feature `%s`",
                       peek(r));
    } else if (take(r, "math")) {
        int math = take_any(r, tinct_math_names, TINCT_COUNT(tinct_math_names));
        if (math < 0)
            expected(r, "`strict`, `fused` or `fast`");
        r->ir->math = (tinct_math)math;
    } else if (take(r, "params")) {
        read_params(r, &r->ir->params);
    } else if (take(r, "frame")) {
        r->ir->frame_size = read_number(r);
        r->ir->result_size = take(r, "results") ? read_number(r) : 0;
    } else {
        unknown(r, "heading");
    }
}

/* function = "function" index params ["->" type] */
static void begin_function(reader *r)
{
    tinct_ir *ir = r->ir;
    if (ir->tasks.count || read_number(r) != ir->functions.count)
        REFUSE(r, TINCT_ERROR_COMPILE, "%s", "functions count up from 0, and come before tasks");
    tinct_function function = {0};
    read_params(r, &function.params);
    function.result = take(r, "->") ? read_type(r) : TINCT_VOID;
    TINCT_PUSH(r->arena, ir->functions, function);
    r->function = &ir->functions.items[ir->functions.count - 1];
    r->values = (name_table){0};
}

/* string = '"' {character | "\\" hex hex} '"' */
static tinct_string read_string(reader *r)
{
    size_t size = strlen(peek(r));
    if (size < 2 || *peek(r) != '"' || peek(r)[size - 1] != '"')
        expected(r, "a string, in which a space is written \\20");
    char *chars = r->words.items[r->next++], *end = chars;
    for (const char *c = chars + 1; c < chars + size - 1; c++) {
        if (*c != '\\') {
            *end++ = *c;
            continue;
        }
        if (!isxdigit((uint8_t)c[1]) || !isxdigit((uint8_t)c[2]))
            REFUSE(r, TINCT_ERROR_COMPILE, "%s", "expected two hexadecimal digits after `\\`");
        *end++ = (char)strtol((char[]){c[1], c[2], 0}, NULL, 16);
        c += 2;
    }
    *end = '\0';
    return (tinct_string){chars, (size_t)(end - chars)};
}

/* foreign = "foreign" ("c" | "llvm" | "asm") {string} */
static void read_foreign(reader *r)
{
    int kind = take_any(r, tinct_foreign_names, TINCT_COUNT(tinct_foreign_names));
    if (kind < 0)
        unknown(r, "kind of function");
    r->function->foreign = TINCT_FOREIGN_C + kind;
    while (*peek(r))
        TINCT_PUSH(r->arena, r->function->strings, read_string(r));
}

static void begin_task(reader *r)
{
    TINCT_PUSH(r->arena, r->ir->tasks, (tinct_function){0});
    r->function = &r->ir->tasks.items[r->ir->tasks.count - 1];
    r->values = (name_table){0};
}

/* kernel = version {header} {function (foreign | {inst})} {"task" {inst}} */
tinct_ir *tinct_ir_read(tinct_arena *arena, const char *text, size_t size)
{
    reader r = {.arena = arena, .ir = TINCT_NEW(arena, tinct_ir, 1)};
    r.rest = tinct_clone(arena, text, size, 1);
    if (strlen(r.rest) != size)
        tinct_raise(arena, TINCT_ERROR_COMPILE,
                    "the IR holds a zero byte, so it is not UTF-8 text");
    r.rest += strncmp(r.rest, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (tinct_op op = 0; op < TINCT_OP_COUNT; op++)
        bind_name(arena, &r.ops, tinct_ops[op].name, op);
    read_version(&r);
    for (end_line(&r); next_line(&r); end_line(&r)) {
        if (take(&r, "function"))
            begin_function(&r);
        else if (take(&r, "task"))
            begin_task(&r);
        else if (r.function && !r.function->foreign && take(&r, "foreign"))
            read_foreign(&r);
        else if (r.function)
            read_inst(&r);
        else
            read_header(&r);
    }
    tinct_ir_verify_lines(arena, r.ir, r.lines.items);
    return r.ir;
}
