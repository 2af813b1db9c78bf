/*
 * How a tape knows that memory still holds what a gradient needs. The recorded launch hashes those
 * values as it reads them, into one sum for each field. The reverse launch first reads them again,
 * and faults if a sum differs. That catches any writer, and costs no memory.
 */
#include <string.h>

#include "transform.h"

typedef struct checksum {
    uint32_t number, storage;
    tinct_ref first;    /* old: the first read */
    tinct_text lines;   /* of the others */
    tinct_ref chain;    /* new: the hash of the reads of the present run; 0 before the first */
    tinct_ref variable; /* new: the sum, in a reverse launch */
} checksum;

/* The reads of one field that no branch or loop separates are a run, and share one hash. */
typedef struct reading {
    checksum *sum; /* NULL if the instruction is not hashed */
    bool ends_run;
    bool of_value, of_presence; /* the second: that it runs, and where its shadow is */
} reading;

typedef struct summer {
    TINCT_LIST(checksum *) sums;
    reading *readings;
    uint32_t tag;
} summer;

/* A gradient must visit the cells that the kernel did, and find their shadows where they were. */
static bool needs_presence(const transform *t, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    return t->facts[at].works && has_shadow(t, at) && !is_shared(t, at) &&
           (is_conditional(t, at) || t->facts[shadow_offset(inst)].structural);
}

static checksum *sum_for(transform *t, summer *s, tinct_ref at)
{
    uint32_t storage = plane_at(t, at)->storage;
    for (uint32_t k = 0; k < s->sums.count; k++)
        if (s->sums.items[k]->storage == storage)
            return s->sums.items[k];
    checksum made = {s->sums.count, storage, at, .lines = {.arena = t->arena}};
    TINCT_PUSH(t->arena, s->sums, tinct_clone(t->arena, &made, 1, sizeof made));
    return s->sums.items[s->sums.count - 1];
}

static void note_line(const transform *t, checksum *sum, tinct_ref at)
{
    enum { LONGEST = 200 };
    const char *origin = t->code[at].origin, *first = t->code[sum->first].origin;
    if (!origin || !first || !strcmp(origin, first) || sum->lines.size > LONGEST)
        return;
    const char *line = tinct_format(t->arena, " %s,", origin);
    if (!sum->lines.size || !strstr(sum->lines.chars, line))
        tinct_append(&sum->lines, line, strlen(line));
}

static summer plan_sums(transform *t)
{
    summer s = {.readings = TINCT_NEW(t->arena, reading, t->count), .tag = t->p.tag_count++};
    tinct_ref *latest = TINCT_NEW(t->arena, tinct_ref, t->job->planes.count), run = 0;
    for (tinct_ref at = 0; at < t->count; at++) {
        const tinct_inst *inst = &t->code[at];
        if (effect_of(inst) == TINCT_EFFECT_OPENS || effect_of(inst) == TINCT_EFFECT_CLOSES)
            run = at;
        bool loads = inst->op == TINCT_OP_LOAD && in_slice(&t->needed, at) && plane_at(t, at) &&
                     !is_shared(t, at);
        if (!loads && !reads_afterwards(t, at) && !needs_presence(t, at))
            continue;
        checksum *sum = sum_for(t, &s, at);
        note_line(t, sum, at);
        s.readings[at] = (reading){sum, true, loads, needs_presence(t, at)};
        if (loads && latest[sum->storage] > run)
            s.readings[latest[sum->storage]].ends_run = false;
        if (loads)
            latest[sum->storage] = at;
    }
    t->job->sum_count = s.sums.count;
    emit_whole(t, TINCT_U1, false); /* so that the ref 0 can mean "none" */
    return s;
}

/* A bijection of either operand, so a single change always shows. */
static tinct_ref mix(transform *t, tinct_ref hash, tinct_ref word)
{
    tinct_ref sum = MAKE(t, ADD, TINCT_U32, hash, MAKE(t, CAST, TINCT_U32, word));
    tinct_ref folded =
        MAKE(t, XOR, TINCT_U32, sum, MAKE(t, SHR, TINCT_U32, sum, emit_whole(t, TINCT_U32, 15)));
    return MAKE(t, MUL, TINCT_U32, folded, emit_whole(t, TINCT_U32, 0x2C1B3C6D));
}

static tinct_ref mix_value(transform *t, tinct_ref hash, tinct_ref value)
{
    tinct_type type = t->out.body.items[value].type;
    if (tinct_type_is_float(type)) {
        type = type == TINCT_F64 ? TINCT_U64 : type == TINCT_F32 ? TINCT_U32 : TINCT_U16;
        value = MAKE(t, BITCAST, type, value);
    }
    hash = mix(t, hash, value);
    return tinct_type_size(type) == 8
               ? mix(t, hash, MAKE(t, SHR, type, value, emit_whole(t, type, 32)))
               : hash;
}

static tinct_ref access_sum(transform *t, const summer *s, const checksum *sum, tinct_inst access,
                            tinct_ref operand)
{
    tinct_ref buffer = emit(t, (tinct_inst){.op = TINCT_OP_BUFFER, .index = t->job->sums_param});
    access.args =
        (tinct_ref[]){buffer, emit_whole(t, TINCT_I64, sum->number * sizeof(uint32_t)), operand};
    access.arg_count = operand_count(&access);
    access.type = TINCT_U32;
    access.tag = s->tag;
    return emit(t, access);
}

