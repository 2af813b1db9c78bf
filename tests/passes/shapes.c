/* What the passes must make of typical drafts, for the backends to produce good code. */
#include "draft.h"

static uint32_t count_ops(const draft *d, tinct_op op)
{
    uint32_t count = 0;
    for (const tinct_function *task = d->ir.tasks.items;
         task < d->ir.tasks.items + d->ir.tasks.count; task++)
        for (tinct_ref at = 0; at < task->body.count; at++)
            count += task->body.items[at].op == op;
    return count;
}

#define EXPECT_OPS(d, name, count) assert_int_equal(count_ops(d, TINCT_OP_##name), count)

static void finish(draft *d)
{
    run_passes(&d->arena, &d->ir);
}

static tinct_ref plus(draft *d, tinct_ref value, int addend)
{
    return EMIT(d, ADD, I32, value, integer(d, addend));
}

/* if 0 < i and i < 7: b[i] = a[i - 1] + a[i - 1] + a[i] */
static void stencil_is_one_branch(draft *d)
{
    tinct_ref i = EMIT(d, VAR, I32, begin_parallel(d, integer(d, CELLS)));
    tinct_ref both = EMIT(d, VAR, U1, EMIT(d, LT, U1, integer(d, 0), EMIT(d, GET, I32, i)));
    EMIT(d, IF, VOID, EMIT(d, GET, U1, both));
    EMIT(d, SET, VOID, both, EMIT(d, LT, U1, EMIT(d, GET, I32, i), integer(d, 7)));
    MARK(d, END);
    EMIT(d, IF, VOID, EMIT(d, GET, U1, both));
    tinct_ref sum = read_cell(d, 0, EMIT(d, GET, I32, i));
    for (int k = 0; k < 2; k++)
        sum = EMIT(d, ADD, I32, sum, read_cell(d, 0, plus(d, EMIT(d, GET, I32, i), -1)));
    write_cell(d, TINCT_OP_STORE, 1, EMIT(d, GET, I32, i), sum);
    MARK(d, END);
    MARK(d, END);
    finish(d);
    assert_int_equal(d->ir.tasks.count, 1);
    EXPECT_OPS(d, VAR, 0);
    EXPECT_OPS(d, IF, 1);
    EXPECT_OPS(d, AND, 1);
    EXPECT_OPS(d, LOAD, 2);
    EXPECT_OPS(d, CHECK, 1);
}

/* b[i] = (a[i] if n < i else n) + (a[i - 1] if 0 < i else n) */
static void only_safe_reads_leave_their_branch(draft *d)
{
    tinct_ref n = parameter(d), i = begin_parallel(d, integer(d, CELLS)), sum = integer(d, 0);
    for (int back = 0; back < 2; back++) {
        tinct_ref term = EMIT(d, VAR, I32, n);
        EMIT(d, IF, VOID, EMIT(d, LT, U1, back ? integer(d, 0) : n, i));
        EMIT(d, SET, VOID, term, read_cell(d, 0, plus(d, i, -back)));
        MARK(d, END);
        sum = EMIT(d, ADD, I32, sum, EMIT(d, GET, I32, term));
    }
    write_cell(d, TINCT_OP_STORE, 1, i, sum);
    MARK(d, END);
    finish(d);
    EXPECT_OPS(d, SELECT, 1);
    EXPECT_OPS(d, IF, 1);
    assert_int_equal(run_model(d, 3).cells[1][5], 5);
}

static void only_carried_variables_remain(draft *d)
{
    tinct_ref sum = EMIT(d, VAR, I32, integer(d, 0)), spare = EMIT(d, VAR, I32, integer(d, 0));
    tinct_ref step = EMIT(d, VAR, I32, integer(d, 3));
    tinct_ref k = EMIT(d, FOR, I32, integer(d, 0), parameter(d));
    EMIT(d, SET, VOID, spare, EMIT(d, MUL, I32, k, EMIT(d, GET, I32, step)));
    EMIT(d, SET, VOID, sum, EMIT(d, ADD, I32, EMIT(d, GET, I32, sum), EMIT(d, GET, I32, spare)));
    MARK(d, END);
    write_cell(d, TINCT_OP_STORE, 0, integer(d, 0), EMIT(d, GET, I32, sum));
    finish(d);
    EXPECT_OPS(d, VAR, 1);
    assert_int_equal(run_model(d, 5).cells[0][0], 30);
}

static void atomics_stay_where_iterations_may_meet(draft *d)
{
    write_cell(d, TINCT_OP_ADD, 0, integer(d, 0), integer(d, 1));
    tinct_ref i = begin_parallel(d, parameter(d));
    write_cell(d, TINCT_OP_ADD, 0, plus(d, i, 1), i);
    write_cell(d, TINCT_OP_MAX, 0, plus(d, i, 1), i);
    write_cell(d, TINCT_OP_ADD, 1, i, i);
    write_cell(d, TINCT_OP_ADD, 1, plus(d, i, 1), i);
    write_cell(d, TINCT_OP_ADD, 2, EMIT(d, DIV, I32, i, integer(d, 2)), i);
    MARK(d, END);
    EMIT(d, PARALLEL, VOID, integer(d, 0), integer(d, 2), integer(d, 0), integer(d, 5));
    i = emit(d, (tinct_inst){.op = TINCT_OP_INDEX, .type = TINCT_I32});
    write_cell(d, TINCT_OP_ADD, 0, i, i);
    MARK(d, END);
    finish(d);
    EXPECT_OPS(d, ATOMIC, 4);
}

