/* What the GPU executor promises beyond the conformance suite. Its argument is a hosted plugin. */
#include <dlfcn.h>
#include <stdlib.h>

#include "harness.h"

/* Sums the numbers below its second parameter in the frame, and adds that to its buffer's word. */
static const char SUM[] = "params memory i64; frame 8;"
                          "task; %z = const i64 0; %n = param i64 1; %f = frame; parallel %z %n;"
                          "%i = index i64 0; %old = atomic i64 add %f %z %i relaxed; end;"
                          "task; %z = const i64 0; %f = frame; %m = buffer 0; %s = load i64 %f %z;"
                          "%old = atomic i64 add %m %z %s tag 1 relaxed";

static const char COUNT[] = "params memory; task; %z = const i64 0; %one = const i64 1;"
                            "%m = buffer 0; %old = atomic i64 add %m %z %one relaxed";

static void a_launch_is_its_tasks_and_nothing_else(void **state)
{
    harness h;
    open_gpu(&h, state, 0, "{}");
    tinct_program *program = build(&h, SUM);
    tinct_word params[] = {new_buffer(&h, 8), {100, 0}};
    controls before = *h.subject.driver;
    for (int k = 0; k < 10; k++)
        SUCCEEDS(&h, launch(&h, program, params, NULL));
    const controls *after = h.subject.driver;
    assert_int_equal(after->launches - before.launches, 20);
    assert_int_equal(after->calls - before.calls, 30); /* and entering the device */
    assert_int_equal(word_at(&h, params[0].bits), 10 * 4950);
    close_gpu(&h);
}

/* Five warps are no power of two, and the largest block has as many warps as one has lanes. */
static void blocks_of_any_size_reduce(void **state)
{
    static const int sizes[] = {1, 130, 1024, 5000};
    for (int device = 0; device < MOST_DEVICES; device++) {
        harness h;
        open_gpu(&h, state, device, "{}");
        for (size_t k = 0; k < TINCT_COUNT(sizes); k++) {
            const char *ir = tinct_format(
                &h.arena,
                "frame 8 results 8; task; %%z = const i64 0; %%n = const i64 3001; %%f = frame;"
                "parallel %%z %%n block %d; %%i = index i64 0;"
                "%%old = atomic i64 add %%f %%z %%i relaxed; end",
                sizes[k]);
            uint64_t sum = 0;
            SUCCEEDS(&h, launch(&h, build(&h, ir), NULL, &sum));
            assert_int_equal(sum, 3001 * 1500);
        }
        close_gpu(&h);
    }
}

/* Two tables in a buffer that is small enough for copies, with a total between them. */
static void blocks_scatter_through_copies(void **state)
{
    harness h;
    open_gpu(&h, state, 0, "{}");
    tinct_program *program = build(
        &h, "params memory:4808; task; %z = const i64 0; %n = const i64 30000; %m = buffer 0;"
            "%cells = const i64 300; %eight = const i64 8; %middle = const i64 2400;"
            "%second = const i64 2408; parallel %z %n; %i = index i64 0; %k = mod i64 %i %cells;"
            "%at = mul i64 %k %eight; %a = atomic i64 add %m %at %i tag 1 relaxed;"
            "%b = atomic i64 add %m %middle %i tag 2 relaxed; %far = add i64 %at %second;"
            "%c = atomic i64 max %m %far %i tag 3 relaxed; end");
    tinct_word tables = new_buffer(&h, 4808);
    uint64_t found[601];
    SUCCEEDS(&h, CALL(&h, fill, tables.bits, 1, 8, 601));
    SUCCEEDS(&h, launch(&h, program, &tables, NULL));
    SUCCEEDS(&h, CALL(&h, read, found, tables.bits, sizeof found));
    for (uint64_t k = 0; k < 300; k++) {
        assert_int_equal(found[k], 1 + 100 * k + 300 * 4950);
        assert_int_equal(found[301 + k], 29700 + k);
    }
    assert_int_equal(found[300], 1 + 15000 * 29999);
    close_gpu(&h);
}

