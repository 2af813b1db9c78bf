/* Sessions: their life, their lock, their output and their errors. */
#include "native.h"

#include <structmember.h>

session *current_session(void)
{
    PyObject *chosen;
    if (PyContextVar_Get(package.chosen, package.fallback, &chosen) < 0)
        return NULL;
    Py_XDECREF(chosen);
    if (chosen && PyObject_TypeCheck(chosen, &session_type))
        return (session *)chosen;
    PyErr_SetString(PyExc_TypeError, "the current runtime is not a ti.Runtime");
    return NULL;
}

static void raise_error(tinct_diagnostic error, PyObject *cause)
{
    PyObject *message =
        PyUnicode_DecodeUTF8(error.message, (Py_ssize_t)strlen(error.message), "replace");
    PyObject *made =
        PyObject_CallFunction(package.make_error, "izNIO", (int)error.status, error.exception,
                              message, error.line, cause ? cause : Py_None);
    if (made)
        PyErr_SetObject((PyObject *)Py_TYPE(made), made);
    Py_XDECREF(made);
}

bool refuse_with(tinct_status status, const char *exception, const char *message)
{
    raise_error((tinct_diagnostic){.status = status, .message = message, .exception = exception},
                NULL);
    return false;
}

bool check_status(session *self, tinct_status status)
{
    if (!status)
        return true;
    PyObject *cause = self->work.cause;
    self->work.cause = NULL;
    raise_error(*tinct_last_error(), cause);
    Py_XDECREF(cause);
    return false;
}

/* Output. A kernel's threads cannot have the GIL, so their text waits until the call ends. */

static void on_print(void *user, const char *text, size_t size)
{
    session *self = user;
    os_lock(&self->output_lock);
    size_t needed = self->output_size + size;
    char *grown = needed > self->output_capacity ? realloc(self->output, 2 * needed) : NULL;
    if (grown) {
        self->output = grown;
        self->output_capacity = 2 * needed;
    }
    if (size && needed <= self->output_capacity) {
        memcpy(self->output + self->output_size, text, size);
        __atomic_store_n(&self->output_size, needed, __ATOMIC_RELAXED);
    }
    os_unlock(&self->output_lock);
}

static void on_log(void *user, tinct_log_level level, const char *message)
{
    (void)user;
    if (level == TINCT_LOG_WARNING)
        fprintf(stderr, "tinct: warning: %s\n", message);
}

/* An exception that is set already stays, and wins. */
static void pass_on_output(session *self)
{
    os_lock(&self->output_lock);
    char *text = self->output;
    size_t size = self->output_size;
    self->output = NULL;
    self->output_size = self->output_capacity = 0;
    os_unlock(&self->output_lock);
    PyObject *type, *exception, *trace;
    PyErr_Fetch(&type, &exception, &trace);
    Py_XDECREF(PyObject_CallFunction(package.write_output, "y#", text, (Py_ssize_t)size));
    free(text);
    if (type)
        PyErr_Restore(type, exception, trace);
}

/* The lock. The GIL guards `thread`, `depth` and `waiting`. */

static void take_lock(session *self)
{
    if (self->depth && os_is_this_thread(self->thread)) {
        self->depth++;
        return;
    }
    if (self->waiting || !os_try_lock(&self->lock)) {
        /* The turnstile stops a thread that launches in a loop from starving the others. */
        self->waiting++;
        PyThreadState *state = PyEval_SaveThread();
        os_lock(&self->turnstile);
        os_lock(&self->lock);
        os_unlock(&self->turnstile);
        PyEval_RestoreThread(state);
        self->waiting--;
    }
    self->thread = os_this_thread();
    self->depth = 1;
}

static void free_runtime(session *self)
{
    hosted_destroy(self->module);
    tinct_runtime_destroy(self->runtime);
    self->module = NULL;
    self->runtime = NULL;
    while (self->arenas) {
        kept_arena *kept = self->arenas;
        self->arenas = kept->next;
        tinct_arena_free(&kept->arena);
        free(kept);
    }
}

