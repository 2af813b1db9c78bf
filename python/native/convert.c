/* Python's objects as the evaluator's values, and the reverse. */
#include "native.h"

static value address_of(const void *pointer)
{
    return (value){.kind = VALUE_HOST, .pointer = (void *)pointer};
}

/* Numbers. */

static bool integer_from_python(PyObject *object, value *number)
{
    int overflow;
    long long small = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow) {
        *number = make_integer(small);
        return true;
    }
    PyObject *width = PyLong_FromLong(64);
    PyObject *upper = width ? PyNumber_Rshift(object, width) : NULL;
    long long high = upper ? PyLong_AsLongLongAndOverflow(upper, &overflow) : 0;
    Py_XDECREF(width);
    Py_XDECREF(upper);
    if (upper && (overflow || high != (int32_t)high))
        PyErr_Format(PyExc_OverflowError, "an integer is past the limit of %d bits", INTEGER_BITS);
    if (PyErr_Occurred())
        return false;
    *number = make_integer((big)high * ((big)1 << 64) + PyLong_AsUnsignedLongLongMask(object));
    return true;
}

static bool is_plain_number(PyObject *object)
{
    return PyLong_Check(object) || PyFloat_Check(object);
}

bool number_from_python(PyObject *object, value *number)
{
    if (PyBool_Check(object)) {
        *number = make_bool(object == Py_True);
        return true;
    }
    if (PyLong_Check(object))
        return integer_from_python(object, number);
    if (PyFloat_Check(object)) {
        *number = make_float(PyFloat_AS_DOUBLE(object));
        return true;
    }
    PyObject *plain = PyObject_CallOneArg(package.as_number, object);
    bool done = plain && number_from_python(plain, number);
    Py_XDECREF(plain);
    return done;
}

PyObject *number_to_python(value literal)
{
    if (literal.kind == VALUE_FLOAT)
        return PyFloat_FromDouble(literal.real);
    if (literal.kind == VALUE_BOOL)
        return PyBool_FromLong((long)literal.low);
    if (integer_of(literal) == (int64_t)literal.low)
        return PyLong_FromLongLong((long long)literal.low);
    big size = integer_of(literal) < 0 ? -integer_of(literal) : integer_of(literal);
    char digits[40];
    snprintf(digits, sizeof digits, "%s%llx%016llx", integer_of(literal) < 0 ? "-" : "",
             (unsigned long long)(size >> 64), (unsigned long long)size);
    return PyLong_FromString(digits, NULL, 16);
}

/* From Python. */

static value string_from_python(evaluator *ev, PyObject *string)
{
    Py_ssize_t size;
    const char *chars = PyUnicode_AsUTF8AndSize(string, &size);
    if (!chars)
        hold(ev, NULL);
    return make_string(tinct_clone(ev->arena, chars, (size_t)size, 1));
}

static value group_from_python(evaluator *ev, value_kind kind, PyObject *sequence)
{
    PyObject *items = hold(ev, PySequence_Tuple(sequence));
    value made = make_group(ev, kind, NULL, (size_t)PyTuple_GET_SIZE(items));
    for (uint32_t k = 0; k < made.group->count; k++)
        made.group->items[k] = from_python(ev, PyTuple_GET_ITEM(items, k));
    return made;
}

static value dict_from_python(evaluator *ev, PyObject *dict)
{
    value made = make_dict(ev);
    PyObject *pairs = hold(ev, PyDict_Items(dict));
    for (Py_ssize_t k = 0; k < PyList_GET_SIZE(pairs); k++) {
        PyObject *pair = PyList_GET_ITEM(pairs, k);
        value key = from_python(ev, PyTuple_GET_ITEM(pair, 0));
        table_set(ev, made.table, key, from_python(ev, PyTuple_GET_ITEM(pair, 1)));
    }
    return made;
}

static value span_from_python(evaluator *ev, value_kind kind, PyObject *span)
{
    static const char *const parts[] = {"start", "stop", "step"};
    value made = make_group(ev, kind, NULL, TINCT_COUNT(parts));
    for (size_t k = 0; k < TINCT_COUNT(parts); k++)
        made.group->items[k] = from_python(ev, hold(ev, PyObject_GetAttrString(span, parts[k])));
    return made;
}

static void add_to_set(evaluator *ev, PyObject **set, PyObject *item)
{
    if ((!*set && !(*set = PySet_New(NULL))) || PySet_Add(*set, item) < 0)
        hold(ev, NULL);
}

static value handle_from_python(evaluator *ev, const handle *given)
{
    session *self = session_of(ev);
    if (given->session != self)
        fail_with(ev, ERROR_RUNTIME, "%s",
                  given->session->closed
                      ? "this was made before the last ti.init or ti.reset, which freed it"
                      : "this belongs to another runtime; use it within `with` that runtime");
    if (given->serial && given->serial != self->work.serial)
        fail_with(ev, ERROR_RUNTIME, "this value belongs to a kernel whose compiling has ended");
    if (given->memory)
        add_to_set(ev, &self->work.memories, given->memory);
    return given->value;
}

