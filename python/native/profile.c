/* The profiler, for ti.profiler. Each function is of the current runtime. */
#include "native.h"

#include "tinct/profile.h"

/* The session, whose call the caller must end; or NULL. */
static session *begin_profiling(void)
{
    session *self = current_session();
    if (self && !self->runtime) {
        PyErr_SetString(PyExc_RuntimeError, "the profiler needs a runtime: call ti.init first");
        return NULL;
    }
    return self && begin_call(self, true) ? self : NULL;
}

static PyObject *time_row(const tinct_profile *of, size_t k)
{
    tinct_time_use row = of->times[k];
    return Py_BuildValue("szKddd", row.kernel, row.task, (unsigned long long)row.count, row.total,
                         row.least, row.most);
}

static PyObject *memory_row(const tinct_profile *of, size_t k)
{
    tinct_memory_use row = of->memory[k];
    PyObject *blocks =
        row.has_blocks ? PyLong_FromUnsignedLongLong(row.blocks) : Py_NewRef(Py_None);
    return Py_BuildValue("sINK", row.name, row.depth, blocks, (unsigned long long)row.bytes);
}

static PyObject *rows(const tinct_profile *of, size_t count,
                      PyObject *(*row)(const tinct_profile *, size_t))
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t k = 0; list && k < count; k++) {
        PyObject *item = row(of, k);
        if (!item || PyList_SetItem(list, (Py_ssize_t)k, item))
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *take_profile(PyObject *module, PyObject *unused)
{
    (void)module;
    (void)unused;
    tinct_profile *found = NULL;
    session *self = begin_profiling();
    PyObject *result = NULL;
    if (self && end_call(self, tinct_profile_create(self->runtime, &found))) {
        PyObject *times = rows(found, found->time_count, time_row);
        PyObject *nodes = times ? rows(found, found->memory_count, memory_row) : NULL;
        result = Py_BuildValue("NNss", times, nodes, found->time_table, found->memory_table);
    }
    tinct_profile_destroy(found);
    return result;
}

static PyObject *start_profile(PyObject *module, PyObject *unused)
{
    (void)module;
    (void)unused;
    session *self = begin_profiling();
    return self && end_call(self, tinct_profile_start(self->runtime)) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *clear_profile(PyObject *module, PyObject *unused)
{
    (void)module;
    (void)unused;
    session *self = begin_profiling();
    if (self)
        tinct_profile_clear(self->runtime);
    return self && end_call(self, TINCT_OK) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *save_timeline(PyObject *module, PyObject *args)
{
    (void)module;
    const char *path;
    session *self = PyArg_ParseTuple(args, "y", &path) ? begin_profiling() : NULL;
    return self && end_call(self, tinct_profile_save_timeline(self->runtime, path))
               ? Py_NewRef(Py_None)
               : NULL;
}

PyMethodDef profile_functions[] = {
    {"profile", take_profile, METH_NOARGS, NULL},
    {"start_profile", start_profile, METH_NOARGS, NULL},
    {"clear_profile", clear_profile, METH_NOARGS, NULL},
    {"save_timeline", save_timeline, METH_VARARGS, NULL},
    {0},
};