static void free_garbage(session *self)
{
    while (self->garbage) {
        memory *dead = self->garbage;
        self->garbage = dead->next;
        if (self->runtime && dead->kernel)
            hosted_destroy_kernel(dead->kernel);
        if (self->runtime)
            tinct_array_destroy(dead->array);
        for (uint32_t k = dead->first_tree; self->runtime && k < dead->end_tree; k++)
            hosted_destroy_tree(self->module, k);
        free(dead);
    }
    if (self->closed && !self->exports)
        free_runtime(self);
}

static void drop_lock(session *self)
{
    if (--self->depth)
        return;
    if (self->garbage || self->closed)
        free_garbage(self);
    os_unlock(&self->lock);
}

/* A finaliser may run anywhere, so it never waits: whoever has the lock frees what it left. */
static void collect(session *self)
{
    if (!self->depth && !self->waiting) {
        take_lock(self);
        drop_lock(self);
    }
}

bool session_enter(session *self)
{
    take_lock(self);
    if (!self->closed && self->module)
        return true;
    drop_lock(self);
    return refuse_with(TINCT_ERROR_UNAVAILABLE, NULL,
                       "this belongs to a runtime that has ended; ti.init and ti.reset free all "
                       "earlier fields and ndarrays");
}

bool session_leave(session *self)
{
    drop_lock(self);
    if (__atomic_load_n(&self->output_size, __ATOMIC_RELAXED))
        pass_on_output(self);
    return !PyErr_Occurred();
}

void release_gil(session *self)
{
    self->paused = PyEval_SaveThread();
}

void regain_gil(session *self)
{
    if (self->paused)
        PyEval_RestoreThread(self->paused);
    self->paused = NULL;
}

bool begin_call(session *self, bool slow)
{
    if (!session_enter(self))
        return false;
    if (self->work.arena)
        hosted_unlock(self->module);
    if (slow)
        release_gil(self);
    return true;
}

bool end_call(session *self, tinct_status status)
{
    regain_gil(self);
    if (self->work.arena)
        hosted_lock(self->module);
    check_status(self, status);
    return session_leave(self);
}

/* Memory. */

static void discard_memory(PyObject *capsule)
{
    memory *dead = PyCapsule_GetPointer(capsule, NULL);
    session *self = dead->session;
    dead->next = self->garbage;
    self->garbage = dead;
    collect(self);
    Py_DECREF(self);
}

PyObject *own_memory(session *self, memory owned)
{
    memory *copy = malloc(sizeof *copy);
    if (!copy)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(copy, NULL, discard_memory);
    if (!capsule) {
        free(copy);
        return NULL;
    }
    *copy = owned;
    copy->session = (session *)Py_NewRef(self);
    return capsule;
}

void end_export(session *self)
{
    if (!--self->exports)
        collect(self);
}

/* The type. */

