/* Random drafts must do the same after the passes as before. An argument sets how many. */
#include "draft.h"

#include <stdlib.h>
#include <string.h>

typedef struct generator {
    draft *d;
    uint64_t state;
} generator;

/* What is in scope. It is passed by value into a region. */
typedef struct scope {
    tinct_ref variables[6], values[4], local;
    int depth;
    bool in_loop, in_parallel;
} scope;

static uint32_t below(generator *g, uint32_t count)
{
    g->state = g->state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(g->state >> 33) % count;
}

#define PICK(g, array) ((array)[below(g, TINCT_COUNT(array))])

static tinct_ref number(generator *g, const scope *s, int depth);

/* Rarely out of range. */
static tinct_ref cell_index(generator *g, const scope *s, int depth)
{
    tinct_ref any = number(g, s, depth);
    return EMIT(g->d, MOD, I32, any, integer(g->d, below(g, 30) ? CELLS : CELLS + 3));
}

static tinct_ref condition(generator *g, const scope *s, int depth)
{
    static const tinct_op comparisons[] = {TINCT_OP_LT, TINCT_OP_LE, TINCT_OP_NE, TINCT_OP_EQ,
                                           TINCT_OP_INSIDE};
    draft *d = g->d;
    if (depth > 0 && !below(g, 3)) {
        tinct_ref left = condition(g, s, depth - 1), result = EMIT(d, VAR, U1, left);
        EMIT(d, IF, VOID, below(g, 2) ? left : EMIT(d, NOT, U1, left));
        EMIT(d, SET, VOID, result, condition(g, s, depth - 1));
        MARK(d, END);
        return EMIT(d, GET, U1, result);
    }
    tinct_ref left = number(g, s, depth), right = number(g, s, 0);
    return emit(d, (tinct_inst){.op = PICK(g, comparisons), .type = TINCT_U1, REFS(left, right)});
}

/* As source has it: the condition first, and sides that may branch. */
static tinct_ref choice_of_sides(generator *g, const scope *s, int depth)
{
    tinct_ref holds = condition(g, s, depth);
    tinct_ref sides[2];
    for (size_t i = 0; i < TINCT_COUNT(sides); i++) {
        tinct_ref result = EMIT(g->d, VAR, I32, number(g, s, depth));
        EMIT(g->d, IF, VOID, condition(g, s, depth));
        EMIT(g->d, SET, VOID, result, number(g, s, depth));
        MARK(g->d, END);
        sides[i] = EMIT(g->d, GET, I32, result);
    }
    return EMIT(g->d, SELECT, I32, holds, sides[0], sides[1]);
}

static tinct_ref number(generator *g, const scope *s, int depth)
{
    static const tinct_op ops[] = {TINCT_OP_ADD, TINCT_OP_ADD, TINCT_OP_SUB, TINCT_OP_MUL,
                                   TINCT_OP_DIV, TINCT_OP_MOD, TINCT_OP_AND, TINCT_OP_OR,
                                   TINCT_OP_XOR, TINCT_OP_MIN, TINCT_OP_MAX, TINCT_OP_SHR};
    draft *d = g->d;
    uint32_t choice = below(g, depth > 0 ? 13 : 4);
    switch (choice) {
    case 0: return integer(d, (int)below(g, 6) - 1);
    case 1: return PICK(g, s->values);
    case 2:
    case 3: return EMIT(d, GET, I32, PICK(g, s->variables));
    case 4: return EMIT(d, CAST, I32, condition(g, s, depth - 1));
    case 12: return choice_of_sides(g, s, depth - 1);
    default: break;
    }
    tinct_ref a = choice < 8 ? cell_index(g, s, depth - 1) : number(g, s, depth - 1);
    if (choice < 7)
        return read_cell(d, below(g, ARRAYS), a);
    if (choice == 7)
        return emit(d, (tinct_inst){.op = TINCT_OP_LOAD,
                                    .type = TINCT_I32,
                                    REFS(s->local, offset_of(d, a)),
                                    .tag = ARRAYS + 1});
    tinct_ref b = number(g, s, depth - 1);
    if (choice == 8)
        return EMIT(d, SELECT, I32, condition(g, s, depth - 1), a, b);
    return emit(d, (tinct_inst){.op = PICK(g, ops), .type = TINCT_I32, REFS(a, b)});
}

static tinct_ref new_local(draft *d)
{
    return emit(d, (tinct_inst){.op = TINCT_OP_LOCAL, .type = TINCT_I32, .count = 2 * CELLS});
}

static void add_statement(generator *g, scope *s);

static void add_block(generator *g, scope s)
{
    s.depth++;
    tinct_ref variable = PICK(g, s.variables), saved = EMIT(g->d, GET, I32, variable);
    for (uint32_t count = 1 + below(g, 4); count > 0; count--)
        add_statement(g, &s);
    if (below(g, 2))
        EMIT(g->d, SET, VOID, variable, saved);
    if (s.in_loop && !below(g, 4))
        emit(g->d, (tinct_inst){.op = below(g, 2) ? TINCT_OP_BREAK : TINCT_OP_CONTINUE});
    else if (s.in_parallel && !below(g, 12))
        MARK(g->d, RETURN);
}

