/* Calls between Python and the evaluator, in both directions. */
#include "native.h"

session *session_of(const evaluator *ev)
{
    return (session *)((char *)ev->compiler->host - offsetof(session, callbacks));
}

static _Noreturn void pass_exception(evaluator *ev)
{
    PyObject *type, *exception, *trace;
    PyErr_Fetch(&type, &exception, &trace);
    PyErr_NormalizeException(&type, &exception, &trace);
    if (trace)
        PyException_SetTraceback(exception, trace);
    Py_XDECREF(type);
    Py_XDECREF(trace);
    Py_XSETREF(session_of(ev)->work.cause, exception);
    PyObject *text = PyObject_Str(exception);
    const char *chars = text ? PyUnicode_AsUTF8(text) : NULL;
    char copy[TINCT_MESSAGE_SIZE];
    snprintf(copy, sizeof copy, "%s", chars ? chars : "");
    Py_XDECREF(text);
    PyErr_Clear();
    fail_with(ev, ERROR_HOST, "%s: %s", Py_TYPE(exception)->tp_name, copy);
}

PyObject *hold(evaluator *ev, PyObject *object)
{
    PyObject **held = &session_of(ev)->work.held;
    bool kept = object && (*held || (*held = PyList_New(0))) && PyList_Append(*held, object) == 0;
    Py_XDECREF(object);
    if (!kept)
        pass_exception(ev);
    return object;
}

static PyObject *call_with(evaluator *ev, PyObject *callable, PyObject *args, PyObject *keywords)
{
    evaluation *work = &session_of(ev)->work;
    evaluator *outer = work->caller;
    work->caller = ev;
    PyObject *result = PyObject_Call(callable, args, keywords);
    work->caller = outer;
    return hold(ev, result);
}

PyObject *call_python(evaluator *ev, PyObject *callable, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    PyObject *tuple = Py_VaBuildValue(format, args);
    va_end(args);
    return call_with(ev, callable, hold(ev, tuple), NULL);
}

/* The callbacks. A launch has let go of the GIL, which the first of them takes back. */

static session *wake(evaluator *ev)
{
    session *self = session_of(ev);
    if (self->paused) {
        regain_gil(self);
        self->work.took_gil = true;
        self->work.arena = ev->arena;
    }
    return self;
}

typedef struct naming {
    field *named;
    const char *name;
} naming;

static void name_field(evaluator *ev, void *data)
{
    const naming *job = data;
    job->named->info.name = tinct_format(ev->arena, "%s", job->name);
}

/* A field takes the first name that a kernel knows it by, for messages. */
static value search(evaluator *ev, PyObject *searcher, PyObject *within, const char *name)
{
    PyObject *found = call_python(ev, searcher, "(Os)", within, name);
    value v = found == Py_NotImplemented ? ABSENT : from_python(ev, found);
    if (v.kind == VALUE_FIELD && !v.field->info.name)
        run_lasting(ev, name_field, &(naming){v.field, name});
    return v;
}

static value on_look_up(evaluator *ev, void *names, const char *name)
{
    wake(ev);
    return search(ev, package.look_up, names, name);
}

static value on_attribute(evaluator *ev, value base, const char *name)
{
    wake(ev);
    return search(ev, package.attribute, to_python(ev, base), name);
}

static value on_call(evaluator *ev, void *object, const arguments *given)
{
    session *self = wake(ev);
    value positional =
        make_group(ev, VALUE_TUPLE, given->positional.items, given->positional.count);
    table keywords = given->keywords;
    PyObject *args = to_python(ev, positional);
    PyObject *result =
        call_with(ev, object, args, to_python(ev, (value){.kind = VALUE_DICT, .table = &keywords}));
    self->work.changing = (table){0};
    return result == Py_NotImplemented ? ABSENT : from_python(ev, result);
}