static void parameters_need_not_fit_a_launch(void **state)
{
    harness h;
    open_gpu(&h, state, 0, "{}");
    for (uint32_t count = GPU_DIRECT_PARAMS; count <= GPU_DIRECT_PARAMS + 1; count++) {
        tinct_text ir = {.arena = &h.arena};
        tinct_appendf(&ir, "params memory");
        for (uint32_t k = 1; k < count; k++)
            tinct_appendf(&ir, " i64");
        tinct_appendf(&ir,
                      "; task; %%z = const i64 0; %%m = buffer 0; %%x = param i64 %u;"
                      "%%old = atomic i64 add %%m %%z %%x relaxed",
                      count - 1);
        tinct_program *program = build(&h, ir.chars);
        tinct_word params[GPU_DIRECT_PARAMS + 1] = {new_buffer(&h, 8)};
        for (params[count - 1].bits = 1; params[count - 1].bits <= 4; params[count - 1].bits++)
            SUCCEEDS(&h, launch(&h, program, params, NULL));
        assert_int_equal(word_at(&h, params[0].bits), 10);
    }
    close_gpu(&h);
}

static void each_launch_has_the_whole_print_buffer(void **state)
{
    harness h;
    open_gpu(&h, state, 0, "{\"print_buffer\": 168}");
    tinct_program *program = build(&h, "params i32; task; %z = const i32 0; %n = param i32 0;"
                                       "%one = const i32 1; parallel %z %n; print %one; end");
    for (int k = 0; k < 3; k++)
        SUCCEEDS(&h, launch(&h, program, &(tinct_word){10, 0}, NULL));
    SUCCEEDS(&h, launch(&h, program, &(tinct_word){500, 0}, NULL));
    assert_error(&h, synchronise(&h), TINCT_ERROR_LIMIT, "\"print_buffer\"");
    assert_int_equal(h.prints, 40);
    SUCCEEDS(&h, launch(&h, program, &(tinct_word){2, 0}, NULL));
    SUCCEEDS(&h, synchronise(&h));
    assert_int_equal(h.prints, 42);
    close_gpu(&h);
}

static void fewer_threads_work_where_scratch_is_short(void **state)
{
    harness h;
    open_gpu(&h, state, 0, "{\"scratch\": 4096}");
    tinct_program *program =
        build(&h, "params i64; frame 8 results 8; task; %z = const i64 0; %size = param i64 0;"
                  "%n = const i64 2000; %eight = const i64 8; %last = sub i64 %size %eight;"
                  "%s = scratch %size; %f = frame; parallel %z %n; %i = index i64 0;"
                  "store %s %last %i tag 1 relaxed; %x = load i64 %s %last tag 1 relaxed;"
                  "%old = atomic i64 add %f %z %x relaxed; end");
    uint64_t sum = 0;
    for (uint64_t size = 8; size <= 4096; size *= 8) {
        SUCCEEDS(&h, launch(&h, program, &(tinct_word){size, 0}, &sum));
        assert_int_equal(sum, 1999000);
    }
    assert_error(&h, launch(&h, program, &(tinct_word){4104, 0}, &sum), TINCT_ERROR_MEMORY,
                 "4104 bytes of scratch");
    close_gpu(&h);
}

static void recursion_ends_where_the_stack_does(void **state)
{
    static const char ir[] =
        "params i32; function 0 i32 memory; %n = arg i32 0; %z = const i32 0; %one = const i32 1;"
        "%at = const i64 0; %r = ref 1; %old = atomic i32 add %r %at %one relaxed;"
        "%l = local i32 256; %more = lt %z %n; if %more; %m = sub i32 %n %one;"
        "call 0 %m %l site 3; end;"
        "task; %n = param i32 0; %l = local i32 1; call 0 %n %l";
    for (int stack = 8; stack <= 64; stack *= 8) {
        harness h;
        open_gpu(&h, state, 0, stack == 8 ? "{\"stack\": \"8K\"}" : "{\"stack\": \"64K\"}");
        SUCCEEDS(&h, launch(&h, build(&h, ir), &(tinct_word){40, 0}, NULL));
        assert_error(&h, synchronise(&h), stack == 8 ? TINCT_ERROR_FAULT : TINCT_OK, "site 3");
        close_gpu(&h);
    }
}

static void short_queued_launches_are_cancelled(void **state)
{
    harness h;
    open_gpu(&h, state, 0, "{}");
    tinct_program *program = build(&h, COUNT);
    tinct_word count = new_buffer(&h, 8);
    for (int k = 0; k < 50; k++)
        SUCCEEDS(&h, launch(&h, program, &count, NULL));
    h.executor->cancel(h.device);
    assert_error(&h, synchronise(&h), TINCT_ERROR_CANCELLED, "cancelled");
    uint64_t ran = word_at(&h, count.bits);
    assert_true(ran < 20);
    for (int k = 0; k < 50; k++)
        SUCCEEDS(&h, launch(&h, program, &count, NULL));
    assert_int_equal(word_at(&h, count.bits), ran + 50);
    close_gpu(&h);
}

