/*
 * Ctrl-C. Python only notes the signal and waits for C to return, so a handler in front of its own
 * cancels the kernel that the main thread is running. A signal is the process's, and so is this
 * state.
 */
#include "native.h"

#include <stdatomic.h>

static os_handler *pythons;
static tinct_runtime *_Atomic running;
static atomic_int handlers; /* that may be using `running` */

/* The GIL guards these. */
static unsigned long main_thread;
static int64_t last_look;

static void on_interrupt(int number)
{
    pythons(number);
    handlers++;
    tinct_runtime *runtime = running;
    if (runtime)
        tinct_runtime_cancel(runtime);
    handlers--;
}

/* A program that has a handler of its own may want the kernel to finish. */
static bool interrupts_raise(void)
{
    PyObject *signals = PyImport_ImportModule("_signal");
    PyObject *usual = signals ? PyObject_GetAttrString(signals, "default_int_handler") : NULL;
    PyObject *present = usual ? PyObject_CallMethod(signals, "getsignal", "N",
                                                    PyObject_GetAttrString(signals, "SIGINT"))
                              : NULL;
    bool raises = present && present == usual;
    Py_XDECREF(present);
    Py_XDECREF(usual);
    Py_XDECREF(signals);
    PyErr_Clear();
    return raises;
}

/* signal.signal removes the handler, and a notebook calls that before each cell. To keep launches
 * quick, this looks only once in each tick of the coarse clock. */
static void keep_handler(void)
{
    int64_t now = os_tick();
    if (now == last_look || !os_is_main_thread())
        return;
    last_look = now;
    main_thread = PyThread_get_thread_ident();

    os_handler *present = os_interrupt_handler();
    if (!present || present == on_interrupt || !interrupts_raise())
        return;

    /* Another library's handler may itself lead to this one, so only the first is ever called. */
    if (pythons && pythons != present)
        return;
    pythons = present;
    os_replace_interrupt_handler(on_interrupt);
}

bool allow_interrupt(tinct_runtime *runtime)
{
    keep_handler();
    if (PyThread_get_thread_ident() != main_thread || running)
        return false;
    atomic_store_explicit(&running, runtime, memory_order_release);
    return true;
}

void end_interrupt(void)
{
    running = NULL;
    while (handlers)
        os_yield();
}