static PyObject *session_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)args;
    (void)keywords;
    session *self = (session *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    self->callbacks = python_callbacks;
    self->lock = self->turnstile = self->output_lock = (os_mutex){0};
    self->work.serial = 1;
    if (!(self->constants = PyDict_New()) || !(self->classes = PySet_New(NULL)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *session_open(session *self, PyObject *args)
{
    tinct_options options = {.user = self, .log = on_log, .print = on_print};
    int has_device;
    if (!PyArg_ParseTuple(args, "pzz", &has_device, &options.backend, &options.config))
        return NULL;
    if (self->module || self->closed)
        return PyErr_Format(PyExc_RuntimeError, "a runtime opens only once");
    tinct_status status = has_device ? tinct_runtime_create(&options, &self->runtime) : TINCT_OK;
    if (!status)
        status = hosted_create(self->runtime, &self->callbacks, &self->module);
    if (!check_status(self, status)) {
        free_runtime(self);
        return NULL;
    }
    const tinct_runtime_info *info = self->runtime ? tinct_runtime_describe(self->runtime) : NULL;
    return Py_BuildValue("zz", info ? info->backend : NULL, info ? info->name : NULL);
}

static PyObject *session_close(session *self, PyObject *unused)
{
    (void)unused;
    take_lock(self);
    if (self->depth > 1) {
        PyErr_SetString(PyExc_RuntimeError, "a runtime cannot end while it compiles a kernel");
    } else if (!self->closed) {
        self->closed = true;
        check_status(self, self->runtime ? tinct_runtime_synchronise(self->runtime) : TINCT_OK);
    }
    return session_leave(self) ? Py_NewRef(Py_None) : NULL;
}

PyObject *session_sync(session *self, PyObject *unused)
{
    (void)unused;
    if (!self->runtime)
        Py_RETURN_NONE;
    if (!begin_call(self, true) || !end_call(self, tinct_runtime_synchronise(self->runtime)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *session_define(session *self, PyObject *args)
{
    const char *declaration;
    unsigned long long address;
    if (!PyArg_ParseTuple(args, "sK", &declaration, &address))
        return NULL;
    if (!self->runtime)
        return PyErr_Format(PyExc_RuntimeError, "a function needs a runtime: call ti.init first");
    if (!begin_call(self, true) ||
        !end_call(self, tinct_runtime_define(self->runtime, declaration,
                                             (tinct_function_pointer)(uintptr_t)address)))
        return NULL;
    Py_RETURN_NONE;
}

/* A child has only the thread that forked, so another thread's work is abandoned. */
static PyObject *session_after_fork(session *self, PyObject *unused)
{
    (void)unused;
    self->turnstile = self->output_lock = (os_mutex){0};
    self->waiting = 0;
    self->output = NULL;
    self->output_size = self->output_capacity = 0;
    if (self->depth && os_is_this_thread(self->thread))
        Py_RETURN_NONE;
    self->lock = (os_mutex){0};
    self->depth = 0;
    self->paused = NULL;
    self->work = (evaluation){.serial = self->work.serial + 1};
    if (self->module)
        hosted_compiler(self->module)->stack_base = 0;
    Py_RETURN_NONE;
}

static PyObject *session_in_kernel(session *self, void *unused)
{
    (void)unused;
    return PyBool_FromLong(in_kernel(self));
}

static void session_dealloc(session *self)
{
    self->closed = true;
    free_garbage(self);
    free(self->output);
    Py_XDECREF(self->constants);
    Py_XDECREF(self->classes);
    Py_XDECREF(self->pinned);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef session_methods[] = {
    {"_open", METHOD(session_open), METH_VARARGS, NULL},
    {"_define", METHOD(session_define), METH_VARARGS, NULL},
    {"_close", METHOD(session_close), METH_NOARGS, NULL},
    {"_after_fork", METHOD(session_after_fork), METH_NOARGS, NULL},
    {"sync", METHOD(session_sync), METH_NOARGS, "Waits for every launch on this runtime."},
    {0},
};

static PyMemberDef session_members[] = {
    {"_constants", T_OBJECT, offsetof(session, constants), READONLY, NULL},
    {"_classes", T_OBJECT, offsetof(session, classes), READONLY, NULL},
    {"_shared_exports", T_PYSSIZET, offsetof(session, shared_exports), READONLY, NULL},
    {0},
};

static PyGetSetDef session_properties[] = {{.name = "_in_kernel", .get = (getter)session_in_kernel},
                                           {0}};

PyTypeObject session_type = {
    TYPE_HEAD,
    .tp_name = "tinct.lib._native.Session",
    .tp_basicsize = sizeof(session),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_new = session_new,
    .tp_dealloc = (destructor)session_dealloc,
    .tp_methods = session_methods,
    .tp_members = session_members,
    .tp_getset = session_properties,
};
