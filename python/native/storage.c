/* Handles, and the elements and contents of fields and ndarrays. */
#include "native.h"

#include <structmember.h>

/* Shorter copies keep the GIL, since getting it back may take a whole time slice. */
enum { SLOW_BYTES = 1 << 16 };

static void handle_dealloc(handle *self)
{
    Py_XDECREF(self->memory);
    Py_XDECREF(self->session);
    Py_TYPE(self)->tp_free(self);
}

static PyMemberDef handle_members[] = {
    {"_runtime", T_OBJECT, offsetof(handle, session), READONLY, NULL},
    {"_serial", T_ULONGLONG, offsetof(handle, serial), READONLY, NULL},
    {0},
};

PyTypeObject handle_type = {
    TYPE_HEAD,
    .tp_name = "tinct.lib._native.Handle",
    .tp_basicsize = sizeof(handle),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_dealloc = (destructor)handle_dealloc,
    .tp_members = handle_members,
};

static void find_array(evaluator *ev, void *data)
{
    handle *self = data;
    value stored = from_python(ev, (PyObject *)self);
    if (stored.kind != VALUE_FIELD)
        fail_with(ev, ERROR_TYPE, "%s has no elements", describe_value(ev, stored));
    self->array = hosted_field(ev, self->session->module, stored.field);
}

tinct_array *storage_array(handle *self)
{
    if (!self->array)
        run_evaluation(self->session, true, find_array, self, NULL);
    return PyErr_Occurred() ? NULL : self->array;
}

/* Enters the session, unless it fails. */
static const tinct_array_info *open_storage(handle *self)
{
    if (!session_enter(self->session))
        return NULL;
    if (self->array || storage_array(self))
        return tinct_array_describe(self->array);
    session_leave(self->session);
    return NULL;
}

static PyObject *close_storage(handle *self, PyObject *result)
{
    if (session_leave(self->session))
        return result;
    Py_XDECREF(result);
    return NULL;
}

static size_t element_size(const tinct_view *form)
{
    size_t size = form->type ? tinct_type_size(form->type) : form->record_size;
    for (uint32_t axis = form->rank - form->element_rank; axis < form->rank; axis++)
        size *= (size_t)form->shape[axis];
    return size;
}

/* Elements. */

/* Counts every number of the key, and keeps those that fit. */
static bool append_indices(PyObject *key, int64_t *index, uint32_t *count, int depth)
{
    if (key == Py_None)
        return true;
    if (PyLong_Check(key) || (!PySequence_Check(key) && PyIndex_Check(key))) {
        long long at = PyLong_AsLongLong(key);
        if (*count < TINCT_MAX_RANK)
            index[*count] = at;
        ++*count;
        return at != -1 || !PyErr_Occurred();
    }
    if (!depth || !PySequence_Check(key))
        return refuse_with(TINCT_ERROR_COMPILE, "TypeError",
                           "an index must be an integer; to slice, use to_numpy()");
    PyObject *items = PySequence_Tuple(key);
    bool done = items;
    for (Py_ssize_t k = 0; done && k < PyTuple_GET_SIZE(items); k++)
        done = append_indices(PyTuple_GET_ITEM(items, k), index, count, depth - 1);
    Py_XDECREF(items);
    return done;
}

static bool touch(handle *self, const tinct_view *form, PyObject *key, void *bytes, size_t size,
                  bool writes)
{
    int64_t index[TINCT_MAX_RANK];
    uint32_t count = 0, ndim = form->rank - form->element_rank;
    if (!append_indices(key, index, &count, 2))
        return false;
    if (count != ndim) {
        char message[80];
        snprintf(message, sizeof message, "this has %u dimensions, but the index has %u", ndim,
                 count);
        return refuse_with(TINCT_ERROR_ARGUMENT, "IndexError", message);
    }
    return begin_call(self->session, false) &&
           end_call(self->session, writes ? tinct_array_set(self->array, index, bytes, size)
                                          : tinct_array_get(self->array, index, bytes, size));
}