static void add_loop(generator *g, scope s)
{
    draft *d = g->d;
    tinct_ref end = cell_index(g, &s, 1);
    if (s.depth == 0 && below(g, 3)) {
        s.values[0] = begin_parallel(d, end);
        s.in_parallel = true;
    } else if (below(g, 2)) {
        s.values[1] = EMIT(d, FOR, I32, integer(d, (int)below(g, 3) - 1), end);
        s.in_loop = true;
    } else {
        tinct_ref left = EMIT(d, VAR, I32, end);
        MARK(d, LOOP);
        EMIT(d, SET, VOID, left, EMIT(d, SUB, I32, EMIT(d, GET, I32, left), integer(d, 2)));
        EMIT(d, IF, VOID, EMIT(d, LT, U1, EMIT(d, GET, I32, left), integer(d, 0)));
        MARK(d, BREAK);
        MARK(d, END);
        s.in_loop = true;
    }
    add_block(g, s);
    MARK(d, END);
}

static void add_branch(generator *g, const scope *s)
{
    EMIT(g->d, IF, VOID, condition(g, s, 1));
    add_block(g, *s);
    if (below(g, 2)) {
        MARK(g->d, ELSE);
        add_block(g, *s);
    }
    MARK(g->d, END);
}

static void add_assignment(generator *g, scope *s, uint32_t choice)
{
    draft *d = g->d;
    tinct_ref value = number(g, s, (int)below(g, 3));
    tinct_ref *variable = &PICK(g, s->variables);
    tinct_ref index = choice < 4 ? cell_index(g, s, 0) : value;
    tinct_inst atomic = {.op = TINCT_OP_ATOMIC,
                         .type = TINCT_I32,
                         REFS(choice == 3 ? s->local : *variable, offset_of(d, index), value),
                         .tag = ARRAYS + 1,
                         .update = TINCT_OP_ADD,
                         .order = TINCT_ORDER_RELAXED};
    switch (choice) {
    case 0: write_cell(d, TINCT_OP_STORE, below(g, ARRAYS), index, value); break;
    case 1: s->values[2] = write_cell(d, TINCT_OP_ADD, below(g, ARRAYS), index, value); break;
    case 2:
    case 3: s->values[3] = emit(d, atomic); break;
    case 4: *variable = EMIT(d, VAR, I32, value); break;
    case 5: PICK(g, s->values) = value; break;
    default: EMIT(d, SET, VOID, *variable, value);
    }
}

static void add_statement(generator *g, scope *s)
{
    uint32_t choice = below(g, s->depth < 4 ? 17 : 11);
    if (choice < 10)
        add_assignment(g, s, choice);
    else if (choice == 10)
        s->local = below(g, 3) ? s->local : new_local(g->d);
    else if (choice < (s->depth ? 15 : 13))
        add_branch(g, s);
    else
        add_loop(g, *s);
}

static void generate(draft *d)
{
    generator g = {d, d->seed};
    scope s = {.local = new_local(d)};
    for (size_t i = 0; i < TINCT_COUNT(s.values); i++)
        s.values[i] = i ? integer(d, (int)i) : parameter(d);
    for (size_t i = 0; i < TINCT_COUNT(s.variables); i++)
        s.variables[i] = EMIT(d, VAR, I32, below(&g, 2) ? parameter(d) : integer(d, (int)i));
    for (int i = 0; i < 10; i++)
        add_statement(&g, &s);
    for (size_t i = 0; i < TINCT_COUNT(s.variables); i++)
        if (below(&g, 3))
            write_cell(d, TINCT_OP_XOR, 0, integer(d, (int)i), EMIT(d, GET, I32, s.variables[i]));
}

static void compare_runs(draft *d)
{
    static const int32_t arguments[] = {-3, 2, 5};
    outcome before[TINCT_COUNT(arguments)];
    generate(d);
    for (size_t i = 0; i < TINCT_COUNT(arguments); i++)
        before[i] = run_model(d, arguments[i]);
    run_passes(&d->arena, &d->ir);
    for (size_t i = 0; i < TINCT_COUNT(arguments); i++) {
        outcome after = run_model(d, arguments[i]);
        bool same = after.faulted ? before[i].faulted || before[i].may_fault
                                  : !before[i].faulted && memcmp(before[i].cells, after.cells,
                                                                 sizeof after.cells) == 0;
        if (!same)
            tinct_raise(&d->arena, TINCT_ERROR_INTERNAL, "differs for %d; faults: %d, then %d",
                        arguments[i], before[i].faulted, after.faulted);
    }
}

static void passes_keep_the_meaning(void **state)
{
    for (uint32_t seed = 0; seed < *(uint32_t *)*state; seed++)
        with_draft(compare_runs, seed);
}

int main(int argc, char **argv)
{
    uint32_t count = argc > 1 ? (uint32_t)strtoul(argv[1], NULL, 10) : 500;
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(passes_keep_the_meaning, &count)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
