/* A launch: its arguments and its result. */
#include "native.h"

enum { FEW_ARGUMENTS = 8 };

/* One launch. */
typedef struct launch {
    session *session;
    tinct_kernel *kernel;
    PyObject *definition;
    const kernel_info *info;
    PyObject *const *objects;
    tinct_value *values;
    loan *loans;
    uint32_t lent, packed; /* the loans, and the arguments that were converted */
    bool waits;            /* for a loan that is on the device */
} launch;

/* Arguments. */

static bool pass_number(const launch *self, uint32_t k, tinct_type type)
{
    value number;
    if (!number_from_python(self->objects[k], &number))
        return false;
    if (number.kind == VALUE_FLOAT || tinct_type_is_float(type)) {
        self->values[k] = tinct_float(real_of(number));
    } else if (type == TINCT_U1) {
        self->values[k] = tinct_int(integer_of(number) != 0);
    } else if (integer_of(number) == (int64_t)number.low || !number.high) {
        self->values[k] = number.high ? tinct_int((int64_t)number.low) : tinct_uint(number.low);
    } else {
        PyErr_SetString(PyExc_OverflowError, "it does not fit 64 bits");
        return false;
    }
    return true;
}

typedef struct packing {
    PyObject *object;
    const data_type *type;
    void *bytes;
} packing;

static void pack(evaluator *ev, void *data)
{
    const packing *job = data;
    value_to_bytes(ev, from_python(ev, job->object), job->type, job->bytes);
}

static bool pass_compound(launch *self, uint32_t k, const data_type *type)
{
    packing job = {self->objects[k], type, PyMem_Malloc(type->size + 1)};
    if (!job.bytes)
        return PyErr_NoMemory();
    self->values[k] = tinct_bytes(job.bytes, type->size);
    return run_evaluation(self->session, false, pack, &job, NULL);
}

static bool pass_array(launch *self, uint32_t k)
{
    PyObject *object = self->objects[k];
    if (PyObject_TypeCheck(object, &storage_type)) {
        handle *storage = (handle *)object;
        if (storage->session != self->session)
            PyErr_SetString(PyExc_TypeError,
                            "it belongs to another runtime, or to one that has ended");
        else if (storage->value.kind)
            PyErr_SetString(PyExc_TypeError, "it is a field, which needs ti.template()");
        self->values[k] = tinct_of_array(storage->array);
        return !PyErr_Occurred();
    }
    loan *borrowed = &self->loans[self->lent++];
    if (!borrow_array(self->session, object, borrowed))
        return false;
    bool differentiates = self->info->mode == MODE_REVERSE || self->session->pinned;
    if (borrowed->capsule && !borrow_gradient(self->session, object, differentiates, borrowed,
                                              &self->loans[self->lent++]))
        return false;
    const data_type *pattern = self->info->function->annotations[k].annotation->element;
    borrowed->view.element_rank =
        pattern && pattern->rank <= borrowed->view.rank ? pattern->rank : 0;
    self->values[k] = tinct_of_view(&borrowed->view);
    self->waits |= borrowed->view.runtime != NULL;
    return true;
}

static bool pass_structs(launch *self, uint32_t k)
{
    if (!pass_array(self, k))
        return false;
    PyObject *checked =
        PyObject_CallMethod(self->definition, "check_structs", "IO", k, self->objects[k]);
    Py_XDECREF(checked);
    return checked != NULL;
}

static bool pass_template(const launch *self, uint32_t k)
{
    PyObject *id = PyLong_FromVoidPtr(self->objects[k]);
    PyObject *number = id ? Py_XNewRef(PyDict_GetItem(self->session->constants, id)) : NULL;
    if (id && !number)
        number =
            PyObject_CallMethod((PyObject *)self->session, "_constant", "(O)", self->objects[k]);
    Py_XDECREF(id);
    if (!number)
        return false;
    self->values[k] = tinct_pointer_value(TINCT_VALUE_CONSTANT, self->session->module,
                                          (uint32_t)PyLong_AsUnsignedLong(number));
    Py_DECREF(number);
    return true;
}

/* Turns the exception into one that names the argument. */
static bool blame_argument(const launch *self, uint32_t k)
{
    PyObject *type, *exception, *trace;
    PyErr_Fetch(&type, &exception, &trace);
    PyErr_NormalizeException(&type, &exception, &trace);
    Py_XDECREF(PyObject_CallMethod(self->definition, "refuse", "IO", k, exception));
    Py_XDECREF(type);
    Py_XDECREF(exception);
    Py_XDECREF(trace);
    return false;
}

static bool pass_argument(launch *self, uint32_t k)
{
    const parameter_info *parameter = &self->info->parameters[k];
    const data_type *type = parameter->type;
    if (parameter->kind == ARGUMENT_TEMPLATE)
        return pass_template(self, k);
    if (parameter->kind == ARGUMENT_ARRAY)
        return type && type->kind == DATA_STRUCT ? pass_structs(self, k) : pass_array(self, k);
    return type->kind == DATA_SCALAR ? pass_number(self, k, type->scalar)
                                     : pass_compound(self, k, type);
}