static void add_hash(transform *t, const summer *s, const checksum *sum, tinct_ref chain)
{
    tinct_ref hash = mix(t, chain, emit_whole(t, TINCT_U32, 1));
    tinct_inst add = {.op = TINCT_OP_ATOMIC, .update = TINCT_OP_ADD, .order = TINCT_ORDER_RELAXED};
    if (sum->variable)
        emit_update(t, TINCT_OP_ADD, sum->variable, hash);
    else
        access_sum(t, s, sum, add, hash);
}

static tinct_ref begin_chain(transform *t, tinct_ref offset)
{
    tinct_ref word = MAKE(t, CAST, TINCT_U32, offset);
    return MAKE(t, MUL, TINCT_U32, word, emit_whole(t, TINCT_U32, 0x9E3779B1));
}

/* The offset starts the hash, so that values which trade places show. */
static void hash_read(transform *t, const summer *s, tinct_ref at, tinct_ref value)
{
    checksum *sum = s->readings[at].sum;
    if (!sum->chain)
        sum->chain = begin_chain(t, t->map[t->code[at].args[1]]);
    sum->chain = mix_value(t, sum->chain, value);
    if (s->readings[at].ends_run) {
        add_hash(t, s, sum, sum->chain);
        sum->chain = 0;
    }
}

static void hash_in_place(transform *t, const summer *s, tinct_ref at)
{
    const reading *own = &s->readings[at];
    if (own->of_presence)
        add_hash(t, s, own->sum, begin_chain(t, t->map[shadow_offset(&t->code[at])]));
    if (own->of_value)
        hash_read(t, s, at, t->map[at]);
}

static void visit_read(transform *t, tinct_ref at, void *data)
{
    const summer *s = data;
    if (s->readings[at].of_value || !s->readings[at].of_presence)
        copy_plain(t, at);
    hash_in_place(t, s, at);
}

static void visit_extreme(transform *t, tinct_ref at, void *data)
{
    if (reads_afterwards(t, at))
        hash_read(t, data, at, load_cell(t, at));
    else
        copy_plain(t, at);
}

/* Hashes what the kernel reads, or else what its extremes leave, in a run of their own. */
static void observe(transform *t, summer *s, bool extremes)
{
    slice reads = begin_slice(t, 0, t->count);
    for (tinct_ref at = 0; s->sums.count && at < t->count; at++) {
        const reading *own = &s->readings[at];
        if ((extremes ? reads_afterwards(t, at) : own->of_value) ||
            (t->facts[at].kept && t->parents[at] == TINCT_NO_REF))
            add_to_slice(t, &reads, at);
        if (own->of_presence && !extremes) {
            add_to_slice(t, &reads, t->parents[at]);
            add_to_slice(t, &reads, shadow_offset(&t->code[at]));
            reads.marks[at] = true;
        }
    }
    replay(t, &reads, extremes ? visit_extreme : visit_read, s);
}

/* So that the tape can say where an overwritten field was written. */
static void list_writes(transform *t)
{
    bool *listed = TINCT_NEW(t->arena, bool, t->job->planes.count);
    for (tinct_ref at = 0; at < t->count; at++) {
        const plane_role *plane = plane_at(t, at);
        if (!plane || !is_write(&t->code[at]) || is_shared(t, at) || listed[plane->storage])
            continue;
        listed[plane->storage] = true;
        add_site_at(t, SITE_WRITE, at, plane->name);
    }
}

void emit_recording(transform *t)
{
    summer s = plan_sums(t);
    for (tinct_ref at = 0; at < t->count; at++) {
        copy_plain(t, at);
        hash_in_place(t, &s, at);
    }
    observe(t, &s, true);
}

static void compare_sum(transform *t, const summer *s, const checksum *sum)
{
    tinct_ref recorded = access_sum(t, s, sum, (tinct_inst){.op = TINCT_OP_LOAD}, 0);
    tinct_ref same = MAKE(t, EQ, TINCT_U1, recorded, MAKE(t, GET, TINCT_U32, sum->variable));
    const char *name = plane_at(t, sum->first)->name;
    const char *text = tinct_format(
        t->arena, "%s" OVERWRITTEN " this line%s%s used it%s, and the gradient needs it as it was",
        name, sum->lines.size ? ", or one of" : "", sum->lines.size ? sum->lines.chars : "",
        is_conditional(t, sum->first) || needs_presence(t, sum->first)
            ? ", or other cells are active now"
            : "");
    uint32_t site = add_site_at(t, SITE_ASSERT, sum->first, text);
    emit(t, (tinct_inst){.op = TINCT_OP_CHECK, REFS(same), .site = site});
}

void emit_verification(transform *t)
{
    summer s = plan_sums(t);
    for (uint32_t k = 0; k < s.sums.count; k++)
        s.sums.items[k]->variable = MAKE(t, VAR, TINCT_U32, emit_whole(t, TINCT_U32, 0));
    observe(t, &s, false);
    observe(t, &s, true);
    for (uint32_t k = 0; k < s.sums.count; k++)
        compare_sum(t, &s, s.sums.items[k]);
    list_writes(t);
}
