/*
 * Faults that wait for the end of their parallel loop. An ordinary one stops the other iterations
 * wherever they are, which may be between the two halves of an update.
 */
#include "compiler/eval/real.h"

typedef struct postponed_fault {
    value has_happened;
    tinct_ref leaves; /* the `return` of the iteration, just after a false constant */
    uint32_t site;
} postponed_fault;

void check_after_loop(evaluator *ev, site_kind kind, value condition, const char *message)
{
    draft *out = ev->draft;
    if (!out->parallel || out->deriving || (out->real && out->real->open)) {
        emit_site(ev, kind, condition, make_string(message));
        return;
    }
    tinct_ref first = next_ref(ev);
    value has_happened = emit_variable(ev, emit_bits(ev, TINCT_U1, 0));
    hoist_before(ev, first, out->parallel);
    emit_if(ev, number_unary(ev, OPERATOR_NOT, condition));
    write_value(ev, has_happened, make_bool(true));
    emit_bits(ev, TINCT_U1, 0);
    tinct_ref leaves = emit_plain(ev, TINCT_OP_RETURN, TINCT_VOID).ref;
    emit_end_if(ev);
    postponed_fault fault = {has_happened, leaves, add_site(ev, kind, message)};
    TINCT_PUSH(ev->arena, out->postponed, fault);
}

void raise_postponed(evaluator *ev)
{
    draft *out = ev->draft;
    for (uint32_t k = 0; k < out->postponed.count; k++) {
        postponed_fault fault = out->postponed.items[k];
        tinct_inst check = {.op = TINCT_OP_CHECK, .site = fault.site, .arg_count = 1};
        if (out->block_use.meets) { /* the others would wait for an iteration that has returned */
            check.args =
                tinct_clone(ev->arena, &(tinct_ref){fault.leaves - 1}, 1, sizeof(tinct_ref));
            *inst_at(ev, fault.leaves) = check;
        } else {
            value is_clear = number_unary(ev, OPERATOR_NOT, read_value(ev, fault.has_happened));
            emit_inst(ev, check, &is_clear, 1);
        }
    }
    out->postponed.count = 0;
}
