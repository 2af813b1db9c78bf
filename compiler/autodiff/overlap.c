/* What the indices of two accesses prove about the cells that they touch. */
#include "transform.h"

enum { MOST_COMPARED = 128 }; /* accesses to one plane whose shadows may get different tags */

/* An index as base + shift. The base of a constant is TINCT_NO_REF. */
typedef struct linear {
    tinct_ref base;
    int64_t shift;
} linear;

static linear index_at(const transform *t, tinct_ref access, uint32_t position)
{
    linear index = {t->code[access].args[operand_count(&t->code[access]) + position], 0};
    const tinct_inst *inst = &t->code[index.base];
    if (inst->op == TINCT_OP_CONST)
        return (linear){TINCT_NO_REF, tinct_bits_to_integer(inst->type, inst->bits)};
    if (inst->op == TINCT_OP_ADD && t->code[inst->args[1]].op == TINCT_OP_CONST)
        return (linear){inst->args[0],
                        tinct_bits_to_integer(inst->type, t->code[inst->args[1]].bits)};
    return index;
}

static uint32_t common_positions(const transform *t, tinct_ref a, tinct_ref b)
{
    bool alike = plane_at(t, a) && plane_at(t, b) && index_count(t, a) == index_count(t, b) &&
                 plane_at(t, a)->storage == plane_at(t, b)->storage;
    return alike ? index_count(t, a) : 0;
}

/* Whether an index differs between them while the values before `start` stay as they are. */
static bool always_differ(const transform *t, tinct_ref a, tinct_ref b, tinct_ref start)
{
    for (uint32_t k = 0; k < common_positions(t, a, b); k++) {
        linear x = index_at(t, a, k), y = index_at(t, b, k);
        if (x.base == y.base && x.shift != y.shift && (x.base == TINCT_NO_REF || x.base < start))
            return true;
    }
    return false;
}

typedef enum timing { SAME_ITERATION, WRITE_EARLIER, UNKNOWN_ITERATION } timing;

/* When, by one axis of a loop, the write reaches the cell of the load. */
static timing compare_on_axis(const transform *t, tinct_ref load, tinct_ref write, tinct_ref loop,
                              uint32_t axis)
{
    for (uint32_t k = 0; k < common_positions(t, load, write); k++) {
        linear x = index_at(t, load, k), y = index_at(t, write, k);
        if (x.base != y.base || x.base == TINCT_NO_REF)
            continue;
        const tinct_inst *base = &t->code[x.base];
        bool parallel = t->code[loop].op == TINCT_OP_PARALLEL;
        if (parallel ? base->op != TINCT_OP_INDEX || base->index != axis : x.base != loop)
            continue;
        if (x.shift == y.shift)
            return SAME_ITERATION;
        if (!parallel && y.shift > x.shift)
            return WRITE_EARLIER;
    }
    return UNKNOWN_ITERATION;
}

static timing compare_in_loop(const transform *t, tinct_ref load, tinct_ref write, tinct_ref loop)
{
    uint32_t axes = t->code[loop].op == TINCT_OP_PARALLEL ? t->code[loop].arg_count / 2 : 1;
    timing result = SAME_ITERATION;
    for (uint32_t axis = 0; axis < axes && result == SAME_ITERATION; axis++)
        result = compare_on_axis(t, load, write, loop, axis);
    return result;
}

/* Judges by the regions that hold both, from the outermost in to `region`. SAME_ITERATION leaves
 * the question to the code inside. */
static timing compare_within(const transform *t, tinct_ref load, tinct_ref write, tinct_ref region)
{
    if (region == TINCT_NO_REF)
        return SAME_ITERATION;
    timing outer = compare_within(t, load, write, t->parents[region]);
    if (outer != SAME_ITERATION)
        return outer;
    if (!is_loop(&t->code[region]))
        return (load < t->code[region].end) == (write < t->code[region].end) ? SAME_ITERATION
                                                                             : WRITE_EARLIER;
    return always_differ(t, load, write, region) ? WRITE_EARLIER
                                                 : compare_in_loop(t, load, write, region);
}

