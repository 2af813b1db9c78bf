/* Derivatives and tapes, for tinct/ad.py. */
#include "native.h"

#include "tinct/gradients.h"

static tinct_derivative kind_of(int dual)
{
    return dual ? TINCT_DUAL : TINCT_GRAD;
}

static PyObject *none_if(bool done)
{
    return done ? Py_NewRef(Py_None) : NULL;
}

static void free_capsule(PyObject *capsule)
{
    PyMem_Free(PyCapsule_GetPointer(capsule, NULL));
}

/* Its capsule owns nothing, since a derivative goes with its kernel. */
static PyObject *kernel_derivative(PyObject *module, PyObject *args)
{
    (void)module;
    session *owner;
    PyObject *capsule;
    int dual;
    tinct_kernel *kernel;
    if (!PyArg_ParseTuple(args, "O!Op", &session_type, &owner, &capsule, &dual) ||
        !(kernel = kernel_in_capsule(capsule)) || !begin_call(owner, false) ||
        !end_call(owner, tinct_kernel_derivative(kernel, kind_of(dual), &kernel)))
        return NULL;
    memory *lent = PyMem_Calloc(1, sizeof *lent);
    if (!lent)
        return PyErr_NoMemory();
    PyObject *made = PyCapsule_New(lent, NULL, free_capsule);
    if (made)
        lent->kernel = kernel;
    else
        PyMem_Free(lent);
    return made;
}

/* It keeps the memory of its ndarray, which owns it, alive. */
static PyObject *ndarray_derivative(PyObject *module, PyObject *args)
{
    (void)module;
    handle *of;
    int dual;
    tinct_array *shadow;
    if (!PyArg_ParseTuple(args, "O!p", &storage_type, &of, &dual) || !storage_array(of) ||
        !begin_call(of->session, false) ||
        !end_call(of->session, tinct_array_derivative(of->array, kind_of(dual), &shadow)))
        return NULL;
    handle *made = (handle *)Py_TYPE(of)->tp_alloc(Py_TYPE(of), 0);
    if (made) {
        made->session = (session *)Py_NewRef(of->session);
        made->memory = Py_XNewRef(of->memory);
        made->array = shadow;
    }
    return (PyObject *)made;
}

static void link_shadows(evaluator *ev, void *data)
{
    hosted_link_shadows(ev, ((session *)data)->module);
}

static bool prepare_session(session *owner)
{
    if (!owner->runtime && !owner->closed) {
        PyErr_SetString(PyExc_RuntimeError, "derivatives need a runtime: call ti.init first");
        return false;
    }
    return run_evaluation(owner, false, link_shadows, owner, NULL);
}

static PyObject *clear_derivatives(PyObject *module, PyObject *args)
{
    (void)module;
    session *owner;
    int dual;
    return none_if(PyArg_ParseTuple(args, "O!p", &session_type, &owner, &dual) &&
                   prepare_session(owner) && begin_call(owner, true) &&
                   end_call(owner, tinct_runtime_clear_derivatives(owner->runtime, kind_of(dual))));
}

/* None is no array. */
static bool find_array(const session *owner, PyObject *object, tinct_array **found)
{
    *found = NULL;
    if (object == Py_None)
        return true;
    if (PyObject_TypeCheck(object, &storage_type) && ((handle *)object)->session == owner)
        return (*found = storage_array((handle *)object)) != NULL;
    PyErr_SetString(PyExc_TypeError, "expected a field or an ndarray of the current runtime");
    return false;
}

static PyObject *tape_begin(PyObject *module, PyObject *args)
{
    (void)module;
    session *owner;
    PyObject *subject, *checked, *held;
    int dual, keeps;
    Py_ssize_t seed_size;
    tinct_tape_options options = {0};
    if (!PyArg_ParseTuple(args, "O!ppOO!z#O!", &session_type, &owner, &dual, &keeps, &subject,
                          &PyTuple_Type, &checked, &options.seed, &seed_size, &PyList_Type, &held))
        return NULL;
    options.mode = kind_of(dual);
    options.keep_derivatives = keeps;
    options.seed_size = (size_t)seed_size;
    options.checked_count = (size_t)PyTuple_GET_SIZE(checked);
    tinct_array **arrays = PyMem_New(tinct_array *, options.checked_count + 1);
    options.checked = arrays;
    bool done = (arrays || PyErr_NoMemory()) && prepare_session(owner) &&
                find_array(owner, subject, dual ? &options.parameter : &options.loss);
    for (size_t k = 0; done && k < options.checked_count; k++)
        done = PyTuple_GET_ITEM(checked, k) == Py_None
                   ? PyErr_BadArgument()
                   : find_array(owner, PyTuple_GET_ITEM(checked, k), &arrays[k]);
    done = done && begin_call(owner, true) &&
           end_call(owner, tinct_tape_begin(owner->runtime, &options));
    PyMem_Free(arrays);
    if (done && !dual)
        Py_XSETREF(owner->pinned, Py_NewRef(held));
    return none_if(done);
}

