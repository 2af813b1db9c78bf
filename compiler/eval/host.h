/*
 * What a host that has objects of its own builds on, with the callbacks of eval.h. Not stable.
 *
 * Such a host needs no copy of the language's rules. It names an operation of `host_operations`,
 * passes values, and gets one back; and it describes each of its own objects as such an operation.
 */
#ifndef TINCT_HOST_H
#define TINCT_HOST_H

#include "compiler/eval/builtin.h"

value apply_host_operation(evaluator *ev, const char *name, const arguments *given);

/* Casts as an assignment to an element would, into `type->size` bytes. */
void element_to_bytes(evaluator *ev, value v, const data_type *type, void *bytes);

#endif