/* Within a kernel an element is the evaluator's business. `item` may be NULL. */
static PyObject *subscript_in_kernel(handle *self, PyObject *key, PyObject *item)
{
    if (!self->value.kind) {
        refuse_with(TINCT_ERROR_COMPILE, "TypeError",
                    "a kernel takes an ndarray as a ti.types.ndarray() argument");
        return NULL;
    }
    PyObject *term[] = {PyUnicode_FromString("item"), (PyObject *)self, key, item};
    PyObject *result = term[0] ? evaluate_operation(NULL, term, item ? 4 : 3) : NULL;
    Py_XDECREF(term[0]);
    return result;
}

static PyObject *storage_get(handle *self, PyObject *key)
{
    if (in_kernel(self->session))
        return subscript_in_kernel(self, key, NULL);
    const tinct_array_info *info = open_storage(self);
    if (!info)
        return NULL;
    uint64_t bits = 0;
    tinct_type type = info->form.type;
    bool done = touch(self, &info->form, key, &bits, tinct_type_size(type), false);
    return close_storage(self, done ? number_to_python(literal_from_bits(type, bits)) : NULL);
}

static int storage_set(handle *self, PyObject *key, PyObject *item)
{
    value number;
    if (!item) {
        PyErr_SetString(PyExc_TypeError, "an element cannot be deleted");
        return -1;
    }
    if (in_kernel(self->session)) {
        PyObject *result = subscript_in_kernel(self, key, item);
        Py_XDECREF(result);
        return result ? 0 : -1;
    }
    const tinct_array_info *info = number_from_python(item, &number) ? open_storage(self) : NULL;
    if (!info)
        return -1;
    uint64_t bits = info->form.type ? literal_bits(number, info->form.type) : 0;
    touch(self, &info->form, key, &bits, tinct_type_size(info->form.type), true);
    return session_leave(self->session) ? 0 : -1;
}

static PyObject *storage_load(handle *self, PyObject *key)
{
    const tinct_array_info *info = open_storage(self);
    if (!info)
        return NULL;
    size_t size = element_size(&info->form);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (bytes)
        touch(self, &info->form, key, memset(PyBytes_AS_STRING(bytes), 0, size), size, false);
    return close_storage(self, bytes);
}

static PyObject *storage_store(handle *self, PyObject *args)
{
    PyObject *key;
    char *bytes;
    Py_ssize_t size;
    const tinct_array_info *info =
        PyArg_ParseTuple(args, "Oy#", &key, &bytes, &size) ? open_storage(self) : NULL;
    if (!info)
        return NULL;
    touch(self, &info->form, key, bytes, (size_t)size, true);
    return close_storage(self, Py_NewRef(Py_None));
}

/* Contents. */

typedef enum transfer_kind { TRANSFER_READ, TRANSFER_WRITE, TRANSFER_FILL } transfer_kind;

static PyObject *transfer(handle *self, PyObject *host, transfer_kind kind)
{
    Py_buffer buffer;
    if (PyObject_GetBuffer(host, &buffer, kind == TRANSFER_READ ? PyBUF_CONTIG : PyBUF_CONTIG_RO))
        return NULL;
    size_t size = (size_t)buffer.len;
    const tinct_array_info *info = open_storage(self);
    if (info && begin_call(self->session, info->size >= SLOW_BYTES))
        end_call(self->session,
                 kind == TRANSFER_READ    ? tinct_array_read(self->array, buffer.buf, size)
                 : kind == TRANSFER_WRITE ? tinct_array_write(self->array, buffer.buf, size)
                                          : tinct_array_fill(self->array, buffer.buf, size));
    PyBuffer_Release(&buffer);
    return info ? close_storage(self, Py_NewRef(Py_None)) : NULL;
}

static PyObject *storage_read(handle *self, PyObject *host)
{
    return transfer(self, host, TRANSFER_READ);
}

static PyObject *storage_write(handle *self, PyObject *host)
{
    return transfer(self, host, TRANSFER_WRITE);
}

static PyObject *storage_fill(handle *self, PyObject *host)
{
    return transfer(self, host, TRANSFER_FILL);
}

