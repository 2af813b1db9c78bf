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

/* Moves the worker to the start of a chunk, if one is left. */
TK_SHARED bool tk_next_chunk(tk_worker *worker)
{
    tk_job *job = worker->job;
    uint64_t rest = atomic_fetch_add_explicit(&job->next, job->chunk, memory_order_relaxed);
    if (rest >= job->points || tk_stopped(worker->launch))
        return false;
    worker->left = job->points - rest < job->chunk ? job->points - rest : job->chunk;
    for (uint32_t axis = job->plan.axes; axis--;) {
        const int64_t *bounds = job->plan.bounds[axis];
        uint64_t extent = (uint64_t)bounds[1] - (uint64_t)bounds[0];
        worker->at[axis] = (int64_t)((uint64_t)bounds[0] + rest % extent);
        rest /= extent;
    }
    return true;
}

/* Moves the worker to its next run of points along the last axis, if there is one. */
TK_SHARED bool tk_next_row(tk_worker *worker)
{
    const tk_plan *plan = &worker->job->plan;
    uint32_t last = plan->axes - 1;
    if (worker->left) {
        uint32_t axis = last;
        do
            worker->at[axis] = plan->bounds[axis][0];
        while (axis-- && ++worker->at[axis] == plan->bounds[axis][1]);
    } else if (!tk_next_chunk(worker)) {
        return false;
    }
    uint64_t length = (uint64_t)plan->bounds[last][1] - (uint64_t)worker->at[last];
    length = length < worker->left ? length : worker->left;
    worker->row_end = worker->at[last] + (int64_t)length;
    worker->left -= length;
    return true;
}

/* The interior of a row, counted from the row's first point. */
typedef struct tk_span {
    int64_t begin, end;
} tk_span;

/* Narrows it to the points t at which slack + slope * t is not negative. */
TK_INLINE void tk_require(tk_span *span, int64_t slack, int64_t slope)
{
    int64_t begin = slope > 0 ? -tk_div_i64(slack, slope) : 0;
    int64_t end = slope < 0 ? tk_div_i64(slack, -slope) + 1 : slope || slack >= 0 ? INT64_MAX : 0;
    span->begin = begin > span->begin ? begin : span->begin;
    span->end = end < span->end ? end : span->end;
}

/* Where an index is so large that the sums for tk_require could overflow, there is no interior. */
TK_INLINE int64_t tk_modest(tk_span *span, bool is_signed, int64_t value)
{
    const int64_t most = INT64_C(1) << 40;
    if (value < most && value >= (is_signed ? -most : 0))
        return value;
    return span->end = 0;
}

/* Whether `at` is a multiple of `fewest`, and that many points from it are in the interior. */
TK_INLINE bool tk_starts_strip(tk_span span, int64_t at, int64_t first, int fewest)
{
    return at % fewest == 0 && at - first >= span.begin && at - first + fewest <= span.end;
}

/* How many points from `at` make the next strip, which never crosses a multiple of `most`. */
TK_INLINE int tk_lanes(int64_t at, int64_t end, int most)
{
    int lanes = most - (int)((uint64_t)at % (uint64_t)most);
    return end - at < lanes ? (int)(end - at) : lanes;
}
