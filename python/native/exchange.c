/* Arrays that pass between libraries without a copy: the buffer protocol and DLPack. */
#include "native.h"

#include <dlpack/dlpack.h>

#ifndef DLPACK_MAJOR_VERSION
/* What DLPack 1.0 added to the header that older systems have. */
enum { kDLBool = 6, DLPACK_FLAG_BITMASK_READ_ONLY = 1, DLPACK_FLAG_BITMASK_IS_COPIED = 2 };

struct DLManagedTensorVersioned {
    struct {
        uint32_t major, minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#endif

typedef struct DLManagedTensorVersioned DLManagedTensorVersioned; /* 1.0 itself lacks this */

static const struct {
    const char *format;
    uint8_t code;
} item_kinds[] = {
    [TINCT_U1] = {"?", kDLBool},   [TINCT_I8] = {"b", kDLInt},    [TINCT_I16] = {"h", kDLInt},
    [TINCT_I32] = {"i", kDLInt},   [TINCT_I64] = {"l", kDLInt},   [TINCT_U8] = {"B", kDLUInt},
    [TINCT_U16] = {"H", kDLUInt},  [TINCT_U32] = {"I", kDLUInt},  [TINCT_U64] = {"L", kDLUInt},
    [TINCT_F16] = {"e", kDLFloat}, [TINCT_F32] = {"f", kDLFloat}, [TINCT_F64] = {"d", kDLFloat}};

static tinct_type find_type(int code, size_t size)
{
    for (tinct_type type = TINCT_F64; type > TINCT_VOID; type--)
        if (item_kinds[type].code == code && tinct_type_size(type) == size)
            return type;
    return TINCT_VOID;
}

static DLDevice device_of(const session *self)
{
    const tinct_runtime_info *info = tinct_runtime_describe(self->runtime);
    if (info->host_memory)
        return (DLDevice){kDLCPU, 0};
    return (DLDevice){same_text(info->backend, "cuda")     ? kDLCUDA
                      : same_text(info->backend, "amdgpu") ? kDLROCM
                                                           : kDLExtDev,
                      info->device};
}

/* Borrowing. */

static bool refuse(const char *message)
{
    PyErr_SetString(PyExc_TypeError, message);
    return false;
}

static int code_of_format(const char *format)
{
    format += *format && strchr("@=<", *format);
    if (!format[0] || format[1])
        return -1;
    return strchr("efd", *format)      ? kDLFloat
           : strchr("bhilqn", *format) ? kDLInt
           : strchr("BHILQN", *format) ? kDLUInt
           : *format == '?'            ? kDLBool
                                       : -1;
}

static bool borrow_buffer(PyObject *object, loan *borrowed)
{
    Py_buffer *buffer = &borrowed->buffer;
    if (PyObject_GetBuffer(object, buffer, PyBUF_RECORDS_RO) < 0)
        return false;
    const char *format = buffer->format ? buffer->format : "B";
    tinct_type type = find_type(code_of_format(format), (size_t)buffer->itemsize);
    if (!type && *format != 'T')
        return refuse("its items are not integers or floats in this machine's byte order");
    if (buffer->ndim > TINCT_MAX_RANK)
        return refuse("it has too many axes");
    for (int axis = 0; axis < buffer->ndim; axis++) {
        borrowed->shape[axis] = buffer->shape[axis];
        borrowed->strides[axis] = buffer->strides ? buffer->strides[axis] : 0;
    }
    borrowed->view = (tinct_view){.data = buffer->buf,
                                  .type = type,
                                  .rank = (uint32_t)buffer->ndim,
                                  .shape = borrowed->shape,
                                  .strides = buffer->strides ? borrowed->strides : NULL,
                                  .record_size = type ? 0 : (uint32_t)buffer->itemsize,
                                  .read_only = buffer->readonly};
    return true;
}

static bool view_tensor(const session *borrower, const DLTensor *tensor, loan *borrowed)
{
    size_t size = tensor->dtype.bits / 8;
    tinct_type type = tensor->dtype.lanes == 1 ? find_type(tensor->dtype.code, size) : TINCT_VOID;
    DLDevice here = device_of(borrower), there = tensor->device;
    bool on_host = there.device_type == kDLCPU || there.device_type == kDLCUDAHost ||
                   there.device_type == kDLROCMHost;
    if (!on_host && (here.device_type != there.device_type || here.device_id != there.device_id))
        return refuse("it is on a device other than this runtime's");
    if (!type || tensor->ndim > TINCT_MAX_RANK)
        return refuse(type ? "it has too many axes" : "its items are of a type that Tinct lacks");
    for (int axis = 0; tensor->strides && axis < tensor->ndim; axis++)
        borrowed->strides[axis] = tensor->strides[axis] * (int64_t)size;
    borrowed->view = (tinct_view){.data = (char *)tensor->data + tensor->byte_offset,
                                  .type = type,
                                  .rank = (uint32_t)tensor->ndim,
                                  .shape = tensor->shape,
                                  .strides = tensor->strides ? borrowed->strides : NULL,
                                  .runtime = on_host ? NULL : borrower->runtime};
    return true;
}

/* The capsule is never marked as used, so its own destructor frees the tensor. */
static bool borrow_tensor(const session *borrower, PyObject *object, loan *borrowed)
{
    PyObject *capsule = borrowed->capsule = PyObject_CallOneArg(package.as_capsule, object);
    if (!capsule)
        return false;
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
        return managed && view_tensor(borrower, &managed->dl_tensor, borrowed);
    }
    const DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (managed->version.major != 1)
        return refuse("its version of DLPack is not 1");
    if (!view_tensor(borrower, &managed->dl_tensor, borrowed))
        return false;
    /* What is written to a copy would be lost. */
    borrowed->view.read_only =
        managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED);
    return true;
}