value from_operation(evaluator *ev, PyObject *const *term, Py_ssize_t count)
{
    const char *name = count && PyUnicode_Check(term[0]) ? PyUnicode_AsUTF8(term[0]) : NULL;
    if (!name)
        fail_with(ev, ERROR_TYPE, "a term starts with the name of an operation");
    group *operands = make_group(ev, VALUE_LIST, NULL, (size_t)count - 1).group;
    for (uint32_t k = 0; k < operands->count; k++)
        operands->items[k] = from_python(ev, term[k + 1]);
    arguments given = {.positional = {operands->items, operands->count, operands->count}};
    value v = apply_host_operation(ev, name, &given);
    if (v.kind == VALUE_TYPE && v.data->methods && v.data->methods->host)
        add_to_set(ev, &session_of(ev)->classes, v.data->methods->host);
    return v;
}

static value object_from_python(evaluator *ev, PyObject *object)
{
    if (PyTuple_Check(object) || PyList_Check(object))
        return group_from_python(ev, PyList_Check(object) ? VALUE_LIST : VALUE_TUPLE, object);
    if (PyDict_CheckExact(object))
        return dict_from_python(ev, object);
    if (PySlice_Check(object) || PyRange_Check(object))
        return span_from_python(ev, PySlice_Check(object) ? VALUE_SLICE : VALUE_RANGE, object);
    if (PyObject_TypeCheck(object, &handle_type) && ((handle *)object)->value.kind)
        return handle_from_python(ev, (handle *)object);
    PyObject *term = call_python(ev, package.term_of, "(O)", object);
    if (!PyTuple_Check(term))
        return address_of(object);
    return from_operation(ev, &PyTuple_GET_ITEM(term, 0), PyTuple_GET_SIZE(term));
}

/* Whether `pointer` identifies it, and Python should get the same object back. */
static bool has_identity(value v)
{
    return v.kind >= VALUE_TUPLE && v.kind != VALUE_STRING && v.kind != VALUE_TYPE &&
           v.kind != VALUE_HOST;
}

value from_python(evaluator *ev, PyObject *object)
{
    value v;
    spend(ev, 1);
    if (object == Py_None || object == Py_Ellipsis)
        return object == Py_None ? NONE : (value){.kind = VALUE_ELLIPSIS};
    if (PyUnicode_Check(object))
        return string_from_python(ev, object);
    if (is_plain_number(object)) {
        if (!number_from_python(object, &v))
            hold(ev, NULL);
        return v;
    }
    evaluation *work = &session_of(ev)->work;
    const value *known = table_find(ev, &work->fixed, address_of(object));
    if (known || (known = table_find(ev, &work->changing, address_of(object))))
        return *known;
    v = object_from_python(ev, hold(ev, Py_NewRef(object)));
    work->has_handles |= v.kind == VALUE_FIELD || v.kind == VALUE_NODE;
    bool may_change = (v.kind >= VALUE_TENSOR && v.kind <= VALUE_LIST) || v.kind == VALUE_DICT;
    if (v.kind != VALUE_SCALAR)
        table_set(ev, may_change ? &work->changing : &work->fixed, address_of(object), v);
    if (has_identity(v) && !table_find(ev, &work->origins, address_of(v.pointer)))
        table_set(ev, &work->origins, address_of(v.pointer), address_of(object));
    return v;
}

/* To Python. */

static PyObject *origin_of(evaluator *ev, value v)
{
    const table *origins = &session_of(ev)->work.origins;
    const value *found = has_identity(v) ? table_find(ev, origins, address_of(v.pointer)) : NULL;
    return found ? found->pointer : NULL;
}

static PyObject *list_to_python(evaluator *ev, const group *items)
{
    PyObject *list = hold(ev, PyList_New(0));
    for (uint32_t k = 0; k < items->count; k++)
        if (PyList_Append(list, to_python(ev, items->items[k])) < 0)
            hold(ev, NULL);
    return list;
}

static PyObject *dict_to_python(evaluator *ev, const table *pairs)
{
    PyObject *dict = hold(ev, PyDict_New());
    for (uint32_t k = 0; k < pairs->entries.count; k++) {
        entry pair = pairs->entries.items[k];
        if (PyDict_SetItem(dict, to_python(ev, pair.key), to_python(ev, pair.item)) < 0)
            hold(ev, NULL);
    }
    return dict;
}

/* How each leaf is quantised. Either all are, or none. */
static PyObject *formats_to_python(evaluator *ev, const data_type *type)
{
    PyObject *formats = hold(ev, PyList_New(0));
    for (uint32_t k = 0; k < type->leaf_count && type->leaves->quant; k++) {
        const quant_type *quant = type->leaves[k].quant;
        PyObject *format =
            hold(ev, Py_BuildValue("iIIid", quant->kind, quant->bits, quant->exponent_bits,
                                   quant->is_signed, quant->scale));
        if (PyList_Append(formats, format) < 0)
            hold(ev, NULL);
    }
    return formats;
}

