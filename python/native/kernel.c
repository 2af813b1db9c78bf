/* Kernels as callables. A launch of a compiled kernel with plain arguments runs no Python. */
#include "native.h"

#include <structmember.h>

enum { FEW_ARGUMENTS = 8 };

typedef struct kernel_object {
    PyObject ob_base;
    vectorcallfunc call;
    PyObject *definition; /* a KernelDefinition, which does all that is rare */
    PyObject *attributes;

    /* A bound method has these, and shares the kernel's definition and attributes. */
    struct kernel_object *unbound;
    PyObject *instance;

    /* Where it ran last. */
    session *session;
    tinct_kernel *kernel;
} kernel_object;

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

static void publish_kernel(evaluator *ev, void *data)
{
    PyObject **object = data;
    tinct_kernel *made = hosted_kernel(ev, session_of(ev)->module, from_python(ev, *object));
    *object = hold(ev, PyCapsule_New(made, "tinct_kernel", NULL));
}

PyObject *make_kernel(PyObject *module, PyObject *args)
{
    (void)module;
    session *owner;
    PyObject *object;
    if (!PyArg_ParseTuple(args, "O!O", &session_type, &owner, &object))
        return NULL;
    return run_evaluation(owner, true, publish_kernel, &object, &object) ? object : NULL;
}

static bool choose_kernel(kernel_object *self, session *owner)
{
    if (self->session == owner)
        return true;
    PyObject *capsule = PyObject_CallMethod(self->definition, "kernel_in", "O", owner);
    tinct_kernel *found = capsule ? PyCapsule_GetPointer(capsule, "tinct_kernel") : NULL;
    Py_XDECREF(capsule);
    if (!found)
        return false;
    self->kernel = found;
    Py_XSETREF(self->session, (session *)Py_NewRef(owner));
    return true;
}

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
    const data_type *pattern = self->info->function->annotations[k].annotation->element;
    borrowed->view.element_rank =
        pattern && pattern->rank <= borrowed->view.rank ? pattern->rank : 0;
    self->values[k] = tinct_of_view(&borrowed->view);
    self->waits |= borrowed->view.runtime != NULL;
    return true;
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

static bool pass_arguments(launch *self)
{
    while (self->packed < self->info->parameter_count) {
        uint32_t k = self->packed++;
        const parameter_info *parameter = &self->info->parameters[k];
        self->values[k].kind = TINCT_VALUE_DEFAULT;
        bool passed = parameter->kind == ARGUMENT_TEMPLATE ? pass_template(self, k)
                      : parameter->kind == ARGUMENT_ARRAY  ? pass_array(self, k)
                      : parameter->type->kind == DATA_SCALAR
                          ? pass_number(self, k, parameter->type->scalar)
                          : pass_compound(self, k, parameter->type);
        if (!passed)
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
    release_gil(owner);
    tinct_status status = tinct_launch(self->kernel, self->values, self->packed, result, size);
    if (status == TINCT_ERROR_ARGUMENT && hosted_forget_stale(self->kernel))
        status = tinct_launch(self->kernel, self->values, self->packed, result, size);
    if (!status && self->waits)
        status = tinct_runtime_synchronise(owner->runtime);
    regain_gil(owner);
    if (!status && !owner->work.held)
        return true;
    PyObject *type = NULL, *exception, *trace;
    if (!check_status(owner, status))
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
    loan loans[FEW_ARGUMENTS];
    uint32_t count = self->info->parameter_count;
    bool few = count <= FEW_ARGUMENTS;
    self->values = few ? values : PyMem_New(tinct_value, count);
    self->loans = few ? loans : PyMem_New(loan, count);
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

/* One argument for each parameter, from keywords and defaults. */
static PyObject *complete_arguments(const kernel_object *self, PyObject *const *args, size_t count,
                                    PyObject *keywords)
{
    PyObject *complete = PyObject_GetAttrString(self->definition, "complete");
    PyObject *all = complete ? PyObject_Vectorcall(complete, args, count, keywords) : NULL;
    Py_XDECREF(complete);
    return all;
}

static PyObject *launch_in(session *owner, kernel_object *self, PyObject *const *args, size_t count,
                           PyObject *keywords)
{
    if (owner->work.arena)
        return PyObject_CallMethod(self->definition, "refuse_nesting", NULL);
    if (!choose_kernel(self, owner))
        return NULL;
    launch job = {owner, self->kernel, self->definition, hosted_kernel_info(self->kernel),
                  .objects = args};
    if (!keywords && count == job.info->parameter_count)
        return run_launch(&job);
    PyObject *all = complete_arguments(self, args, count, keywords);
    if (all && (!PyTuple_Check(all) || PyTuple_GET_SIZE(all) != job.info->parameter_count)) {
        Py_DECREF(all);
        return PyErr_Format(PyExc_RuntimeError,
                            "the source of %s has changed since it was imported", job.info->name);
    }
    job.objects = all ? &PyTuple_GET_ITEM(all, 0) : NULL;
    PyObject *result = all ? run_launch(&job) : NULL;
    Py_XDECREF(all);
    return result;
}

static PyObject *call_kernel(PyObject *callee, PyObject *const *args, size_t flags,
                             PyObject *keywords)
{
    session *owner = current_session();
    if (owner && !owner->runtime && !owner->closed) {
        PyObject *started = PyObject_CallNoArgs(package.start);
        owner = started ? current_session() : NULL;
        Py_XDECREF(started);
    }
    if (!owner)
        return NULL;
    Py_INCREF(owner);
    PyObject *result = NULL;
    if (session_enter(owner)) {
        result =
            launch_in(owner, (kernel_object *)callee, args, PyVectorcall_NARGS(flags), keywords);
        if (!session_leave(owner))
            Py_CLEAR(result);
    }
    Py_DECREF(owner);
    return result;
}

static PyObject *call_bound(PyObject *callee, PyObject *const *args, size_t flags,
                            PyObject *keywords)
{
    const kernel_object *self = (kernel_object *)callee;
    PyObject *method = PyMethod_New((PyObject *)self->unbound, self->instance);
    PyObject *result = method ? PyObject_Vectorcall(method, args, flags, keywords) : NULL;
    Py_XDECREF(method);
    return result;
}

/* The type. */

static PyObject *kernel_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)keywords;
    PyObject *definition;
    kernel_object *self =
        PyArg_ParseTuple(args, "O", &definition) ? (kernel_object *)type->tp_alloc(type, 0) : NULL;
    if (self) {
        self->call = call_kernel;
        self->definition = Py_NewRef(definition);
    }
    return (PyObject *)self;
}