static PyObject *storage_copy(handle *self, PyObject *other)
{
    handle *from = (handle *)other;
    if (!PyObject_TypeCheck(other, &storage_type) || from->session != self->session)
        return PyErr_Format(PyExc_TypeError, "expected a field or an ndarray of the same runtime");
    const tinct_array_info *info = open_storage(self);
    if (!info)
        return NULL;
    if (storage_array(from) && begin_call(self->session, info->size >= SLOW_BYTES))
        end_call(self->session, tinct_array_copy(self->array, from->array));
    return close_storage(self, Py_NewRef(Py_None));
}

static PyObject *storage_is_differentiated(handle *self, PyObject *unused)
{
    (void)unused;
    bool is_differentiated = false;
    if (!open_storage(self))
        return NULL;
    if (begin_call(self->session, false))
        end_call(self->session, hosted_is_differentiated(self->array, &is_differentiated));
    return close_storage(self, PyBool_FromLong(is_differentiated));
}

/* Ndarrays. */

static bool read_form(PyObject *args, session **owner, tinct_view *form, int64_t *shape)
{
    const char *scalar;
    PyObject *extents;
    if (!PyArg_ParseTuple(args, "O!zO!II", &session_type, owner, &scalar, &PyTuple_Type, &extents,
                          &form->element_rank, &form->record_size))
        return false;
    for (tinct_type type = TINCT_U1; scalar && type <= TINCT_F64; type++)
        form->type = same_text(scalar, tinct_type_name(type)) ? type : form->type;
    form->rank = (uint32_t)PyTuple_GET_SIZE(extents);
    if (form->rank > TINCT_MAX_RANK)
        return refuse_with(TINCT_ERROR_COMPILE, "ValueError", "an ndarray has too many axes");
    for (uint32_t axis = 0; axis < form->rank && !PyErr_Occurred(); axis++)
        shape[axis] = PyLong_AsLongLong(PyTuple_GET_ITEM(extents, axis));
    return !PyErr_Occurred() &&
           ((*owner)->runtime || refuse_with(TINCT_ERROR_UNAVAILABLE, NULL,
                                             "an ndarray needs a runtime: call ti.init first"));
}

static PyObject *storage_allocate(PyTypeObject *class, PyObject *args)
{
    int64_t shape[TINCT_MAX_RANK];
    tinct_view form = {.shape = shape};
    session *owner;
    handle *self =
        read_form(args, &owner, &form, shape) ? (handle *)class->tp_alloc(class, 0) : NULL;
    if (!self)
        return NULL;
    self->session = (session *)Py_NewRef(owner);
    if (begin_call(owner, false))
        end_call(owner, tinct_array_create(owner->runtime, &form, &self->array));
    if (PyErr_Occurred() || !(self->memory = own_memory(owner, (memory){.array = self->array})))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyMethodDef storage_methods[] = {
    {"_allocate", METHOD(storage_allocate), METH_VARARGS | METH_CLASS, NULL},
    {"_load", METHOD(storage_load), METH_O, NULL},
    {"_store", METHOD(storage_store), METH_VARARGS, NULL},
    {"_read", METHOD(storage_read), METH_O, NULL},
    {"_write", METHOD(storage_write), METH_O, NULL},
    {"_fill", METHOD(storage_fill), METH_O, NULL},
    {"_copy", METHOD(storage_copy), METH_O, NULL},
    {"_is_differentiated", METHOD(storage_is_differentiated), METH_NOARGS, NULL},
    {"_dlpack", export_dlpack, METH_O, NULL},
    {"__dlpack_device__", dlpack_device, METH_NOARGS, NULL},
    {0},
};

PyTypeObject storage_type = {
    TYPE_HEAD,
    .tp_name = "tinct.lib._native.Storage",
    .tp_base = &handle_type,
    .tp_basicsize = sizeof(handle),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_as_mapping = &(PyMappingMethods){NULL, (binaryfunc)storage_get, (objobjargproc)storage_set},
    .tp_as_buffer = &(PyBufferProcs){export_buffer, release_buffer},
    .tp_methods = storage_methods,
};
