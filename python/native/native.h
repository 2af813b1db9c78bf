/*
 * The extension behind the tinct package. Its functions need the GIL, unless they say otherwise.
 *
 * One that takes an evaluator raises as the evaluator does, and returns borrowed references that
 * last until the evaluation ends. The others set a Python exception and return NULL or false.
 */
#ifndef TINCT_NATIVE_H
#define TINCT_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "core/hosted.h"
#include "tinct/os.h"

/* What lasts for one use of the evaluator, calls back into it included. */
typedef struct evaluation {
    const tinct_arena *arena; /* NULL when none is in progress */
    evaluator *caller;        /* that which is waiting for Python */
    uint64_t serial;
    table fixed, changing; /* the value of each object; Python may change those in the second */
    table origins;         /* the object of each value that has an address */
    PyObject *held;        /* a list of references to drop at the end */
    PyObject *memories;    /* a set: those of the fields that it has met */
    PyObject *cause;       /* the exception that Python raised into it */
    bool has_handles;      /* a handle, a field or a node may point into its arena */
    bool took_gil;
} evaluation;

/* An ndarray, some trees or a kernel's code, which go when a capsule that holds this dies. */
typedef struct memory {
    struct memory *next; /* while it waits for the session to be free */
    struct session *session;
    tinct_array *array;
    tinct_kernel *kernel;
    uint32_t first_tree, end_tree;
} memory;

typedef struct kept_arena {
    struct kept_arena *next;
    tinct_arena arena;
} kept_arena;

/* A runtime with its one module. */
typedef struct session {
    PyObject ob_base;
    host_callbacks callbacks;
    tinct_runtime *runtime; /* NULL in the one that serves before ti.init */
    tinct_module *module;
    bool closed;           /* it is freed once nothing has its memory */
    size_t exports;        /* buffers and DLPack tensors that are out */
    size_t shared_exports; /* those of them that are in trees which a user may destroy */

    os_mutex lock, turnstile;
    os_thread thread; /* that which has the lock, `depth` times */
    uint32_t depth, waiting;
    PyThreadState *paused; /* that thread's state, while it has let go of the GIL */

    evaluation work;
    kept_arena *arenas;
    memory *garbage;
    PyObject *constants; /* a dict: the number of each template argument, by its id */
    PyObject *classes;   /* a set: the objects that types point to */
    PyObject *pinned;    /* NULL, or a list that keeps each launch's kernel and arguments alive */

    os_mutex output_lock;
    char *output; /* what kernels have printed */
    size_t output_size, output_capacity;
} session;

/* A value of the evaluator. */
typedef struct handle {
    PyObject ob_base;
    session *session;
    value value;
    uint64_t serial;  /* of the evaluation that it lasts for; 0 if it lasts as the session does */
    PyObject *memory; /* what keeps its storage alive, or NULL */

    /* Of a field, once it has been needed, and of an ndarray, which has no value. */
    tinct_array *array;
} handle;

/* The functions of tinct._bridge, and the choice of session. */
typedef struct package_state {
    PyObject *term_of, *look_up, *attribute, *make_term, *make_matrix, *make_struct, *make_type,
        *make_struct_type, *handle_class, *make_error, *write_output, *start, *as_number,
        *as_capsule, *gradient_of;
    PyObject *chosen;   /* a context variable, for `with runtime:` */
    PyObject *fallback; /* the session of ti.init */
} package_state;

extern package_state package;
extern PyTypeObject session_type, handle_type, storage_type, kernel_type;

/* Whether this thread is running Python for a kernel that is being compiled. */
static inline bool in_kernel(const session *self)
{
    return self->work.caller && os_is_this_thread(self->thread) && self->work.caller->draft;
}

#define TYPE_HEAD .ob_base.ob_base.ob_refcnt = 1
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* session.c */

session *current_session(void); /* borrowed */

/* Takes the session's lock, which a thread may do again while it has it. */
bool session_enter(session *self);

/* Also passes on what kernels printed, and frees garbage. False if an exception is set. */
bool session_leave(session *self);

