/* Exports live kernels and fields as a bundle. */
#include "native.h"

#include "tinct/bundle.h"

typedef struct exporting {
    session *session;
    PyObject *kernels, *fields, *targets; /* tuples of tuples */
    tinct_arena arena;
    tinct_bundle_options options;
    tinct_bundle_target *opened;
} exporting;

/* A template is a constant's number, an array is an example of it, and None leaves it open. */
static tinct_value example_argument(const exporting *job, PyObject *example)
{
    if (PyLong_Check(example))
        return tinct_pointer_value(TINCT_VALUE_CONSTANT, job->session->module,
                                   (uint32_t)PyLong_AsUnsignedLongMask(example));
    const handle *storage = PyObject_TypeCheck(example, &storage_type) ? (handle *)example : NULL;
    if (storage && storage->session == job->session)
        return tinct_of_array(storage->array);
    return (tinct_value){.kind = TINCT_VALUE_DEFAULT};
}

static bool list_kernels(exporting *job)
{
    size_t count = job->options.kernel_count = (size_t)PyTuple_GET_SIZE(job->kernels);
    tinct_bundle_kernel *kernels = TINCT_NEW(&job->arena, tinct_bundle_kernel, count + 1);
    job->options.kernels = kernels;
    for (size_t k = 0; k < count; k++) {
        PyObject *capsule, *examples;
        tinct_call *call = &kernels[k].call;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(job->kernels, k), "sOO!", &kernels[k].name, &capsule,
                              &PyTuple_Type, &examples) ||
            !(call->kernel = kernel_in_capsule(capsule)))
            return false;
        call->count = (size_t)PyTuple_GET_SIZE(examples);
        tinct_value *values = TINCT_NEW(&job->arena, tinct_value, call->count);
        for (size_t at = 0; at < call->count; at++)
            values[at] = example_argument(job, PyTuple_GET_ITEM(examples, at));
        call->arguments = values;
    }
    return true;
}

static bool list_fields(exporting *job)
{
    size_t count = job->options.field_count = (size_t)PyTuple_GET_SIZE(job->fields);
    tinct_bundle_field *fields = TINCT_NEW(&job->arena, tinct_bundle_field, count + 1);
    job->options.fields = fields;
    for (size_t k = 0; k < count; k++) {
        handle *storage;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(job->fields, k), "sO!", &fields[k].name,
                              &storage_type, &storage))
            return false;
        if (storage->session != job->session)
            return refuse_with(TINCT_ERROR_ARGUMENT, "TypeError", "a field is of another runtime");
        if (!(fields[k].field = storage_array(storage)))
            return false;
    }
    return true;
}

static bool open_targets(exporting *job)
{
    size_t count = (size_t)PyTuple_GET_SIZE(job->targets);
    job->options.targets = job->opened = TINCT_NEW(&job->arena, tinct_bundle_target, count);
    for (size_t k = 0; k < count; k++) {
        tinct_options options = {.compile_only = true};
        tinct_bundle_target *target = &job->opened[job->options.target_count++];
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(job->targets, k), "sz", &options.backend,
                              &target->target) ||
            !check_status(job->session, tinct_runtime_create(&options, &target->runtime)))
            return false;
    }
    return true;
}

static void prepare(void *data)
{
    if (list_kernels(data) && list_fields(data))
        open_targets(data);
}

static void write_bundle(exporting *job, const char *path)
{
    tinct_error error;
    if (tinct_protect(&job->arena, prepare, job, &error))
        PyErr_NoMemory();
    if (PyErr_Occurred())
        return;
    release_gil(job->session);
    tinct_status status = tinct_module_export(job->session->module, &job->options, path);
    regain_gil(job->session);
    check_status(job->session, status);
    forget_evaluation(job->session);
}

PyObject *export_bundle(PyObject *module, PyObject *args)
{
    (void)module;
    exporting job = {0};
    const char *path;
    int strip;
    if (!PyArg_ParseTuple(args, "O!yO!O!O!p", &session_type, &job.session, &path, &PyTuple_Type,
                          &job.kernels, &PyTuple_Type, &job.fields, &PyTuple_Type, &job.targets,
                          &strip) ||
        !session_enter(job.session))
        return NULL;
    job.options.strip = strip;
    if (job.session->work.arena || !job.session->runtime)
        refuse_with(TINCT_ERROR_UNAVAILABLE, NULL,
                    "a bundle is saved after ti.init, outside kernels");
    else
        write_bundle(&job, path);
    for (size_t k = 0; k < job.options.target_count; k++)
        tinct_runtime_destroy(job.opened[k].runtime);
    tinct_arena_free(&job.arena);
    return session_leave(job.session) ? Py_NewRef(Py_None) : NULL;
}
