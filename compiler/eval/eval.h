/*
 * The partial evaluator: its state, and what its files offer each other.
 *
 * It runs Python in two modes. A module's top level and plain functions run as Python does, though
 * they may compute with run-time values. In kernels and @ti.func, assignments make variables, and
 * branches and loops are emitted unless they are ti.static. Any function here may raise.
 */
#ifndef TINCT_EVAL_H
#define TINCT_EVAL_H

#include "compiler/eval/value.h"

#define MAX_CALL_DEPTH 128
#define MAX_STACK_BYTES (320 << 10)
#define FOREIGN_STACK_BYTES (192 << 10)
#define MAX_UNROLLED 200000 /* iterations of static loops in one specialisation */
#define MAX_ARENA_BYTES (1 << 30)

/* Expressions, statements and items in one load or specialisation. A fuzzer takes fewer, or it
 * would spend its time in loops that never end. */
#ifndef TINCT_MAX_STEPS
#define TINCT_MAX_STEPS 20000000
#endif
#define MAX_STEPS TINCT_MAX_STEPS

typedef struct arguments {
    TINCT_LIST(value) positional;
    table keywords;
} arguments;

/* How a host's objects take part. Operators, subscripts and iteration reach them as Python's
 * special methods. A callback may raise, once it has left the host's own frames; while within them
 * it calls back into the evaluator through `run_protected`. */
typedef struct host_callbacks {
    value (*look_up)(evaluator *ev, void *names, const char *name);  /* absent if there is none */
    value (*attribute)(evaluator *ev, value base, const char *name); /* likewise */
    value (*call)(evaluator *ev, void *object, const arguments *given);
    void (*release)(evaluator *ev); /* all that it handed to this evaluator, which has ended */
} host_callbacks;

struct compiler {
    tinct_arena arena;
    compiler_services services;
    const host_callbacks *host;
    language_options options;
    compiler_diagnostic diagnostic;
    const char *path; /* of the main module */
    scope *main;
    const module_info *module;
    table modules; /* those imported, by name; and files of the prelude, by path */
    table overrides, assigned_overrides;
    TINCT_LIST(value) constants;
    table constant_numbers; /* for each value, a list of the constants that equal it */
    table constant_texts;   /* expressions whose constants are known */
    bool has_declared_paths;
    uint32_t device_reads; /* by the top level, of elements and results */
    table accessors;       /* of indirect fields */
    TINCT_LIST(layout_tree *) trees;
    TINCT_LIST(field *) real_fields; /* all that hold floats, and so may get shadows */
    uint32_t checked_fields;         /* how many of the first have all that they asked for */
    layout_tree *open_tree;          /* what ti.root adds to */
    position launched_at;            /* the call at the top level that the core is serving */
    uintptr_t stack_base;            /* of the outermost call into the compiler; 0 outside one */
};

/* What a statement asks of those around it at compile time. */
typedef enum flow { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN } flow;

typedef struct loop {
    struct loop *outer;
    enum { LOOP_STATIC, LOOP_SERIAL, LOOP_PARALLEL } kind;
    uint32_t regions; /* open around its body */
    value stopped;    /* a variable that `break` sets, if it is several loops in the IR */
    bool has_break;
    bool has_inner; /* a parallel one's iterations each run several of the source's in turn */
} loop;

/* One call. */
typedef struct frame {
    struct frame *caller;
    const function *function; /* NULL for a top level */
    position called_at;
    scope *scope;
    loop *loop;
    uint32_t depth;
    uint32_t regions;      /* open when it was called */
    uint32_t static_depth; /* of ti.static calls around the present expression */
    tinct_ref guard;       /* the outermost `if` that the present expression has opened, or 0 */
    bool emits;            /* it runs in the mode of kernels */
    bool is_prelude;
    value result;
    const char *trace; /* made when first needed */
} frame;

struct evaluator {
    compiler *compiler;
    tinct_arena *arena;
    struct draft *draft; /* the kernel being written; NULL at a top level */
    frame *frame;
    position at;
    const node *static_call; /* the last call of ti.static to have ended */
    uint32_t steps;
};

/* declared.c. Turns each path that has been declared, such as "a[1].pos", into one name. */
void join_declared_paths(evaluator *ev, node *expression);

/* compiler.c */

/* Runs `work` with a new evaluator, whose values are in `arena`. */
tinct_status enter_compiler(compiler *self, tinct_arena *arena,
                            void (*work)(evaluator *ev, void *data), void *data,
                            tinct_error *error);

