/*
 * How a reverse kernel with no tape knows that the kernel did not overwrite what the gradient
 * needs. The indices mostly prove it. Where they do not, it first runs through the doubtful reads
 * and writes in order, and keeps the cells that were read in a hash table, which no write may find.
 *
 * That run sees memory as the kernel left it. It is true to the kernel up to the first overwritten
 * value, and beyond, as long as no write's cell or condition depends on a doubtful read.
 */
#include "transform.h"

typedef struct auditor {
    tinct_ref *rivals; /* for each doubtful read or write, one of the other kind; else 0 */
    tinct_ref count;   /* a variable: how many reads there are */
    tinct_ref table, size;
    uint32_t tag;
} auditor;

static const char *overwriting(transform *t, tinct_ref read, const char *verb)
{
    const char *origin = t->code[read].origin;
    return tinct_format(t->arena, "this %s %s, whose old value the gradient of %s needs", verb,
                        plane_at(t, read)->name, origin ? origin : "the kernel");
}

static _Noreturn void refuse_doubt(transform *t, tinct_ref write, tinct_ref read)
{
    refuse(t, write, "%s; a tape would check whether it does",
           overwriting(t, read, "may overwrite"));
}

static bool find_rivals(transform *t, auditor *a)
{
    TINCT_LIST(tinct_ref) writes = {0};
    bool found = false;
    for (tinct_ref at = 0; at < t->count; at++)
        if (t->code[at].op == TINCT_OP_CALL ||
            (is_write(&t->code[at]) && plane_at(t, at) && !is_shared(t, at)))
            TINCT_PUSH(t->arena, writes, at);
    for (tinct_ref at = 0; at < t->count; at++) {
        if (t->code[at].op != TINCT_OP_LOAD || !in_slice(&t->needed, at) || !plane_at(t, at))
            continue;
        for (uint32_t k = 0; k < writes.count; k++) {
            tinct_ref write = writes.items[k];
            if (t->code[write].op == TINCT_OP_CALL) {
                if (call_writes(t, write, t->code[at].tag))
                    refuse_doubt(t, write, at);
                continue;
            }
            if (!may_overwrite(t, at, write))
                continue;
            a->rivals[at] = write;
            a->rivals[write] = a->rivals[write] ? a->rivals[write] : at;
            found = true;
        }
    }
    return found;
}

/* What tells a cell from the others of its plane. A shadow is found with no activation. */
static tinct_ref place_of(const transform *t, tinct_ref at)
{
    return has_shadow(t, at) ? shadow_offset(&t->code[at]) : t->code[at].args[1];
}

static void add_place(const transform *t, slice *of, tinct_ref at)
{
    add_to_slice(t, of, place_of(t, at));
    add_to_slice(t, of, t->parents[at]);
}

/* All that decides which cells the doubtful accesses touch, without the accesses themselves. */
static slice slice_addresses(transform *t, const auditor *a, bool writes)
{
    slice result = begin_slice(t, 0, t->count);
    for (tinct_ref at = 0; at < t->count; at++)
        if (a->rivals[at] && (writes || !is_write(&t->code[at])))
            add_place(t, &result, at);
        else if (t->facts[at].kept && t->parents[at] == TINCT_NO_REF)
            add_to_slice(t, &result, at);
    return result;
}

/* Whether a run on what the kernel left behind may take another way than the kernel did. */
static void refuse_doubtful_paths(transform *t, const auditor *a)
{
    for (tinct_ref write = 0; write < t->count; write++) {
        if (!a->rivals[write] || !is_write(&t->code[write]))
            continue;
        slice path = begin_slice(t, 0, t->count);
        add_place(t, &path, write);
        bool doubtful = t->job->may_alias;
        for (tinct_ref at = 0; at < t->count && !doubtful; at++) {
            const tinct_inst *inst = &t->code[at];
            if (!in_slice(&path, at) || inst->op == TINCT_OP_CHECK)
                continue;
            doubtful = inst->op == TINCT_OP_CALL || (is_write(inst) && !is_shared(t, at));
            for (tinct_ref k = 0; inst->op == TINCT_OP_LOAD && plane_at(t, at) && k < t->count; k++)
                doubtful |= is_write(&t->code[k]) && may_overwrite(t, at, k);
        }
        if (doubtful)
            refuse_doubt(t, write, a->rivals[write]);
    }
}

/* Never 0, which is an empty entry. A tree has at most 2^48 bytes. */
static tinct_ref key_of(transform *t, tinct_ref at)
{
    const tinct_inst *inst = &t->code[at];
    int64_t plane = (int64_t)(inst->tag % INT16_MAX + 1) << 48;
    return MAKE(t, ADD, TINCT_I64, t->map[place_of(t, at)], emit_whole(t, TINCT_I64, plane));
}

static tinct_ref entry_at(transform *t, tinct_ref position)
{
    return MAKE(t, MUL, TINCT_I64, position, emit_whole(t, TINCT_I64, sizeof(int64_t)));
}

static tinct_ref load_entry(transform *t, const auditor *a, tinct_ref position)
{
    tinct_ref offset = entry_at(t, position);
    return emit(t, (tinct_inst){TINCT_OP_LOAD, TINCT_I64, REFS(a->table, offset), .tag = a->tag});
}