static void on_release(evaluator *ev)
{
    session *self = session_of(ev);
    evaluation *work = &self->work;
    if (work->arena != ev->arena)
        return;
    work->arena = NULL;
    work->serial++;
    work->fixed = work->changing = work->origins = (table){0};
    if (work->took_gil)
        release_gil(self);
    work->took_gil = false;
}

const host_callbacks python_callbacks = {on_look_up, on_attribute, on_call, on_release};

/* Evaluations that Python starts. */

typedef struct errand {
    void (*work)(evaluator *ev, void *data);
    void *data;
} errand;

static void start_errand(evaluator *ev, void *data)
{
    const errand *given = data;
    session_of(ev)->work.arena = ev->arena;
    given->work(ev, given->data);
}

static tinct_status run_outermost(session *self, bool lasting, errand *given)
{
    compiler *owner = hosted_compiler(self->module);
    if (lasting)
        return hosted_run(self->module, &owner->arena, start_errand, given);
    kept_arena *scratch = calloc(1, sizeof *scratch);
    if (!scratch)
        return hosted_run(self->module, &owner->arena, start_errand, given);
    uint32_t trees = owner->trees.count, constants = owner->constants.count;
    const layout_tree *open = owner->open_tree;
    self->work.has_handles = false;
    tinct_status status = hosted_run(self->module, &scratch->arena, start_errand, given);
    if (self->work.has_handles || trees != owner->trees.count ||
        constants != owner->constants.count || open != owner->open_tree) {
        scratch->next = self->arenas;
        self->arenas = scratch;
    } else {
        tinct_arena_free(&scratch->arena);
        free(scratch);
    }
    return status;
}

void forget_evaluation(session *self)
{
    Py_CLEAR(self->work.cause);
    Py_CLEAR(self->work.memories);
    Py_CLEAR(self->work.held);
}

static bool run_nested(session *self, errand *given)
{
    evaluator *caller = self->work.caller;
    if (!caller) {
        PyErr_SetString(PyExc_RuntimeError, "a finaliser cannot use a runtime that is compiling");
        return false;
    }
    tinct_error error;
    position at = caller->at;
    tinct_status status = run_protected(caller, given->work, given->data, &error);
    caller->at = at;
    return check_status(self, hosted_report(self->module, status, &error));
}

bool run_evaluation(session *self, bool lasting, void (*work)(evaluator *ev, void *data),
                    void *data, PyObject **result)
{
    if (!session_enter(self))
        return false;
    bool nested = self->work.arena;
    errand given = {work, data};
    bool done = nested ? run_nested(self, &given)
                       : check_status(self, run_outermost(self, lasting, &given));
    PyObject *made = done && result ? Py_NewRef(*result) : NULL;
    if (!nested)
        forget_evaluation(self);
    if (session_leave(self))
        return true;
    Py_XDECREF(made);
    return false;
}

typedef struct operating {
    PyObject *const *term;
    Py_ssize_t count;
    PyObject *result;
    bool is_brief;
} operating;

static PyObject *as_term(evaluator *ev, const operating *job)
{
    PyObject *term = hold(ev, PyTuple_New(job->count));
    for (Py_ssize_t k = 0; k < job->count; k++)
        PyTuple_SET_ITEM(term, k, Py_NewRef(job->term[k]));
    return call_python(ev, package.make_term, "(O)", term);
}

static void operate(evaluator *ev, void *data)
{
    operating *job = data;
    session *self = session_of(ev);
    uint32_t first_tree = ev->compiler->trees.count;
    value v = from_operation(ev, job->term, job->count);
    v = ev->draft ? v : read_value(ev, v);
    if (job->is_brief && !self->work.caller)
        self->work.has_handles = false;
    job->result = needs_term(ev, v) ? as_term(ev, job) : to_python(ev, v);

    /* A field or a texture that was made from no other handle has its trees to itself. */
    if ((v.kind != VALUE_FIELD && v.kind != VALUE_OBJECT) || ev->arena == &ev->compiler->arena ||
        ev->draft || first_tree == ev->compiler->trees.count || self->work.memories)
        return;
    memory trees = {.first_tree = first_tree, .end_tree = ev->compiler->trees.count};
    PyObject *owner = hold(ev, own_memory(self, trees));
    Py_XSETREF(((handle *)job->result)->memory, Py_NewRef(owner));
}