/* error.c */

TINCT_PRINTF(3, 4)
_Noreturn void fail_with(evaluator *ev, error_kind kind, const char *format, ...);
_Noreturn void fail_unsupported(evaluator *ev, const char *what);

/* Raises what a service of the core reported, unless it succeeded. */
void check_service(evaluator *ev, tinct_status status, const tinct_error *error);

/* Counts work against the limits, and checks the stack. */
void spend(evaluator *ev, uint64_t steps);

/* Leaves room for code that does not watch the stack, such as the parser or a backend. */
void reserve_stack(evaluator *ev, size_t bytes);

/* Runs `work`, and on an error puts the evaluator back as it was, but for any IR emitted. */
tinct_status run_protected(evaluator *ev, void (*work)(evaluator *ev, void *data), void *data,
                           tinct_error *error);

/* Runs `work` as the top level would, so that what it makes outlasts a specialisation. */
void run_lasting(evaluator *ev, void (*work)(evaluator *ev, void *data), void *data);

/* As parse_source, and an error's place goes in the compiler's diagnostic. */
const node *parse_text(evaluator *ev, const char *path, const char *text, size_t size,
                       uint32_t first_line);

/* Moves `at` out of the prelude to the user's line, and returns the calls that led there. */
const char *locate(evaluator *ev, frame *in, position *at);

/* Gives the line in hand to a limit's error, if it was raised by code that knows no source. */
void locate_late(evaluator *ev, tinct_error *error);

/* number.c and scalar.c: operations on single numbers, which are not places. */

value literal_binary(evaluator *ev, operator_kind op, value a, value b);
value checked_integer(evaluator *ev, big integer);
value whole_number(evaluator *ev, double real); /* truncates */
bool integer_fits(big integer, tinct_type type);
uint64_t literal_bits(value literal, tinct_type type);
value literal_from_bits(tinct_type type, uint64_t bits);

tinct_type number_type(evaluator *ev, value number);
tinct_type promote(tinct_type a, tinct_type b);

/* In a kernel the result is a scalar; at a top level it is a literal that remembers the type. */
value cast_number(evaluator *ev, value number, tinct_type type);
value number_binary(evaluator *ev, operator_kind op, value a, value b);
value number_unary(evaluator *ev, operator_kind op, value a);
value number_select(evaluator *ev, value condition, value a, value b);

/* ABS, MIN, MAX, POPCOUNT, CLZ or one of the IR's maths; `b` is absent if it takes one operand. */
value number_function(evaluator *ev, tinct_op op, value a, value b);

/* operator.c: operations on any values. */

typedef value element_function(evaluator *ev, int variant, const value *operands);

/* Applies `each` across up to three numbers, tensors, lists or structs, broadcasting numbers. */
value map_elements(evaluator *ev, element_function *each, int variant, const value *operands,
                   uint32_t count);
value apply_binary(evaluator *ev, operator_kind op, value a, value b);
value apply_in_place(evaluator *ev, operator_kind op, value a, value b); /* as Python's `a op= b` */
value apply_unary(evaluator *ev, operator_kind op, value a);
value apply_select(evaluator *ev, value condition, value a, value b);
value apply_cast(evaluator *ev, value v, tinct_type type);
bool need_equal(evaluator *ev, value a, value b); /* an error if only the run can tell */

/* A u1 scalar, for a branch. */
value as_condition(evaluator *ev, value v);

/* Likewise, but a bool if it is known at compile time. */
value as_truth(evaluator *ev, value v);

/* sequence.c */

/* What an object's __iter__ gives, which is a list; any other value is returned as it is. */
value as_iterable(evaluator *ev, value v);
int64_t length_of(evaluator *ev, value iterable);
value item_at(evaluator *ev, value iterable, int64_t k);
value as_list(evaluator *ev, value iterable); /* a new one */

/* The items that a slice takes from `count`: its length, with its first index and step. */
int64_t resolve_slice(evaluator *ev, value slice, int64_t count, int64_t *start, int64_t *step);

value key_for(evaluator *ev, value dict, value key); /* to find in its table */

/* As a display or a comprehension does, where the key may also be a run-time number. */
void add_entry(evaluator *ev, value dict, value key, value item);
value get_item(evaluator *ev, value base, value key);
void set_item(evaluator *ev, value base, value key, value item);
void delete_item(evaluator *ev, value base, value key);