/* Around a call of the public API, in place of the two above. A slow one lets go of the GIL. */
bool begin_call(session *self, bool slow);
bool end_call(session *self, tinct_status status);

void release_gil(session *self);
void regain_gil(session *self); /* if it was released */

/* Raises what such a tinct_diagnostic would. */
bool refuse_with(tinct_status status, const char *exception, const char *message);

/* Raises the last error, unless `status` is TINCT_OK. */
bool check_status(session *self, tinct_status status);

PyObject *session_sync(session *self, PyObject *unused);
PyObject *own_memory(session *self, memory owned);
void end_export(session *self);

/* evaluate.c */

extern const host_callbacks python_callbacks;

session *session_of(const evaluator *ev);

/* Steals `object`. NULL passes the exception that is set into the evaluator. */
PyObject *hold(evaluator *ev, PyObject *object);

/* Calls Python, which may call the evaluator. The format is Py_BuildValue's, for a tuple. */
PyObject *call_python(evaluator *ev, PyObject *callable, const char *format, ...);

/* What `work` makes lasts if `lasting`, or if Python gets a handle to it. If `result` is not NULL,
 * `work` leaves a borrowed reference there, and this makes it a new one. */
bool run_evaluation(session *self, bool lasting, void (*work)(evaluator *ev, void *data),
                    void *data, PyObject **result);
void forget_evaluation(session *self);

/* One of host.c, whose name and operands these are. */
PyObject *evaluate_operation(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *brief_operation(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *keep_operation(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* `type` is a data type, or else `described` is the object for one. */
PyObject *decode_bytes(session *self, const data_type *type, PyObject *described, const void *bytes,
                       size_t size);
PyObject *encode_element(PyObject *module, PyObject *args);
PyObject *decode_element(PyObject *module, PyObject *args);

/* convert.c */

value from_python(evaluator *ev, PyObject *object);
value from_operation(evaluator *ev, PyObject *const *term, Py_ssize_t count);
PyObject *to_python(evaluator *ev, value v);

/* Whether only the operation that gave it can stand for it. */
bool needs_term(evaluator *ev, value v);

/* Any of Python's and NumPy's scalars. */
bool number_from_python(PyObject *object, value *number);
PyObject *number_to_python(value literal);

/* storage.c */

/* Needs the session's lock. */
tinct_array *storage_array(handle *self);

/* kernel.c */

PyObject *make_kernel(PyObject *module, PyObject *args); /* as a capsule */
tinct_kernel *kernel_in_capsule(PyObject *capsule);

/* interrupt.c. Both need the GIL. */

/* If it gives true, Ctrl-C cancels the runtime's kernel until end_interrupt. */
bool allow_interrupt(tinct_runtime *runtime);
void end_interrupt(void);

/* launch.c */

/* Needs the session's lock, and one argument for each parameter. */
PyObject *launch_with(session *owner, tinct_kernel *kernel, PyObject *definition,
                      PyObject *const *args);

/* bundle.c */

PyObject *export_bundle(PyObject *module, PyObject *args);

/* exchange.c */

/* Another library's array, until it is returned. */
typedef struct loan {
    tinct_view view;
    int64_t shape[TINCT_MAX_RANK], strides[TINCT_MAX_RANK];
    Py_buffer buffer;
    PyObject *capsule;
} loan;

bool borrow_array(session *borrower, PyObject *object, loan *borrowed);
void return_array(loan *borrowed);

int export_buffer(PyObject *storage, Py_buffer *buffer, int flags);
void release_buffer(PyObject *storage, Py_buffer *buffer);
PyObject *export_dlpack(PyObject *storage, PyObject *versioned);
PyObject *dlpack_device(PyObject *storage, PyObject *unused);

/* gradients.c */

extern PyMethodDef gradient_functions[];

/* Adds a tensor's `grad` to its loan. If that is `needed`, a tensor that requires one gets one. */
bool borrow_gradient(session *borrower, PyObject *object, bool needed, loan *of, loan *borrowed);

/* profile.c */

extern PyMethodDef profile_functions[];

#endif