static bool pass_arguments(launch *self)
{
    while (self->packed < self->info->parameter_count) {
        uint32_t k = self->packed++;
        self->values[k].kind = TINCT_VALUE_DEFAULT;
        if (!pass_argument(self, k))
            return blame_argument(self, k);
    }
    return true;
}

static void release_arguments(launch *self)
{
    for (uint32_t k = 0; k < self->packed; k++)
        if (self->values[k].kind == TINCT_VALUE_BYTES)
            PyMem_Free((void *)self->values[k].as.pointer);
    for (uint32_t k = 0; k < self->lent; k++)
        return_array(&self->loans[k]);
}

/* Launches. */

/* The kernel has been compiled, and keeps the fields that it met. */
static void keep_memories(const launch *self)
{
    PyObject *numbers = PyList_New(0);
    for (uint32_t k = 0; numbers && k < self->packed; k++) {
        if (self->values[k].kind != TINCT_VALUE_CONSTANT)
            continue;
        PyObject *number = PyLong_FromUnsignedLong(self->values[k].count);
        if (!number || PyList_Append(numbers, number) < 0)
            Py_CLEAR(numbers);
        Py_XDECREF(number);
    }
    if (numbers)
        Py_XDECREF(PyObject_CallMethod(self->definition, "keep", "ONO", self->session, numbers,
                                       self->session->work.memories));
}

static bool submit(const launch *self, void *result)
{
    session *owner = self->session;
    size_t size = result ? self->info->result->size : 0;
    bool interruptible = allow_interrupt(owner->runtime);
    release_gil(owner);
    tinct_status status = tinct_launch(self->kernel, self->values, self->packed, result, size);
    if (status == TINCT_ERROR_ARGUMENT && hosted_forget_stale(self->kernel))
        status = tinct_launch(self->kernel, self->values, self->packed, result, size);
    if (!status && self->waits)
        status = tinct_runtime_synchronise(owner->runtime);
    regain_gil(owner);
    if (interruptible)
        end_interrupt();
    if (!status && !owner->work.held)
        return true;
    PyObject *type = NULL, *exception, *trace;
    if ((status == TINCT_ERROR_CANCELLED && PyErr_CheckSignals()) || !check_status(owner, status))
        PyErr_Fetch(&type, &exception, &trace);
    if (owner->work.memories)
        keep_memories(self);
    forget_evaluation(owner);
    if (type)
        PyErr_Restore(type, exception, trace);
    return !PyErr_Occurred();
}

static PyObject *submit_for_result(const launch *self)
{
    const data_type *type = self->info->result;
    uint64_t bits = 0;
    if (!type)
        return submit(self, NULL) ? Py_NewRef(Py_None) : NULL;
    if (type->kind == DATA_SCALAR)
        return submit(self, &bits) ? number_to_python(literal_from_bits(type->scalar, bits)) : NULL;
    void *bytes = PyMem_Malloc(type->size + 1);
    if (!bytes)
        return PyErr_NoMemory();
    PyObject *result =
        submit(self, bytes) ? decode_bytes(self->session, type, NULL, bytes, type->size) : NULL;
    PyMem_Free(bytes);
    return result;
}

static PyObject *run_launch(launch *self)
{
    tinct_value values[FEW_ARGUMENTS];
    loan loans[2 * FEW_ARGUMENTS]; /* a tensor may bring its gradient */
    uint32_t count = self->info->parameter_count;
    bool few = count <= FEW_ARGUMENTS;
    self->values = few ? values : PyMem_New(tinct_value, count);
    self->loans = few ? loans : PyMem_New(loan, 2 * (size_t)count);
    PyObject *result = !self->values || !self->loans ? PyErr_NoMemory()
                       : pass_arguments(self)        ? submit_for_result(self)
                                                     : NULL;
    release_arguments(self);
    if (!few) {
        PyMem_Free(self->values);
        PyMem_Free(self->loans);
    }
    self->values = NULL;
    self->loans = NULL;
    return result;
}

/* Something may yet repeat this launch, so all that it used must stay alive. */
static bool pin(const launch *self)
{
    PyObject *used = PyTuple_New(self->info->parameter_count + 1);
    for (uint32_t k = 0; used && k <= self->info->parameter_count; k++)
        PyTuple_SET_ITEM(used, k, Py_NewRef(k ? self->objects[k - 1] : self->definition));
    bool pinned = used && PyList_Append(self->session->pinned, used) == 0;
    Py_XDECREF(used);
    return pinned;
}

PyObject *launch_with(session *owner, tinct_kernel *kernel, PyObject *definition,
                      PyObject *const *args)
{
    launch job = {owner, kernel, definition, hosted_kernel_info(kernel), .objects = args};
    return !owner->pinned || pin(&job) ? run_launch(&job) : NULL;
}