/* tensor.c */

value make_tensor(evaluator *ev, uint32_t rank, int64_t rows, int64_t columns);

/* From a list of numbers, or of rows. Any other value is returned as it is. */
value as_tensor(evaluator *ev, value v);

/* The type that all of a tensor's items can take. */
tinct_type tensor_type(evaluator *ev, value tensor);
value tensor_matmul(evaluator *ev, value a, value b);

/* With `positions`, these give the items' numbers in place of the items. */
value tensor_item(evaluator *ev, value tensor, value key, bool positions);
value tensor_swizzle(evaluator *ev, value tensor, const char *name, bool positions);

/* Assigns to a part of a tensor that holds no places, as Python would. */
void tensor_replace(evaluator *ev, value tensor, value positions, value item);

/* types.c */

/* What an annotation or a dtype stands for, or NULL: `float` is a type, and so is `(int, int)`. */
const data_type *as_type(evaluator *ev, value v);
const data_type *need_type(evaluator *ev, value v);
tinct_type need_scalar_type(evaluator *ev, value v);
const data_type *type_of(evaluator *ev, value v);

/* A value of that type whose leaves, in order, are what `leaf` gives. */
value build_value(evaluator *ev, const data_type *type,
                  value (*leaf)(evaluator *ev, data_leaf at, uint32_t number, const void *data),
                  const void *data);

value filled_value(evaluator *ev, const data_type *type, value number); /* in every leaf */
bool has_shape(value v, const data_type *type); /* whatever the types of its numbers */

/* As an argument or a result is: casts, but does not broadcast. */
value convert_value(evaluator *ev, value v, const data_type *type);
value construct_value(evaluator *ev, const data_type *type, const arguments *given);
void append_leaves(evaluator *ev, value list, value v);
void value_to_bytes(evaluator *ev, value v, const data_type *type, void *bytes);
value value_from_bytes(evaluator *ev, const data_type *type, const void *bytes);
int32_t find_member(const data_type *record, const char *name); /* -1 if absent */
data_type *struct_type(evaluator *ev, const table *members);    /* from names to types */

/* place.c */

/* Reads the places in a number, tensor or struct. Any other value is returned as it is. */
value read_value(evaluator *ev, value v);

/* In a tensor or a struct that holds no places. One that a top level read from a field stands for
 * that element, so the field changes too. */
void replace_item(evaluator *ev, group *compound, uint32_t k, value item);

/* A copy in new variables; at a top level, just a copy. */
value declare_value(evaluator *ev, value v);
bool is_assignable(value v);
void write_value(evaluator *ev, value place, value v);

/* Atomic wherever the place is shared. Gives the old value. `op` may also be SUB. */
value update_value(evaluator *ev, tinct_op op, value place, value v);

/* The item of a tensor at a run-time position, which is in range. */
value choose_item(evaluator *ev, value tensor, value index);

/* element.c */

/* The places of one element of a field or an array. */
value index_storage(evaluator *ev, value storage, value key);
tinct_type default_index_type(const evaluator *ev);
value storage_shape(evaluator *ev, value storage);

/* fields.c */

/* Checks that a field is placed, and sets its shape; `stored` also completes its trees. */
const field_info *need_field(evaluator *ev, field *used, bool stored);
value field_attribute(evaluator *ev, value base, const char *name);

/* nodes.c */

layout_node *resolve_node(evaluator *ev, value v); /* which may be ti.root */
void complete_tree(evaluator *ev, layout_tree *tree);
value node_attribute(evaluator *ev, value base, const char *name);

/* expression.c */

value evaluate_place(evaluator *ev, const node *expression); /* places stay unread */
value evaluate(evaluator *ev, const node *expression);
value look_up(evaluator *ev, const char *name);

/* branch.c */

value evaluate_logical(evaluator *ev, const node *expression);
value evaluate_comparison(evaluator *ev, const node *expression);
value evaluate_ternary(evaluator *ev, const node *expression);
value evaluate_walrus(evaluator *ev, const node *walrus);
flow execute_if(evaluator *ev, const node *statement);

/* assign.c */