bool borrow_array(session *borrower, PyObject *object, loan *borrowed)
{
    borrowed->buffer.obj = borrowed->capsule = NULL;
    return PyObject_CheckBuffer(object) ? borrow_buffer(object, borrowed)
                                        : borrow_tensor(borrower, object, borrowed);
}

void return_array(loan *borrowed)
{
    if (borrowed->buffer.obj)
        PyBuffer_Release(&borrowed->buffer);
    Py_XDECREF(borrowed->capsule);
}

/* Lending. */

typedef struct lent_tensor {
    union {
        DLManagedTensor plain;
        DLManagedTensorVersioned versioned;
    };
    handle *storage;
    tinct_view view;
    int64_t strides[TINCT_MAX_RANK]; /* in items */
} lent_tensor;

static bool find_view(handle *self, bool on_host, tinct_view *view)
{
    session *owner = self->session;
    if (!storage_array(self) || !begin_call(owner, false) ||
        !end_call(owner, tinct_runtime_synchronise(owner->runtime)))
        return false;
    const char *problem = NULL;
    if (!begin_call(owner, false))
        return false;
    tinct_status status = tinct_array_view(self->array, view);
    if (status == TINCT_ERROR_UNSUPPORTED)
        problem = "strides cannot describe this layout";
    else if (!status && !view->type)
        problem = "a struct is shared one member at a time";
    else if (!status && on_host && device_of(owner).device_type != kDLCPU)
        problem = "this is not in the host's memory";
    if (end_call(owner, problem ? TINCT_OK : status) && problem)
        PyErr_Format(PyExc_BufferError, "%s; to_numpy() makes a copy", problem);
    return !PyErr_Occurred();
}

/* Until it ends, the memory outlives its object and even its runtime. */
static bool begin_export(handle *self, bool on_host, tinct_view *view)
{
    if (!session_enter(self->session))
        return false;
    bool found = find_view(self, on_host, view);
    self->session->exports += found;
    self->session->shared_exports += found && !self->memory;
    return session_leave(self->session);
}

static void finish_export(handle *self)
{
    self->session->shared_exports -= !self->memory;
    end_export(self->session);
}