/* The first handle in a term, or in the tuples within it. */
static handle *find_handle(PyObject *const *items, Py_ssize_t count, int depth)
{
    for (Py_ssize_t k = 0; k < count; k++) {
        handle *found = PyObject_TypeCheck(items[k], &handle_type) ? (handle *)items[k] : NULL;
        if (depth && PyTuple_Check(items[k]))
            found = find_handle(&PyTuple_GET_ITEM(items[k], 0), Py_SIZE(items[k]), depth - 1);
        if (found)
            return found;
    }
    return NULL;
}

/* How long the memory of an operation lasts. What is done to a field or a node may be remembered in
 * it, so that is kept unless the caller knows better. */
typedef enum lifetime { AS_NEEDED, LASTING, BRIEF } lifetime;

static PyObject *run_operation(PyObject *const *args, Py_ssize_t count, lifetime wanted)
{
    const handle *operand = find_handle(args, count, 2);
    session *self = current_session();
    if (self && operand && wanted != LASTING && !in_kernel(self))
        self = operand->session;
    if (!self)
        return NULL;
    operating job = {args, count, NULL, wanted == BRIEF};
    bool lasting = wanted == LASTING || (operand && wanted == AS_NEEDED);
    Py_INCREF(self);
    bool done = run_evaluation(self, lasting, operate, &job, &job.result);
    Py_DECREF(self);
    return done ? job.result : NULL;
}

PyObject *evaluate_operation(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    (void)module;
    return run_operation(args, count, AS_NEEDED);
}

PyObject *keep_operation(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    (void)module;
    return run_operation(args, count, LASTING);
}

PyObject *brief_operation(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    (void)module;
    return run_operation(args, count, BRIEF);
}

/* Values as bytes. */

typedef struct coding {
    const data_type *type;
    PyObject *described, *object;
    const void *bytes;
    size_t size;
} coding;

static void decode(evaluator *ev, void *data)
{
    coding *job = data;
    const data_type *type = job->type ? job->type : need_type(ev, from_python(ev, job->described));
    if (type->size != job->size)
        fail_with(ev, ERROR_VALUE, "%s does not take %zu bytes", data_name(ev->arena, type),
                  job->size);
    job->object = to_python(ev, value_from_bytes(ev, type, job->bytes));
}

PyObject *decode_bytes(session *self, const data_type *type, PyObject *described, const void *bytes,
                       size_t size)
{
    coding job = {type, described, NULL, bytes, size};
    return self && run_evaluation(self, false, decode, &job, &job.object) ? job.object : NULL;
}

PyObject *decode_element(PyObject *module, PyObject *args)
{
    (void)module;
    session *self;
    PyObject *described;
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O!Oy#", &session_type, &self, &described, &bytes, &size))
        return NULL;
    return decode_bytes(self, NULL, described, bytes, (size_t)size);
}

static void encode(evaluator *ev, void *data)
{
    coding *job = data;
    const data_type *type = need_type(ev, from_python(ev, job->described));
    value v = from_python(ev, job->object);
    if (ev->draft)
        fail_with(ev, ERROR_SYNTAX, "this cannot be done while a kernel is being compiled");
    job->object = hold(ev, PyBytes_FromStringAndSize(NULL, type->size));
    element_to_bytes(ev, v, type, PyBytes_AS_STRING(job->object));
}

PyObject *encode_element(PyObject *module, PyObject *args)
{
    (void)module;
    session *self;
    coding job = {0};
    if (!PyArg_ParseTuple(args, "O!OO", &session_type, &self, &job.described, &job.object))
        return NULL;
    return run_evaluation(self, false, encode, &job, &job.object) ? job.object : NULL;
}
