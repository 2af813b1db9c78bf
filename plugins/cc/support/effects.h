/* Memory, faults, calls and iteration. An update takes no lock if its worker is alone. */

/* clang-format off */

#define TK_ACCESS(t, T, U) \
    TK_INLINE T tk_load_##t(const unsigned char *at) \
        { U bits; memcpy(&bits, at, sizeof bits); return tk_##t##_from_bits(bits); } \
    TK_INLINE void tk_store_##t(unsigned char *at, T a) \
        { U bits = tk_bits_##t(a); memcpy(at, &bits, sizeof bits); }

#define TK_FLOAT_ACCESS(t, T) \
    TK_INLINE T tk_load_##t(const unsigned char *at) { T a; memcpy(&a, at, sizeof a); return a; } \
    TK_INLINE void tk_store_##t(unsigned char *at, T a) { memcpy(at, &a, sizeof a); }

#define TK_FETCH(op, symbol, t, T) \
    TK_INLINE T tk_fetch_##op##_##t(bool alone, unsigned char *at, T a, memory_order order) \
    { \
        if (!alone) \
            return atomic_fetch_##op##_explicit((_Atomic T *)(void *)at, a, order); \
        T old = tk_load_##t(at); \
        tk_store_##t(at, (T)(old symbol a)); \
        return old; \
    }

/* tk_replace stores `a` if the memory holds *old, and otherwise puts what it holds in *old. */
#define TK_ATOMICS(t, T) \
    TK_FETCH(add, +, t, T) \
    TK_FETCH(and, &, t, T) \
    TK_FETCH(or, |, t, T) \
    TK_FETCH(xor, ^, t, T) \
    TK_INLINE T tk_observe_##t(unsigned char *at, memory_order order) \
        { return atomic_load_explicit((_Atomic T *)(void *)at, order); } \
    TK_INLINE void tk_publish_##t(unsigned char *at, T a, memory_order order) \
        { atomic_store_explicit((_Atomic T *)(void *)at, a, order); } \
    TK_INLINE bool tk_replace_##t(bool alone, unsigned char *at, T *old, T a, memory_order order) \
    { \
        if (!alone) \
            return atomic_compare_exchange_strong_explicit((_Atomic T *)(void *)at, old, a, order, \
                order == memory_order_release ? memory_order_relaxed : \
                order == memory_order_acq_rel ? memory_order_acquire : order); \
        T expected = *old; \
        *old = tk_load_##t(at); \
        if (*old == expected) \
            tk_store_##t(at, a); \
        return *old == expected; \
    }

TK_ACCESS(u1, bool, uint8_t)
TK_ACCESS(i8, int8_t, uint8_t)
TK_ACCESS(i16, int16_t, uint16_t)
TK_ACCESS(i32, int32_t, uint32_t)
TK_ACCESS(i64, int64_t, uint64_t)
TK_ACCESS(u8, uint8_t, uint8_t)
TK_ACCESS(u16, uint16_t, uint16_t)
TK_ACCESS(u32, uint32_t, uint32_t)
TK_ACCESS(u64, uint64_t, uint64_t)
TK_ACCESS(f16, tk_f16, uint16_t)
TK_FLOAT_ACCESS(f32, float)
TK_FLOAT_ACCESS(f64, double)
TK_ATOMICS(u8, uint8_t)
TK_ATOMICS(u16, uint16_t)
TK_ATOMICS(u32, uint32_t)
TK_ATOMICS(u64, uint64_t)

/* clang-format on */

TK_INLINE unsigned char *tk_buffer(const tk_launch *launch, uint32_t param)
{
    return (unsigned char *)(uintptr_t)launch->params[param].bits;
}

TK_INLINE bool tk_stopped(tk_launch *launch)
{
    return atomic_load_explicit(&launch->state, memory_order_relaxed) != TK_RUNNING;
}

TK_RARE void tk_fault(tk_launch *launch, uint32_t site, const uint64_t *values, uint32_t count)
{
    if (!tk_stop(launch, TK_FAULTED))
        return;
    launch->site = site;
    launch->count = count < TK_FAULT_VALUES ? count : TK_FAULT_VALUES;
    for (uint32_t k = 0; k < launch->count; k++)
        launch->values[k] = values[k];
}

/* Enters a call that needs `frame` bytes of stack, or faults. */
TK_SHARED bool tk_enter(tk_worker *worker, uint32_t site, size_t frame)
{
#ifdef __GNUC__
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
#else
    uintptr_t here = (uintptr_t)&frame;
#endif
    if (!worker->stack_start) {
        worker->stack_start = here;
        worker->stack_room = worker->launch->stack_room();
    }
    size_t used = here < worker->stack_start ? worker->stack_start - here : 0;
    if (worker->depth++ < TK_MAX_CALL_DEPTH && used + frame < worker->stack_room)
        return true;
    tk_fault(worker->launch, site, NULL, 0);
    return false;
}

/* Moves the worker to its next run of points along the last axis, if there is one. */
TK_SHARED bool tk_next_row(tk_worker *worker)
{
    tk_job *job = worker->job;
    if (worker->next == worker->end) {
        uint64_t first = atomic_fetch_add_explicit(&job->next, job->chunk, memory_order_relaxed);
        if (first >= job->points || tk_stopped(worker->launch))
            return false;
        worker->next = first;
        worker->end = job->points - first < job->chunk ? job->points : first + job->chunk;
    }
    uint64_t rest = worker->next;
    for (uint32_t axis = job->plan.axes; axis--;) {
        const int64_t *bounds = job->plan.bounds[axis];
        uint64_t extent = (uint64_t)bounds[1] - (uint64_t)bounds[0];
        worker->at[axis] = (int64_t)((uint64_t)bounds[0] + rest % extent);
        rest /= extent;
    }
    uint32_t last = job->plan.axes - 1;
    uint64_t length = (uint64_t)job->plan.bounds[last][1] - (uint64_t)worker->at[last];
    length = length < worker->end - worker->next ? length : worker->end - worker->next;
    worker->row_end = worker->at[last] + (int64_t)length;
    worker->next += length;
    return true;
}