/* With `as_is` a name is bound to the value itself, as ti.static asks, and not to a variable. */
void assign_target(evaluator *ev, const node *target, value v, bool as_is);
void bind_name(evaluator *ev, const char *name, value v);
void bind_loop_target(evaluator *ev, const node *target, value v);
value find_local(evaluator *ev, const char *name); /* of the present call; or absent */
void execute_assignment(evaluator *ev, const node *statement);
void execute_augmented(evaluator *ev, const node *statement);
void execute_annotated(evaluator *ev, const node *statement);

/* definition.c */

value define_function(evaluator *ev, const node *definition);
function *copy_function(evaluator *ev, value decorated);
void execute_definition(evaluator *ev, const node *statement); /* a `def` or a `class` */

/* statement.c and loop.c */

flow execute_all(evaluator *ev, const node_list *statements);
flow execute_block(evaluator *ev, const node_list *statements); /* a kernel gives it a scope */
flow execute_for(evaluator *ev, const node *statement);
flow execute_while(evaluator *ev, const node *statement);
flow execute_jump(evaluator *ev, const node *statement);
tinct_op continue_op(const loop *nearest);

/* call.c */

void collect_arguments(evaluator *ev, const node_list *written, arguments *given);
value evaluate_call(evaluator *ev, const node *call);

/* Every call goes through here. The arguments may be places. */
value apply(evaluator *ev, value callee, const arguments *given);
value apply_to(evaluator *ev, value callee, const value *positional, uint32_t count);

/* One value for each parameter. */
value *match_arguments(evaluator *ev, const function *callee, const arguments *given);

/* Runs the body with its parameters bound to `values`. */
value run_function(evaluator *ev, const function *callee, const value *values, bool emits);
value convert_result(evaluator *ev, const function *callee, value result);
frame *push_frame(evaluator *ev, const function *callee, scope *names);
void pop_frame(evaluator *ev);

/* Whether a parameter of a kernel or a @ti.func is bound to its argument, and not to a copy. */
bool is_template(const function *callee, uint32_t parameter);

/* Checks a field or an array against the annotation ti.types.ndarray(...). */
void check_array(evaluator *ev, const char *name, const annotation *wanted, value given);

/* attribute.c */

value find_attribute(evaluator *ev, value base, const char *name); /* absent if there is none */
value get_attribute(evaluator *ev, value base, const char *name);
void set_attribute(evaluator *ev, value base, const char *name, value item);

/* The built-in or prelude function of that name, bound to `base`; or absent. */
value find_method(evaluator *ev, const char *prefix, value base, const char *name);
value shape_attribute(const data_type *type, const char *name); /* n, m, ndim or dtype; or absent */

/* Calls a special method of an object or a struct; absent if it has none. */
value call_special(evaluator *ev, value object, const char *name, const value *others,
                   uint32_t count);

/* module.c */

void run_module(evaluator *ev, scope *names, const char *path, const char *text, size_t size);
const node *parse_argument(evaluator *ev, const char *expression);
void execute_import(evaluator *ev, const node *statement);
_Noreturn void refuse_missing(evaluator *ev, value missing);

/* A file in the folder of the file `neighbour`: its path, and its contents or absent. */
const char *path_beside(evaluator *ev, const char *neighbour, const char *name);
value read_beside(evaluator *ev, const char *neighbour, const char *name);

/* namespace.c */

value find_namespace(const char *name);              /* by the name in an import; or absent */
void bind_namespace(evaluator *ev, value namespace); /* as an import of `*` does */

/* A built-in, or a name of the prelude, in a namespace such as "ti."; absent if there is none. */
value find_in_namespace(evaluator *ev, const char *prefix, const char *name);

/* kernel.c */

const kernel_info *describe_kernel(evaluator *ev, function *kernel);
uint32_t number_constant(evaluator *ev, value v);
value launch_kernel(evaluator *ev, function *kernel, const value *values);
void write_kernel(evaluator *ev, const kernel_variant *variant);

/* format.c */

/* These give a string, or a message if a part is known only at run time. */
value format_value(evaluator *ev, value v, const char *spec, bool quoted);

/* Between braces, where a constant with no format reads as it would in Python. */
value format_part(evaluator *ev, value v, const char *spec, bool quoted);
value join_text(evaluator *ev, const value *parts, uint32_t count);
value format_percent(evaluator *ev, value pattern, value operands);
value format_braces(evaluator *ev, value pattern, const arguments *given);
value as_message(evaluator *ev, value text);
const char *static_text(value text); /* run-time parts show as their types */

/* random.c */

value draw_random(evaluator *ev, tinct_type type);

#endif