static PyObject *kernel_bind(PyObject *object, PyObject *instance, PyObject *class)
{
    (void)class;
    kernel_object *self = (kernel_object *)object;
    if (!instance || instance == Py_None || self->unbound)
        return Py_NewRef(object);
    kernel_object *bound = (kernel_object *)kernel_type.tp_alloc(&kernel_type, 0);
    if (bound) {
        bound->call = call_bound;
        bound->definition = Py_NewRef(self->definition);
        bound->attributes = Py_XNewRef(self->attributes);
        bound->unbound = (kernel_object *)Py_NewRef(self);
        bound->instance = Py_NewRef(instance);
    }
    return (PyObject *)bound;
}

/* The definition supplies further attributes, and a kernel among them is bound as this one is. */
static PyObject *kernel_attribute(PyObject *object, PyObject *name)
{
    const kernel_object *self = (kernel_object *)object;
    PyObject *found = PyObject_GenericGetAttr(object, name);
    if (!found && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear();
        found = PyObject_CallMethod(self->definition, "attribute", "O", name);
    }
    if (found && Py_IS_TYPE(found, &kernel_type))
        Py_SETREF(found, kernel_bind(found, self->instance, NULL));
    return found;
}

static int kernel_traverse(kernel_object *self, visitproc visit, void *arg)
{
    PyObject *const references[] = {self->definition, self->attributes, (PyObject *)self->unbound,
                                    self->instance, (PyObject *)self->session};
    for (size_t k = 0; k < TINCT_COUNT(references); k++)
        Py_VISIT(references[k]);
    return 0;
}

static void kernel_dealloc(kernel_object *self)
{
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->definition);
    Py_XDECREF(self->attributes);
    Py_XDECREF(self->unbound);
    Py_XDECREF(self->instance);
    Py_XDECREF(self->session);
    Py_TYPE(self)->tp_free(self);
}

static PyMemberDef kernel_members[] = {
    {"_definition", T_OBJECT, offsetof(kernel_object, definition), READONLY, NULL},
    {"__self__", T_OBJECT, offsetof(kernel_object, instance), READONLY, NULL},
    {0},
};

static PyGetSetDef kernel_properties[] = {
    {.name = "__dict__", .get = PyObject_GenericGetDict, .set = PyObject_GenericSetDict}, {0}};

PyTypeObject kernel_type = {
    TYPE_HEAD,
    .tp_name = "tinct.Kernel",
    .tp_basicsize = sizeof(kernel_object),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_new = kernel_new,
    .tp_dealloc = (destructor)kernel_dealloc,
    .tp_traverse = (traverseproc)kernel_traverse,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(kernel_object, call),
    .tp_dictoffset = offsetof(kernel_object, attributes),
    .tp_descr_get = kernel_bind,
    .tp_getattro = kernel_attribute,
    .tp_members = kernel_members,
    .tp_getset = kernel_properties,
};
