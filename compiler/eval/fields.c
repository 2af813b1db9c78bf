/* Making fields and ndarrays, and their attributes. */
#include "compiler/eval/gradients.h"
#include "compiler/eval/nodes.h"
#include "compiler/sparse/hooks.h"

const field_info *need_field(evaluator *ev, field *used, bool stored)
{
    const char *name = used->info.name ? used->info.name : "this field";
    if (!used->measured && !field_measure(used))
        fail_with(ev, ERROR_RUNTIME,
                  "%s is not placed, or its components are placed with different shapes", name);
    for (uint32_t leaf = 0; stored && leaf < used->info.type->leaf_count; leaf++) {
        layout_tree *tree = used->placements[leaf].node->tree;
        if (tree == ev->compiler->open_tree)
            complete_tree(ev, tree);
        if (!tree->complete || tree->info.destroyed)
            fail_with(ev, ERROR_RUNTIME, "the FieldsBuilder of %s %s", name,
                      tree->complete ? "has been destroyed" : "needs finalize()");
    }
    return &used->info;
}

static value field_value(field *of)
{
    return (value){.kind = VALUE_FIELD, .field = of};
}

/* How a field that is made with a shape is stored. */
typedef struct field_options {
    value shape, order, offset, layout, needs_grad, needs_dual;
    bool is_array;
} field_options;

/* The levels of one plane: a single box, or one for each letter of `order`. */
static layout_node *add_levels(evaluator *ev, layout_node *cells, const int64_t *shape,
                               uint32_t ndim, value order)
{
    if (!is_given(order))
        return add_dense(ev, cells, shape);
    const char *letters = need_string(ev, order, "order");
    for (uint32_t k = 0; k < ndim || k < order.size; k++) {
        uint32_t axis = order.size == ndim ? (uint32_t)(letters[k] - 'i') : ndim;
        if (axis >= ndim || strchr(letters, letters[k]) != letters + k)
            fail_with(ev, ERROR_SYNTAX, "order must name each of the %u axes once, as in \"ji\"",
                      ndim);
        int64_t extents[TINCT_IR_MAX_AXES] = {0};
        extents[axis] = shape[axis];
        cells = add_dense(ev, cells, extents);
    }
    return cells;
}

static value make_field(evaluator *ev, const data_type *type, const field_options *options)
{
    need_top_level(ev);
    uint32_t shadows = need_truth(ev, options->needs_grad) << SHADOW_GRAD |
                       need_truth(ev, options->needs_dual) << SHADOW_DUAL;
    if (type->kind == DATA_TUPLE || !type->leaf_count)
        fail_with(ev, ERROR_TYPE, "a field cannot hold %s", data_name(ev->arena, type));
    field *made = field_new(ev->arena, type);
    made->is_array = options->is_array;
    if (!is_given(options->shape)) {
        if (is_given(options->order) || is_given(options->offset))
            fail_with(ev, ERROR_SYNTAX, "an order or an offset needs a shape");
        add_shadows(ev, made, shadows);
        return field_value(made);
    }
    if (is_given(options->layout) && options->layout.kind != VALUE_SYMBOL)
        fail_with(ev, ERROR_TYPE, "layout must be ti.Layout.AOS or ti.Layout.SOA");
    bool together = is_given(options->layout) && same_text(options->layout.text, "ti.Layout.AOS");
    uint32_t ndim;
    const int64_t *shape = read_shape(ev, options->shape, &ndim);
    const int64_t *origin = read_origin(ev, options->offset, ndim);
    layout_tree *tree = layout_new_tree(ev->arena);
    tree->is_array = made->is_array;
    layout_node *cells = NULL;
    spend(ev, type->leaf_count);
    for (uint32_t leaf = 0; leaf < type->leaf_count; leaf++) {
        if (!leaf || !together)
            cells = add_levels(ev, tree->root, shape, ndim, options->order);
        place_leaf(ev, cells, made, leaf, origin);
    }
    complete_tree(ev, tree);
    need_field(ev, made, true);
    add_shadows(ev, made, shadows);
    return field_value(made);
}

/* The element type from the first arguments, which are `rank` sizes and a dtype. */
static const data_type *element_type(evaluator *ev, const builtin_call *call)
{
    if (call->variant == 0)
        return call->args[0].kind == VALUE_DICT ? struct_type(ev, call->args[0].table)
                                                : need_type(ev, call->args[0]);
    value make = find_in_namespace(ev, "ti.types.", call->variant == 1 ? "vector" : "matrix");
    return need_type(ev, apply_to(ev, make, call->args, call->variant + 1));
}

