/* Kernels as callables. A launch of a compiled kernel with plain arguments runs no Python. */
#include "native.h"

#include <structmember.h>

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

static void publish_kernel(evaluator *ev, void *data)
{
    PyObject **object = data;
    tinct_kernel *made = hosted_kernel(ev, session_of(ev)->module, from_python(ev, *object));
    *object = hold(ev, own_memory(session_of(ev), (memory){.kernel = made}));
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

tinct_kernel *kernel_in_capsule(PyObject *capsule)
{
    const memory *owned = PyCapsule_GetPointer(capsule, NULL);
    return owned ? owned->kernel : NULL;
}

/* Whenever Python runs, a thread with another runtime may change the object's own choice. */
static tinct_kernel *choose_kernel(kernel_object *self, session *owner)
{
    if (self->session == owner)
        return self->kernel;
    PyObject *capsule = PyObject_CallMethod(self->definition, "kernel_in", "O", owner);
    tinct_kernel *found = capsule ? kernel_in_capsule(capsule) : NULL;
    Py_XDECREF(capsule);
    if (found) {
        self->kernel = found;
        Py_XSETREF(self->session, (session *)Py_NewRef(owner));
    }
    return found;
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
    tinct_kernel *chosen = choose_kernel(self, owner);
    if (!chosen)
        return NULL;
    const kernel_info *info = hosted_kernel_info(chosen);
    if (!keywords && count == info->parameter_count)
        return launch_with(owner, chosen, self->definition, args);
    PyObject *all = complete_arguments(self, args, count, keywords);
    if (all && (!PyTuple_Check(all) || PyTuple_GET_SIZE(all) != info->parameter_count)) {
        Py_DECREF(all);
        return PyErr_Format(PyExc_RuntimeError, "the source of %s does not match its code",
                            info->name);
    }
    PyObject *result =
        all ? launch_with(owner, chosen, self->definition, &PyTuple_GET_ITEM(all, 0)) : NULL;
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