/* A check may compile, and so call Python, as a launch does. */
static PyObject *tape_end(PyObject *module, PyObject *args)
{
    (void)module;
    session *owner;
    int rewinds;
    if (!PyArg_ParseTuple(args, "O!p", &session_type, &owner, &rewinds))
        return NULL;
    Py_CLEAR(owner->pinned); /* the tape's own object still has the list */
    if (!session_enter(owner))
        return NULL;
    tinct_status status = TINCT_OK;
    release_gil(owner);
    if (rewinds)
        status = tinct_tape_end(owner->runtime);
    else
        tinct_tape_discard(owner->runtime);
    regain_gil(owner);
    PyObject *type, *exception, *trace;
    if (!PyErr_Occurred())
        check_status(owner, status);
    PyErr_Fetch(&type, &exception, &trace);
    forget_evaluation(owner);
    PyErr_Restore(type, exception, trace);
    return none_if(session_leave(owner));
}

/* `user` is a pair of the session and the function. Its exception waits for tape_end. */
static tinct_status call_gradient(void *user)
{
    session *owner = (session *)PyTuple_GET_ITEM((PyObject *)user, 0);
    regain_gil(owner);
    PyObject *result = PyObject_CallNoArgs(PyTuple_GET_ITEM((PyObject *)user, 1));
    tinct_status status = result ? TINCT_OK : TINCT_ERROR_CANCELLED;
    Py_XDECREF(result);
    release_gil(owner);
    return status;
}

static PyObject *tape_pause(PyObject *module, PyObject *args)
{
    (void)module;
    session *owner;
    PyObject *gradient;
    if (!PyArg_ParseTuple(args, "O!O", &session_type, &owner, &gradient))
        return NULL;
    bool calls = gradient != Py_None;
    return none_if(
        !owner->runtime ||
        ((!calls || !owner->pinned || !PyList_Append(owner->pinned, args)) &&
         begin_call(owner, false) &&
         end_call(owner, tinct_tape_pause(owner->runtime, calls ? call_gradient : NULL, args))));
}

static PyObject *tape_resume(PyObject *module, PyObject *args)
{
    (void)module;
    session *owner;
    if (!PyArg_ParseTuple(args, "O!", &session_type, &owner))
        return NULL;
    if (!owner->runtime || owner->closed)
        Py_RETURN_NONE;
    if (!begin_call(owner, false))
        return NULL;
    tinct_tape_resume(owner->runtime);
    return none_if(end_call(owner, TINCT_OK));
}

bool borrow_gradient(session *borrower, PyObject *object, bool needed, loan *of, loan *borrowed)
{
    borrowed->buffer.obj = borrowed->capsule = NULL;
    PyObject *gradient =
        PyObject_CallFunction(package.gradient_of, "OO", object, needed ? Py_True : Py_False);
    bool done = gradient && (gradient == Py_None || borrow_array(borrower, gradient, borrowed));
    if (done && gradient != Py_None) {
        const tinct_view *view = &borrowed->view;
        done = view->type == of->view.type && view->rank == of->view.rank &&
               view->runtime == of->view.runtime && !view->strides == !of->view.strides;
        for (uint32_t axis = 0; done && axis < view->rank; axis++)
            done = view->shape[axis] == of->view.shape[axis] &&
                   (!view->strides || view->shape[axis] < 2 ||
                    view->strides[axis] == of->view.strides[axis]);
        of->view.grad = done ? view->data : NULL;
        if (!done && needed)
            PyErr_SetString(PyExc_ValueError, "its grad has another type, shape or strides");
    }
    Py_XDECREF(gradient);
    return !PyErr_Occurred();
}

PyMethodDef gradient_functions[] = {
    {"kernel_derivative", kernel_derivative, METH_VARARGS, NULL},
    {"ndarray_derivative", ndarray_derivative, METH_VARARGS, NULL},
    {"clear_derivatives", clear_derivatives, METH_VARARGS, NULL},
    {"tape_begin", tape_begin, METH_VARARGS, NULL},
    {"tape_end", tape_end, METH_VARARGS, NULL},
    {"tape_pause", tape_pause, METH_VARARGS, NULL},
    {"tape_resume", tape_resume, METH_VARARGS, NULL},
    {0},
};