/* n = a[6] + 1; total = 0; for i in range(n): total += i; for i in range(n): b[i] = total */
static void cheap_values_need_no_serial_task(draft *d)
{
    tinct_ref n = plus(d, read_cell(d, 0, integer(d, 6)), 1),
              total = EMIT(d, VAR, I32, integer(d, 0));
    tinct_ref i = begin_parallel(d, n);
    emit(d, (tinct_inst){.op = TINCT_OP_ATOMIC,
                         .type = TINCT_I32,
                         REFS(total, offset_of(d, i), i),
                         .update = TINCT_OP_ADD,
                         .order = TINCT_ORDER_RELAXED});
    MARK(d, END);
    i = begin_parallel(d, n);
    write_cell(d, TINCT_OP_STORE, 1, i, EMIT(d, GET, I32, total));
    MARK(d, END);
    finish(d);
    assert_int_equal(d->ir.tasks.count, 2);
    const tinct_function *last = &d->ir.tasks.items[1];
    for (tinct_ref at = tinct_ir_parallel(last); at < last->body.count; at++)
        assert_int_not_equal(last->body.items[at].op, TINCT_OP_LOAD);
    assert_int_equal(run_model(d, 0).cells[1][4], 10);
}

/* v = a[n]; a[1] = 99; b[0] = select(n != 8, select(n >= 0, v + 1, 7), 8) */
static void unchosen_reads_do_not_fault(draft *d)
{
    tinct_ref n = parameter(d), v = EMIT(d, VAR, I32, read_cell(d, 0, n));
    write_cell(d, TINCT_OP_STORE, 0, integer(d, 1), integer(d, 99));
    tinct_ref inner = EMIT(d, SELECT, I32, EMIT(d, LE, U1, integer(d, 0), n),
                           plus(d, EMIT(d, GET, I32, v), 1), integer(d, 7));
    tinct_ref outer = EMIT(d, SELECT, I32, EMIT(d, NE, U1, n, integer(d, 8)), inner, integer(d, 8));
    write_cell(d, TINCT_OP_STORE, 1, integer(d, 0), outer);
    finish(d);
    assert_int_equal(run_model(d, -50).cells[1][0], 7);
    assert_int_equal(run_model(d, 8).cells[1][0], 8);
    assert_int_equal(run_model(d, 1).cells[1][0], 0);
    assert_true(run_model(d, 9).faulted);
}

/* v = a[n]; r = 0; if n >= 0: r = v; b[0] = r; a[n + 1] */
static void other_reads_do_fault(draft *d)
{
    tinct_ref n = parameter(d), v = read_cell(d, 0, n), r = EMIT(d, VAR, I32, integer(d, 0));
    EMIT(d, IF, VOID, EMIT(d, LE, U1, integer(d, 0), n));
    EMIT(d, SET, VOID, r, v);
    MARK(d, END);
    write_cell(d, TINCT_OP_STORE, 1, integer(d, 0), EMIT(d, GET, I32, r));
    read_cell(d, 0, plus(d, n, 1));
    finish(d);
    assert_true(run_model(d, -1).faulted);
    assert_true(run_model(d, CELLS - 1).faulted);
    assert_false(run_model(d, 0).faulted);
}

static void floats_keep_their_rounding(draft *d)
{
    tinct_ref x = EMIT(d, CAST, F32, parameter(d));
    x = EMIT(d, MUL, F32, x, constant(d, TINCT_F32, 1));
    x = EMIT(d, DIV, F32, x, constant(d, TINCT_F32, 3));
    x = EMIT(d, DIV, F32, x, constant(d, TINCT_F32, 4));
    x = EMIT(d, ADD, F32, x, constant(d, TINCT_F32, 0));
    x = EMIT(d, MUL, F32, x, constant(d, TINCT_F32, 0));
    write_cell(d, TINCT_OP_STORE, 0, integer(d, 0), EMIT(d, BITCAST, I32, x));
    finish(d);
    EXPECT_OPS(d, DIV, 1);
    EXPECT_OPS(d, MUL, 2);
    EXPECT_OPS(d, ADD, 1);
    assert_int_equal(run_model(d, -1).cells[0][0], INT32_MIN);
}

static void run_case(void **state)
{
    with_draft(*(void (**)(draft *))*state, 0);
}

#define CASE(body)                                                                                 \
    {                                                                                              \
        #body, run_case, NULL, NULL, (void (*[])(draft *))                                         \
        {                                                                                          \
            body                                                                                   \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(stencil_is_one_branch),
        CASE(only_safe_reads_leave_their_branch),
        CASE(only_carried_variables_remain),
        CASE(atomics_stay_where_iterations_may_meet),
        CASE(cheap_values_need_no_serial_task),
        CASE(unchosen_reads_do_not_fault),
        CASE(other_reads_do_fault),
        CASE(floats_keep_their_rounding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
