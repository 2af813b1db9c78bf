/* How long values live. */
#include "analysis.h"

tinct_ref *find_lifetimes(tinct_arena *arena, const tinct_function *task)
{
    const tinct_inst *body = task->body.items;
    tinct_ref *last = TINCT_NEW(arena, tinct_ref, task->body.count);
    tinct_ref loops[TINCT_IR_MAX_NESTING];
    uint32_t depth = 0;
    for (tinct_ref at = 0; at < task->body.count; at++) {
        last[at] = at;
        depth -= depth && body[loops[depth - 1]].end == at;
        for (uint32_t k = 0; k < body[at].arg_count; k++) {
            tinct_ref value = body[at].args[k];
            tinct_ref until = at;
            for (uint32_t d = depth; d > 0 && loops[d - 1] > value; d--)
                until = body[loops[d - 1]].end;
            last[value] = until > last[value] ? until : last[value];
        }
        if (body[at].op == TINCT_OP_LOOP || body[at].op == TINCT_OP_FOR)
            loops[depth++] = at;
    }
    return last;
}