int export_buffer(PyObject *storage, Py_buffer *buffer, int flags)
{
    tinct_view view = {0};
    buffer->obj = NULL;
    if (!begin_export((handle *)storage, true, &view))
        return -1;
    Py_ssize_t size = tinct_type_size(view.type);
    *buffer =
        (Py_buffer){.buf = view.data,
                    .len = size,
                    .itemsize = size,
                    .ndim = (int)view.rank,
                    .format = flags & PyBUF_FORMAT ? (char *)item_kinds[view.type].format : NULL,
                    .shape = (Py_ssize_t *)view.shape,
                    .strides = (Py_ssize_t *)view.strides};
    for (uint32_t axis = 0; axis < view.rank; axis++)
        buffer->len *= view.shape[axis];
    char order = (flags & PyBUF_STRIDES) != PyBUF_STRIDES                 ? 'C'
                 : (flags & PyBUF_C_CONTIGUOUS) == PyBUF_C_CONTIGUOUS     ? 'C'
                 : (flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS     ? 'F'
                 : (flags & PyBUF_ANY_CONTIGUOUS) == PyBUF_ANY_CONTIGUOUS ? 'A'
                                                                          : 0;
    if (order && !PyBuffer_IsContiguous(buffer, order)) {
        finish_export((handle *)storage);
        PyErr_SetString(PyExc_BufferError,
                        "this layout is not contiguous; to_numpy() makes a copy");
        return -1;
    }
    buffer->obj = Py_NewRef(storage);
    return 0;
}

void release_buffer(PyObject *storage, Py_buffer *buffer)
{
    (void)buffer;
    finish_export((handle *)storage);
}

/* Any thread may call a deleter, even after Python has ended. */
static void delete_export(lent_tensor *self)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        finish_export(self->storage);
        Py_DECREF(self->storage);
        PyGILState_Release(state);
    }
    free(self);
}

static void delete_plain(DLManagedTensor *tensor)
{
    delete_export(tensor->manager_ctx);
}

static void delete_versioned(DLManagedTensorVersioned *tensor)
{
    delete_export(tensor->manager_ctx);
}

/* A consumer renames the capsule, and then calls the deleter itself. */
static void delete_unused(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, "dltensor") || PyCapsule_IsValid(capsule, "dltensor_versioned"))
        delete_export(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

PyObject *export_dlpack(PyObject *storage, PyObject *versioned)
{
    lent_tensor *self = calloc(1, sizeof *self);
    if (!self || !begin_export((handle *)storage, false, &self->view)) {
        free(self);
        return PyErr_Occurred() ? NULL : PyErr_NoMemory();
    }
    self->storage = (handle *)Py_NewRef(storage);
    const tinct_view *view = &self->view;
    int64_t size = tinct_type_size(view->type);
    for (uint32_t axis = 0; axis < view->rank; axis++)
        self->strides[axis] = view->strides[axis] / size;
    DLTensor tensor = {.data = view->data,
                       .device = device_of(self->storage->session),
                       .ndim = (int)view->rank,
                       .dtype = {item_kinds[view->type].code, (uint8_t)(8 * size), 1},
                       .shape = (int64_t *)view->shape,
                       .strides = self->strides};
    if (versioned == Py_True)
        self->versioned = (DLManagedTensorVersioned){{1, 0}, self, delete_versioned, 0, tensor};
    else
        self->plain = (DLManagedTensor){tensor, self, delete_plain};
    PyObject *capsule = PyCapsule_New(
        self, versioned == Py_True ? "dltensor_versioned" : "dltensor", delete_unused);
    if (!capsule)
        delete_export(self);
    return capsule;
}

PyObject *dlpack_device(PyObject *storage, PyObject *unused)
{
    (void)unused;
    session *owner = ((handle *)storage)->session;
    if (!session_enter(owner))
        return NULL;
    DLDevice device = device_of(owner);
    return session_leave(owner) ? Py_BuildValue("ii", device.device_type, device.device_id) : NULL;
}