static PyObject *type_to_python(evaluator *ev, const data_type *type)
{
    if (type->kind <= DATA_TENSOR)
        return call_python(ev, package.make_type, "(zIIIO)",
                           type->scalar ? tinct_type_name(type->scalar) : NULL, type->rank,
                           type->shape[0], type->shape[1], formats_to_python(ev, type));
    PyObject *members = hold(ev, PyList_New(0));
    for (uint32_t k = 0; k < type->member_count; k++) {
        const data_member *member = &type->members[k];
        PyObject *pair =
            hold(ev, Py_BuildValue("zO", member->name, type_to_python(ev, member->type)));
        if (PyList_Append(members, pair) < 0)
            hold(ev, NULL);
    }
    PyObject *methods = type->methods && type->methods->host ? type->methods->host : Py_None;
    return call_python(ev, package.make_struct_type, "(OO)", members, methods);
}

static PyObject *tensor_to_python(evaluator *ev, const group *items)
{
    tinct_type type = items->count ? items->items[0].type : TINCT_VOID;
    for (uint32_t k = 0; k < items->count; k++)
        type = is_literal(items->items[k]) && items->items[k].type == type ? type : TINCT_VOID;
    return call_python(ev, package.make_matrix, "(OIIz)", list_to_python(ev, items), items->rank,
                       items->columns, type ? tinct_type_name(type) : NULL);
}

static bool is_stateful(value v)
{
    return v.kind == VALUE_FIELD || (v.kind == VALUE_NODE && v.node) || v.kind == VALUE_OBJECT;
}

static PyObject *handle_to_python(evaluator *ev, value v)
{
    session *self = session_of(ev);
    if (is_stateful(v) && !self->runtime)
        fail_with(ev, ERROR_RUNTIME, "a field needs a runtime: call ti.init first");
    PyObject *element = v.kind == VALUE_FIELD ? type_to_python(ev, v.field->info.type) : Py_None;
    const char *kind = v.kind == VALUE_FIELD ? "field" : v.kind == VALUE_NODE ? "node" : "value";
    if (v.kind == VALUE_OBJECT && !ev->draft) /* of a class in the prelude */
        kind = v.scope->parent->name;
    PyObject *class = call_python(ev, package.handle_class, "(sO)", kind, element);
    if (!PyType_Check(class) || !PyType_IsSubtype((PyTypeObject *)class, &handle_type))
        fail_with(ev, ERROR_TYPE, "expected a class of handles");
    PyObject *made = hold(ev, PyType_GenericAlloc((PyTypeObject *)class, 0));
    handle *fresh = (handle *)made;
    fresh->session = (session *)Py_NewRef(self);
    fresh->value = v;
    fresh->serial = ev->draft ? self->work.serial : 0;
    self->work.has_handles |= !ev->draft;
    if (!ev->draft && self->work.memories)
        fresh->memory = Py_NewRef(hold(ev, PyFrozenSet_New(self->work.memories)));
    if (v.kind == VALUE_FIELD && PyObject_SetAttrString(made, "_element", element) < 0)
        hold(ev, NULL);
    return made;
}

static bool is_known_span(value v)
{
    for (uint32_t k = 0; v.kind == VALUE_RANGE && k < v.group->count; k++)
        if (!is_integer(v.group->items[k]))
            return false;
    return v.kind == VALUE_RANGE || v.kind == VALUE_SLICE;
}

bool needs_term(evaluator *ev, value v)
{
    return v.kind > VALUE_LIST && v.kind != VALUE_MESSAGE && v.kind != VALUE_STRING &&
           v.kind != VALUE_DICT && v.kind != VALUE_TYPE && v.kind != VALUE_HOST &&
           !is_known_span(v) && !is_stateful(v) && !origin_of(ev, v);
}

PyObject *to_python(evaluator *ev, value v)
{
    spend(ev, 1);
    PyObject *origin = origin_of(ev, v);
    if (origin)
        return origin;
    if (is_literal(v))
        return hold(ev, number_to_python(v));
    if (is_known_span(v))
        return call_python(ev, (PyObject *)(v.kind == VALUE_SLICE ? &PySlice_Type : &PyRange_Type),
                           "N", PyList_AsTuple(list_to_python(ev, v.group)));
    switch (v.kind) {
    case VALUE_ABSENT:
    case VALUE_NONE: return Py_None;
    case VALUE_ELLIPSIS: return Py_Ellipsis;
    case VALUE_HOST: return v.pointer;
    case VALUE_STRING: return hold(ev, PyUnicode_DecodeUTF8(v.text, v.size, "replace"));
    case VALUE_LIST: return list_to_python(ev, v.group);
    case VALUE_TUPLE: return hold(ev, PyList_AsTuple(list_to_python(ev, v.group)));
    case VALUE_DICT: return dict_to_python(ev, v.table);
    case VALUE_TYPE: return type_to_python(ev, v.data);
    case VALUE_TENSOR: return tensor_to_python(ev, v.group);
    case VALUE_STRUCT:
        return call_python(ev, package.make_struct, "(OO)", type_to_python(ev, v.group->record),
                           list_to_python(ev, v.group));
    default: return handle_to_python(ev, v);
    }
}
