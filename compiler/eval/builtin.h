/* Functions that are written in C. Each file has a table of them, which ends with a NULL name. */
#ifndef TINCT_BUILTIN_H
#define TINCT_BUILTIN_H

#include "compiler/eval/eval.h"

#define BUILTIN_MAX_PARAMETERS 10

typedef struct builtin_call {
    value args[BUILTIN_MAX_PARAMETERS]; /* the named parameters; absent if left out */
    arguments rest;
    int variant;
} builtin_call;

typedef struct builtin {
    const char *name; /* with its namespace: "ti.sqrt", or "list.append" for a method */

    /* Names, separated by spaces. "?" follows an optional one. "*" takes further positional
     * arguments and "**" further keywords. A leading "&" asks for places, which are else read. */
    const char *parameters;
    value (*run)(evaluator *ev, const builtin_call *call);
    int variant; /* lets one function serve several names */
} builtin;

extern const builtin python_builtins[], container_builtins[], math_builtins[], lang_builtins[],
    tensor_builtins[], type_builtins[], field_builtins[], node_builtins[], definition_builtins[],
    mesh_builtins[], external_builtins[], simt_builtins[], texture_builtins[];

const builtin *find_builtin(const char *prefix, const char *name);
value call_builtin(evaluator *ev, const builtin *callee, const arguments *given);

value do_nothing(evaluator *ev, const builtin_call *call);

static inline bool is_builtin(value v, const char *name)
{
    return v.kind == VALUE_BUILTIN && same_text(v.builtin->name, name);
}

/* The exception that a built-in class such as ValueError stands for; false for any other value. */
bool is_exception_class(value v, error_kind *kind);

#endif
