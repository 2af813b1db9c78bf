/* One session that uses every part of the driver, with each of its calls failing in turn. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

/* It prints, takes scratch, recurses and returns a result. */
static const char KERNEL[] =
    "params memory; frame 8 results 8;"
    "function 0 i64; %n = arg i64 0; %z = const i64 0; %more = lt %z %n; if %more; call 0 %z; end;"
    "task; %z = const i64 0; %n = const i64 8; %s = scratch %n; %f = frame; %m = buffer 0;"
    "parallel %z %n; %i = index i64 0; call 0 %i; print %i; store %s %z %i tag 1;"
    "%x = load i64 %m %z tag 2; %old = atomic i64 add %f %z %x relaxed; end";

static tinct_status use_devices(harness *h, harness *other, tinct_text code)
{
    const tinct_peer_extension *peer = EXTENSION(h, TINCT_PEER_EXTENSION);
    const tinct_timer_extension *timer = EXTENSION(h, TINCT_TIMER_EXTENSION);
    tinct_program *program = NULL;
    tinct_buffer growing, fixed, far;
    uint64_t result = 0;
    double seconds = 0;
    if (try_allocate(other, 8, 8, &far)) {
        h->error = other->error;
        return h->error.status;
    }
    if (try_load(h, code, &program) || try_allocate(h, 8, 8 * PAGE, &growing) ||
        CALL(h, grow, &growing, 2 * PAGE) || try_allocate(h, PAGE, PAGE, &fixed) ||
        timer->start(h->device, &h->error) || CALL(h, fill, fixed.address, 5, 8, 1000) ||
        CALL(h, copy, growing.address, fixed.address + 7992, 8) ||
        launch(h, program, &(tinct_word){growing.address, 8}, &result) ||
        peer->copy(other->device, far.address, h->device, fixed.address, 8, &h->error) ||
        timer->read(h->device, &seconds, &h->error))
        return h->error.status;
    assert_int_equal(result, 40);
    assert_int_equal(h->prints, 28);
    return TINCT_OK;
}

static tinct_status run_session(void **state, tinct_text code)
{
    harness h = {0}, other = {0};
    tinct_status status = try_open(&other, state, 1, "{}");
    if (!status)
        status = try_open(&h, state, 0, "{\"print_buffer\": 4096, \"scratch\": 4096}");
    if (!status)
        status = use_devices(&h, &other, code);
    close_gpu(&h);
    close_gpu(&other);
    return status;
}

void running_out_of_memory_leaks_nothing(void **state)
{
    harness compiler;
    open_gpu(&compiler, state, TINCT_NO_DEVICE, "{}");
    controls *driver = compiler.subject.driver;
    tinct_text code = compile(&compiler, KERNEL, NULL);
    int first = 0;
    for (tinct_status status = TINCT_ERROR_MEMORY; status;) {
        driver->refusals_from = ++first;
        status = run_session(state, code);
        assert_true(status == TINCT_OK || status == TINCT_ERROR_MEMORY);
        assert_int_equal(driver->live, 0);
    }
    driver->refusals_from = 0;
    assert_true(first > 12);
    close_gpu(&compiler);
}

/* Nothing brings a device back, so each loss has a process of its own. */
void a_lost_device_is_an_error(void **state)
{
    harness compiler;
    open_gpu(&compiler, state, TINCT_NO_DEVICE, "{}");
    controls *driver = compiler.subject.driver;
    tinct_text code = compile(&compiler, KERNEL, NULL);
    int before = driver->calls;
    assert_int_equal(run_session(state, code), TINCT_OK);
    int calls = driver->calls - before;
    int noticed = 0;
    for (int call = 1; call <= calls; call++) {
        pid_t child = fork();
        if (!child) {
            driver->calls_until_lost = call;
            _exit(run_session(state, code));
        }
        int ending = 0;
        assert_int_equal(waitpid(child, &ending, 0), child);
        assert_true(WIFEXITED(ending));
        tinct_status status = WEXITSTATUS(ending);

        /* A device that is lost before it is counted was never there. One that is lost while it is
         * closed has nobody to tell, and then neither has any later one. */
        assert_true(status == TINCT_OK || status == TINCT_ERROR_DEVICE ||
                    status == TINCT_ERROR_UNAVAILABLE);
        assert_true(!status || ++noticed == call);
    }
    assert_true(noticed > calls / 2);
    close_gpu(&compiler);
}