static void a_host_that_runs_ahead_hears_of_a_fault(void **state)
{
    harness h;
    open_gpu(&h, state, 0, "{}");
    tinct_program *program = build(&h, "task; %no = const u1 0; check %no site 6");
    tinct_status status = TINCT_OK;
    for (int k = 0; k < 1000 && !status; k++)
        status = launch(&h, program, NULL, NULL);
    assert_error(&h, status, TINCT_ERROR_FAULT, "site 6");
    SUCCEEDS(&h, synchronise(&h));
    close_gpu(&h);
}

static void the_pool_reuses_memory_and_gives_it_back(void **state)
{
    harness h;
    open_gpu(&h, state, 0, "{\"keep\": \"4M\"}");
    controls before = *h.subject.driver;
    tinct_buffer buffer;
    for (int k = 0; k < 21; k++) {
        uint64_t size = k < 20 ? 1000 : 8 << 20;
        SUCCEEDS(&h, CALL(&h, allocate, size, size, &buffer));
        h.executor->deallocate(h.device, &buffer);
    }
    assert_int_equal(h.subject.driver->allocations - before.allocations, 2);
    assert_int_equal(h.subject.driver->live - before.live, 1);
    close_gpu(&h);
}

/* Its first page is only partly in use, so growing zeroes across two mappings. */
static void buffers_grow_across_pages(void **state)
{
    harness h;
    open_gpu(&h, state, 0, "{}");
    tinct_buffer buffer;
    SUCCEEDS(&h, try_allocate(&h, 8, 8 * PAGE, &buffer));
    for (uint64_t size = PAGE / 2; size < 5 * PAGE; size *= 3) {
        uint64_t end = buffer.address + buffer.size;
        SUCCEEDS(&h, CALL(&h, fill, end - 8, size, 8, 1));
        SUCCEEDS(&h, CALL(&h, grow, &buffer, size));
        assert_int_equal(word_at(&h, end - 8), size);
        assert_int_equal(word_at(&h, end), 0);
    }
    close_gpu(&h);
}

static void buffers_grow_without_virtual_memory(void **state)
{
    harness h;
    ((subject *)*state)->driver->has_pages = false;
    open_gpu(&h, state, 0, "{\"reserve\": \"1M\"}");
    tinct_buffer buffer;
    SUCCEEDS(&h, try_allocate(&h, 8, UINT64_C(1) << 40, &buffer));
    SUCCEEDS(&h, CALL(&h, grow, &buffer, 1 << 20));
    assert_int_equal(word_at(&h, buffer.address + buffer.size - 8), 0);
    assert_error(&h, CALL(&h, grow, &buffer, 2 << 20), TINCT_ERROR_MEMORY, "\"reserve\"");
    assert_int_equal(buffer.size, 1 << 20);
    close_gpu(&h);
    h.subject.driver->has_pages = true;
}

static void code_for_another_device_is_refused(void **state)
{
    harness h;
    tinct_program *program = NULL;
    open_gpu(&h, state, 0, "{}");
    assert_error(&h, try_load(&h, compile(&h, COUNT, "sm_90"), &program), TINCT_ERROR_UNSUPPORTED,
                 "is for sm_90");
    assert_error(&h, try_load(&h, compile(&h, COUNT, "gfx942"), &program), TINCT_ERROR_UNSUPPORTED,
                 "is for gfx942");
    close_gpu(&h);
}

/* Whichever device is waited for first, the copy comes between the source's two fills. */
static void a_peer_copy_keeps_both_orders(void **state)
{
    for (int round = 0; round < 4; round++) {
        harness from, to;
        open_gpu(&from, state, 0, "{}");
        open_gpu(&to, state, round / 2, "{}");
        const tinct_peer_extension *peer = EXTENSION(&to, TINCT_PEER_EXTENSION);
        tinct_word source = new_buffer(&from, 8), target = new_buffer(&to, 8);
        int direct = to.subject.driver->peer_copies;
        SUCCEEDS(&from, CALL(&from, fill, source.bits, 7, 8, 1));
        SUCCEEDS(&to, peer->copy(to.device, target.bits, from.device, source.bits, 8, &to.error));
        SUCCEEDS(&from, CALL(&from, fill, source.bits, 9, 8, 1));
        if (round % 2)
            SUCCEEDS(&from, synchronise(&from));
        assert_int_equal(word_at(&to, target.bits), 7);
        assert_int_equal(to.subject.driver->peer_copies - direct, round / 2);
        close_gpu(&to);
        close_gpu(&from);
    }
}