static value field_of(evaluator *ev, const builtin_call *call)
{
    const value *args = call->args + call->variant + 1;
    field_options options = {.shape = args[0],
                             .order = args[1],
                             .offset = args[3],
                             .needs_grad = args[4],
                             .needs_dual = args[5],
                             .layout = args[6]};
    return make_field(ev, element_type(ev, call), &options);
}

static value ndarray_of(evaluator *ev, const builtin_call *call)
{
    const value *args = call->args + call->variant + 1;
    field_options options = {.shape = args[0],
                             .needs_grad = args[1],
                             .needs_dual = args[2],
                             .is_array = true,
                             .layout = make_text(VALUE_SYMBOL, "ti.Layout.AOS")};
    if (!is_given(options.shape))
        fail_with(ev, ERROR_TYPE, "an ndarray needs a shape");
    return make_field(ev, element_type(ev, call), &options);
}

static value get_scalar_field(evaluator *ev, const builtin_call *call)
{
    value whole = call->args[0];
    if (whole.kind != VALUE_FIELD || whole.field->info.type->kind != DATA_TENSOR)
        fail_with(ev, ERROR_TYPE, "get_scalar_field needs a field of vectors or matrices");
    const data_type *type = whole.field->info.type;
    int64_t row = need_integer(ev, call->args[1], "an index");
    int64_t column = call->args[2].kind ? need_integer(ev, call->args[2], "an index") : 0;
    if (row < 0 || row >= type->shape[0] || column < 0 || column >= type->shape[1])
        fail_with(ev, ERROR_INDEX, "%s has no such component", data_name(ev->arena, type));
    uint32_t leaf = (uint32_t)(row * type->shape[1] + column);
    return field_value(
        field_part(ev->arena, whole.field, type_of_leaf(ev, type->leaves[leaf]), leaf));
}

static value origin_of(evaluator *ev, const builtin_call *call)
{
    value of = call->args[0];
    if (of.kind != VALUE_FIELD)
        fail_with(ev, ERROR_TYPE, "expected a field, not %s", describe_value(ev, of));
    const field_info *info = need_field(ev, of.field, false);
    value origin = make_tensor(ev, 1, info->ndim, 1);
    for (uint32_t axis = 0; axis < info->ndim; axis++)
        origin.group->items[axis] = make_integer(info->origin[axis]);
    return origin;
}

value field_attribute(evaluator *ev, value base, const char *name)
{
    bool is_field = base.kind == VALUE_FIELD;
    const data_type *type = is_field ? base.field->info.type : base.array->form.element;
    if (same_text(name, "shape"))
        return storage_shape(ev, base);
    if (is_field && same_text(name, "snode"))
        return base;
    int32_t member = is_field ? find_member(type, name) : -1;
    if (member >= 0 && type->members[member].type->leaf_count)
        return field_value(field_part(ev->arena, base.field, type->members[member].type,
                                      type->members[member].first_leaf));
    if (same_text(name, "element_shape") && type->kind <= DATA_TENSOR) {
        value extents[] = {make_integer(type->shape[0]), make_integer(type->shape[1])};
        return make_group(ev, VALUE_TUPLE, extents, type->rank);
    }
    value found = shape_attribute(type, name);
    found = found.kind ? found : shadow_attribute(ev, base, name);
    return found.kind ? found : find_method(ev, "field.", base, name);
}

#define FIELD_OPTIONS "shape? order? name? offset? needs_grad? needs_dual? layout?"

const builtin field_builtins[] = {
    {"ti.field", "dtype " FIELD_OPTIONS, field_of, 0},
    {"type.field", "self " FIELD_OPTIONS, field_of, 0},
    {"ti.Struct.field", "members " FIELD_OPTIONS, field_of, 0},
    {"ti.Vector.field", "n dtype " FIELD_OPTIONS, field_of, 1},
    {"ti.Matrix.field", "n m dtype " FIELD_OPTIONS, field_of, 2},
    {"ti.ndarray", "dtype shape needs_grad? needs_dual?", ndarray_of, 0},
    {"type.ndarray", "self shape needs_grad? needs_dual?", ndarray_of, 0},
    {"ti.Vector.ndarray", "n dtype shape needs_grad? needs_dual?", ndarray_of, 1},
    {"ti.Matrix.ndarray", "n m dtype shape needs_grad? needs_dual?", ndarray_of, 2},
    {"ti._origin", "field", origin_of, 0},
    {"field.get_scalar_field", "self i j?", get_scalar_field, 0},
    {0},
};
