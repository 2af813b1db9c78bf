/* The module tinct.lib._native. */
#include "native.h"

package_state package;

static PyObject *connect_bridge(PyObject *module, PyObject *bridge)
{
    (void)module;
#define HOOK(name) {#name, &package.name}
    const struct {
        const char *name;
        PyObject **slot;
    } hooks[] = {HOOK(term_of),     HOOK(look_up),      HOOK(attribute),        HOOK(make_term),
                 HOOK(make_matrix), HOOK(make_struct),  HOOK(make_struct_type), HOOK(make_type),
                 HOOK(make_error),  HOOK(handle_class), HOOK(write_output),     HOOK(start),
                 HOOK(as_number),   HOOK(as_capsule),   HOOK(gradient_of)};
    for (size_t k = 0; k < TINCT_COUNT(hooks); k++) {
        PyObject *hook = PyObject_GetAttrString(bridge, hooks[k].name);
        if (!hook)
            return NULL;
        Py_XSETREF(*hooks[k].slot, hook);
    }
    Py_RETURN_NONE;
}

static PyObject *swap_default(PyObject *module, PyObject *chosen)
{
    (void)module;
    PyObject *previous = package.fallback;
    package.fallback = Py_NewRef(chosen);
    return previous ? previous : Py_NewRef(Py_None);
}

static PyObject *current(PyObject *module, PyObject *unused)
{
    (void)module;
    (void)unused;
    return Py_XNewRef((PyObject *)current_session());
}

static PyObject *synchronise(PyObject *module, PyObject *unused)
{
    PyObject *chosen = current(module, unused);
    PyObject *result = chosen ? session_sync((session *)chosen, NULL) : NULL;
    Py_XDECREF(chosen);
    return result;
}

static PyObject *replace_contents(PyObject *module, PyObject *args)
{
    (void)module;
    const char *path, *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "yy#", &path, &bytes, &size))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread(); /* a pipe may wait for another thread */
    os_replacement file;
    int failure = os_begin_replacing(&file, path, NULL);
    if (!failure) {
        fwrite(bytes, 1, (size_t)size, file.stream);
        failure = os_end_replacing(&file, OS_REPLACE);
    }
    PyEval_RestoreThread(thread);
    errno = failure;
    return failure ? PyErr_SetFromErrnoWithFilename(PyExc_OSError, path) : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"connect", connect_bridge, METH_O, NULL},
    {"swap_default", swap_default, METH_O, NULL},
    {"current", current, METH_NOARGS, NULL},
    {"sync", synchronise, METH_NOARGS, "Waits for every launch on the current runtime."},
    {"evaluate", METHOD(evaluate_operation), METH_FASTCALL, NULL},
    {"evaluate_briefly", METHOD(brief_operation), METH_FASTCALL, NULL},
    {"evaluate_and_keep", METHOD(keep_operation), METH_FASTCALL, NULL},
    {"encode", encode_element, METH_VARARGS, NULL},
    {"decode", decode_element, METH_VARARGS, NULL},
    {"export_bundle", export_bundle, METH_VARARGS, NULL},
    {"replace_contents", replace_contents, METH_VARARGS, NULL},
    {"make_kernel", make_kernel, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tinct.lib._native", .m_size = -1,
                                 .m_methods = functions};

/* NOLINTBEGIN(bugprone-reserved-identifier): Python chooses the name. */
PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyTypeObject *const types[] = {&session_type, &handle_type, &storage_type, &kernel_type};
    package.chosen = PyContextVar_New("tinct.runtime", NULL);
    PyObject *module = package.chosen ? PyModule_Create(&definition) : NULL;
    for (size_t k = 0; module && k < TINCT_COUNT(types); k++)
        if (PyModule_AddType(module, types[k]) < 0)
            Py_CLEAR(module);
    if (module && (PyModule_AddFunctions(module, gradient_functions) < 0 ||
                   PyModule_AddFunctions(module, profile_functions) < 0 ||
                   PyModule_AddObjectRef(module, "chosen", package.chosen) < 0 ||
                   PyModule_AddStringConstant(module, "version", tinct_version()) < 0))
        Py_CLEAR(module);
    return module;
}
/* NOLINTEND(bugprone-reserved-identifier) */
