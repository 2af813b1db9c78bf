/*
 * Real functions, which are compiled once and called.
 *
 * Each body is written into the draft where its first call is met, between two marks, so that all
 * of a kernel's values are numbered alike. finish_draft then cuts the bodies out.
 */
#ifndef TINCT_REAL_H
#define TINCT_REAL_H

#include "compiler/eval/draft.h"

/* A real function with its compile-time arguments fixed. The IR's parameters are a scalar for each
 * leaf that is copied, memory and an offset for each that is referred to, and last a random seed.
 */
typedef struct instance {
    const function *callee;
    value key;
    uint32_t number;
    tinct_ref start; /* its first mark */
    uint32_t site;   /* that names it, if it is a C function */
    tinct_function code;
    TINCT_LIST(uint32_t) tags; /* of the leaves that it refers to */
    value result;              /* their places, if the result is no single number */
} instance;

/* A variable that a call refers to, and which must therefore move to memory. */
typedef struct lent_variable {
    tinct_ref variable;
    tinct_ref home; /* the start of the kernel, iteration or function that holds it */
    tinct_ref call;
    uint32_t operand, tag;
} lent_variable;

typedef struct real_functions {
    TINCT_LIST(instance *) instances;
    TINCT_LIST(lent_variable) lent;
    table counted;  /* the variables among those that `local_bytes` includes */
    instance *open; /* whose body is being written; or NULL */
    bool draws;     /* a body uses ti.random */
} real_functions;

/* real.c */

value call_real(evaluator *ev, const function *callee, const value *values);
void emit_real_return(evaluator *ev, value result);

/* Checks an argument against the annotation ti.ref(...). */
void check_reference(evaluator *ev, const function *callee, uint32_t parameter, value given);

/* external.c */

value call_external(evaluator *ev, const function *callee, const value *values);

/* outline.c */

tinct_ref emit_mark(evaluator *ev, const instance *entered); /* NULL leaves the open one */

/* Turns each lent variable into the first store to a `local`. */
void store_lent_variables(evaluator *ev);

/* Moves the bodies from the task to the kernel's functions. */
void cut_out_functions(evaluator *ev);

#endif