/* A second opening of the device plays the host that has a stream and memory of its own. */
static void work_goes_on_the_hosts_stream(void **state)
{
    harness h, host, far;
    open_gpu(&h, state, 0, "{}");
    open_gpu(&host, state, 0, "{}");
    open_gpu(&far, state, 1, "{}");
    const tinct_native_extension *native = EXTENSION(&h, TINCT_NATIVE_EXTENSION);
    tinct_word count = new_buffer(&host, 8);
    SUCCEEDS(&host, synchronise(&host));
    SUCCEEDS(&h, native->check_memory(h.device, count.bits, count.size, &h.error));
    const tinct_word wrong[] = {new_buffer(&far, 8), {(uintptr_t)&h, 8}, {count.bits, 1 << 30}};
    for (size_t k = 0; k < TINCT_COUNT(wrong); k++)
        assert_error(&h, native->check_memory(h.device, wrong[k].bits, wrong[k].size, &h.error),
                     TINCT_ERROR_ARGUMENT, "not memory of Stand-in 0");

    tinct_program *program = build(&h, COUNT);
    SUCCEEDS(&h, launch(&h, program, &count, NULL));
    SUCCEEDS(&h, native->use_stream(h.device, native->stream(host.device), &h.error));
    SUCCEEDS(&h, launch(&h, program, &count, NULL));
    assert_int_equal(word_at(&host, count.bits), 2);
    close_gpu(&h);
    close_gpu(&host);
    close_gpu(&far);
}

static void the_timer_waits(void **state)
{
    harness h;
    open_gpu(&h, state, 0, "{}");
    const tinct_timer_extension *timer = EXTENSION(&h, TINCT_TIMER_EXTENSION);
    tinct_program *program = build(&h, SUM);
    double seconds = 0;
    assert_error(&h, timer->read(h.device, &seconds, &h.error), TINCT_ERROR_ARGUMENT,
                 "not been started");
    SUCCEEDS(&h, timer->start(h.device, &h.error));
    SUCCEEDS(&h, launch(&h, program, (tinct_word[]){new_buffer(&h, 8), {1000, 0}}, NULL));
    SUCCEEDS(&h, timer->read(h.device, &seconds, &h.error));
    assert_true(seconds > 0);
    close_gpu(&h);
}

static int check_for_leaks(void **state)
{
    return ((subject *)*state)->driver->live ? -1 : 0;
}

int main(int argc, char **argv)
{
    void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library)
        return EXIT_FAILURE;
    subject s = {((const tinct_plugin *(*)(void))dlsym(library, "tinct_plugin_entry"))(),
                 dlsym(library, "standin_controls")};
#define TEST(name) cmocka_unit_test_prestate_setup_teardown(name, NULL, check_for_leaks, &s)
    const struct CMUnitTest tests[] = {TEST(a_launch_is_its_tasks_and_nothing_else),
                                       TEST(blocks_of_any_size_reduce),
                                       TEST(blocks_scatter_through_copies),
                                       TEST(parameters_need_not_fit_a_launch),
                                       TEST(each_launch_has_the_whole_print_buffer),
                                       TEST(fewer_threads_work_where_scratch_is_short),
                                       TEST(recursion_ends_where_the_stack_does),
                                       TEST(short_queued_launches_are_cancelled),
                                       TEST(a_host_that_runs_ahead_hears_of_a_fault),
                                       TEST(the_pool_reuses_memory_and_gives_it_back),
                                       TEST(buffers_grow_across_pages),
                                       TEST(buffers_grow_without_virtual_memory),
                                       TEST(code_for_another_device_is_refused),
                                       TEST(a_peer_copy_keeps_both_orders),
                                       TEST(work_goes_on_the_hosts_stream),
                                       TEST(the_timer_waits),
                                       TEST(running_out_of_memory_leaks_nothing),
                                       TEST(a_lost_device_is_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