bool may_overwrite(const transform *t, tinct_ref load, tinct_ref write)
{
    if (t->code[load].tag != t->code[write].tag)
        return false;
    tinct_ref region = t->parents[load];
    while (region != TINCT_NO_REF &&
           (write < region || write > tinct_ir_region_end(t->code, region)))
        region = t->parents[region];
    timing when = compare_within(t, load, write, region);
    if (when != SAME_ITERATION)
        return when == UNKNOWN_ITERATION;
    return write > load && !always_differ(t, load, write, t->count);
}

static bool is_same_extreme(const tinct_inst *a, const tinct_inst *b)
{
    return is_extreme(a) && is_extreme(b) && a->update == b->update;
}

/* Another extreme hides nothing, unless something has used the cell before it. */
static void refuse_after_extreme(transform *t, tinct_ref extreme, const tinct_ref *others,
                                 uint32_t count)
{
    for (uint32_t k = 0; k < count; k++) {
        tinct_ref next = others[k], hider = is_write(&t->code[next]) ? next : TINCT_NO_REF;
        if (is_same_extreme(&t->code[extreme], &t->code[next]) || !may_overwrite(t, extreme, next))
            continue;
        for (uint32_t j = 0; hider == TINCT_NO_REF && t->facts[next].works && j < count; j++)
            if (is_write(&t->code[others[j]]) && may_overwrite(t, next, others[j]))
                hider = others[j];
        if (hider != TINCT_NO_REF)
            refuse(t, hider, "this may overwrite %s, whose value after %s the gradient needs",
                   plane_at(t, extreme)->name, t->code[extreme].origin);
    }
}

void refuse_hidden_extremes(transform *t)
{
    TINCT_LIST(tinct_ref) others = {0};
    for (tinct_ref extreme = 0; extreme < t->count; extreme++) {
        if (!reads_afterwards(t, extreme))
            continue;
        others.count = 0;
        for (tinct_ref at = 0; at < t->count; at++)
            if (plane_at(t, at) && t->code[at].tag == t->code[extreme].tag)
                TINCT_PUSH(t->arena, others, at);
        refuse_after_extreme(t, extreme, others.items, others.count);
    }
}

/* Tags. */

/* Whether they touch different cells throughout the kernel, as x[t, i] and x[t + 1, j] do. */
static bool are_disjoint(const transform *t, tinct_ref a, tinct_ref b)
{
    for (uint32_t k = 0; k < common_positions(t, a, b); k++) {
        linear x = index_at(t, a, k), y = index_at(t, b, k);
        if (x.base == y.base && x.shift != y.shift &&
            (x.base == TINCT_NO_REF ||
             (t->parents[x.base] == TINCT_NO_REF && t->code[x.base].op != TINCT_OP_FOR)))
            return true;
    }
    return false;
}

/* Shadows that cannot meet get different tags, so that the sums into one step of a simulation are
 * not held up by the clearing of the next. */
static void split_tag(transform *t, const tinct_ref *tagged, uint32_t count)
{
    bool compares = count <= MOST_COMPARED;
    for (uint32_t k = 0; k < count; k++) {
        uint32_t *tag = &t->facts[tagged[k]].shadow_tag;
        *tag = compares || !k ? t->p.tag_count++ : t->facts[tagged[0]].shadow_tag;
        for (uint32_t other = 0; compares && other < k; other++) {
            uint32_t kept = t->facts[tagged[other]].shadow_tag, merged = *tag;
            if (kept == merged || are_disjoint(t, tagged[k], tagged[other]))
                continue;
            for (uint32_t each = 0; each <= k; each++)
                if (t->facts[tagged[each]].shadow_tag == merged)
                    t->facts[tagged[each]].shadow_tag = kept;
        }
    }
}

void assign_shadow_tags(transform *t)
{
    typedef TINCT_LIST(tinct_ref) refs;
    uint32_t tags = t->p.tag_count;
    refs *by_tag = TINCT_NEW(t->arena, refs, tags);
    for (tinct_ref at = 0; at < t->count; at++) {
        if (!has_shadow(t, at))
            continue;
        t->facts[at].shadow_tag = t->code[at].tag;
        if (!t->job->may_alias || is_shared(t, at))
            TINCT_PUSH(t->arena, by_tag[t->code[at].tag], at);
    }
    for (uint32_t tag = 0; tag < tags; tag++)
        split_tag(t, by_tag[tag].items, by_tag[tag].count);
}