static void store_entry(transform *t, const auditor *a, tinct_ref position, tinct_ref key)
{
    tinct_ref offset = entry_at(t, position);
    emit(t, (tinct_inst){.op = TINCT_OP_STORE, REFS(a->table, offset, key), .tag = a->tag});
}

/* The position that holds the key, or else the empty one where it belongs. */
static tinct_ref probe(transform *t, const auditor *a, tinct_ref key)
{
    tinct_ref spread = MAKE(t, MUL, TINCT_I64, key, emit_whole(t, TINCT_I64, 0x2545F4914F6CDD1D));
    tinct_ref hash = MAKE(t, SHR, TINCT_I64, spread, emit_whole(t, TINCT_I64, 24));
    tinct_ref cursor = MAKE(t, VAR, TINCT_I64, MAKE(t, MOD, TINCT_I64, hash, a->size));
    tinct_ref zero = emit_whole(t, TINCT_I64, 0);
    MAKE(t, FOR, TINCT_I64, zero, a->size);
    tinct_ref position = MAKE(t, GET, TINCT_I64, cursor), entry = load_entry(t, a, position);
    tinct_ref empty = MAKE(t, EQ, TINCT_U1, entry, zero);
    MAKE(t, IF, TINCT_VOID, MAKE(t, OR, TINCT_U1, empty, MAKE(t, EQ, TINCT_U1, entry, key)));
    emit_op(t, TINCT_OP_BREAK, TINCT_VOID);
    emit_op(t, TINCT_OP_END, TINCT_VOID);
    tinct_ref next = MAKE(t, ADD, TINCT_I64, position, emit_whole(t, TINCT_I64, 1));
    MAKE(t, SET, TINCT_VOID, cursor, MAKE(t, MOD, TINCT_I64, next, a->size));
    emit_op(t, TINCT_OP_END, TINCT_VOID);
    return MAKE(t, GET, TINCT_I64, cursor);
}

static void audit_access(transform *t, const auditor *a, tinct_ref at)
{
    tinct_ref key = key_of(t, at), position = probe(t, a, key);
    if (!is_write(&t->code[at])) {
        store_entry(t, a, position, key);
        return;
    }
    tinct_ref unread = MAKE(t, NE, TINCT_U1, load_entry(t, a, position), key);
    uint32_t site = add_site_at(t, SITE_ASSERT, at, overwriting(t, a->rivals[at], "overwrites"));
    emit(t, (tinct_inst){.op = TINCT_OP_CHECK, REFS(unread), .site = site});
}

/* Copies an instruction into serial code. */
static void copy_in_order(transform *t, tinct_ref at, tinct_ref *axes)
{
    const tinct_inst *inst = &t->code[at];
    const tinct_inst *box = inst->op == TINCT_OP_END ? &t->code[t->parents[at]] : inst;
    if (inst->op == TINCT_OP_INDEX)
        t->map[at] = axes[inst->index];
    else if (box->op != TINCT_OP_PARALLEL)
        copy_plain(t, at);
    else if (box == inst)
        open_in_order(t, box, axes);
    else
        close_in_order(t, box);
}

typedef struct audit_run {
    const auditor *a;
    slice addresses;
    bool counts; /* it is the first run, which sizes the table */
    tinct_ref axes[TINCT_IR_MAX_AXES];
} audit_run;

static void visit_audited(transform *t, tinct_ref at, void *data)
{
    audit_run *run = data;
    if (in_slice(&run->addresses, at) || effect_of(&t->code[at]) == TINCT_EFFECT_CLOSES) {
        if (run->counts)
            copy_plain(t, at);
        else
            copy_in_order(t, at, run->axes);
    }
    if (run->a->rivals[at] && run->counts)
        emit_update(t, TINCT_OP_ADD, run->a->count, emit_whole(t, TINCT_I64, 2));
    else if (run->a->rivals[at])
        audit_access(t, run->a, at);
}

static void run_audit(transform *t, const auditor *a, bool counts)
{
    audit_run run = {a, slice_addresses(t, a, !counts), .counts = counts};
    slice visited = run.addresses;
    visited.marks = tinct_clone(t->arena, visited.marks, t->count, sizeof(bool));
    for (tinct_ref at = 0; at < t->count; at++)
        visited.marks[at] |= a->rivals[at] && (!counts || !is_write(&t->code[at]));
    replay(t, &visited, visit_audited, &run);
}

void emit_audit(transform *t)
{
    auditor a = {TINCT_NEW(t->arena, tinct_ref, t->count), .tag = t->p.tag_count++};
    refuse_changing_structure(t);
    if (!find_rivals(t, &a))
        return;
    refuse_doubtful_paths(t, &a);
    a.count = MAKE(t, VAR, TINCT_I64, emit_whole(t, TINCT_I64, 1));
    run_audit(t, &a, true);
    a.size = MAKE(t, GET, TINCT_I64, a.count);
    a.table = MAKE(t, SCRATCH, TINCT_VOID, entry_at(t, a.size));
    open_single(t);
    tinct_ref zero = emit_whole(t, TINCT_I64, 0);
    store_entry(t, &a, MAKE(t, FOR, TINCT_I64, zero, a.size), zero);
    emit_op(t, TINCT_OP_END, TINCT_VOID);
    run_audit(t, &a, false);
    emit_op(t, TINCT_OP_END, TINCT_VOID);
}
