/* Atomic sums into scattered cells, which a worker gathers in a copy of its own if that pays. */
#include <stdlib.h>

enum { TK_LARGEST_COPY = 64 << 20, TK_COPIED_BYTES_PER_SUM = 16 };

typedef struct tk_copy {
    unsigned char *shared;
    unsigned char *own;  /* `shared` for a worker that is alone; NULL if there is no copy */
    int64_t first, last; /* the offsets that it has touched lie between these */
} tk_copy;

/* Each iteration adds to the buffer at about `sites` places. */
TK_SHARED unsigned char *tk_own_memory(const tk_worker *worker, uint32_t param, uint32_t sites)
{
    uint64_t size = worker->launch->params[param].size;
    uint64_t iterations = worker->job->points / worker->job->workers;
    if (worker->alone)
        return tk_buffer(worker->launch, param);
    bool pays = size <= TK_LARGEST_COPY && size / TK_COPIED_BYTES_PER_SUM / sites < iterations;
    return pays ? calloc((size_t)size + 1, 1) : NULL;
}

TK_INLINE tk_copy tk_open_copy(const tk_worker *worker, uint32_t param, uint32_t sites)
{
    return (tk_copy){tk_buffer(worker->launch, param), tk_own_memory(worker, param, sites),
                     INT64_MAX, -1};
}

/* clang-format off */

#define TK_SCATTER(t, T, u, U) \
    TK_SHARED void tk_share_##t(unsigned char *at, T a) \
    { \
        U old = tk_observe_##u(at, memory_order_relaxed); \
        while (!tk_replace_##u(false, at, &old, tk_bits_##t(tk_##t##_from_bits(old) + a), \
                               memory_order_relaxed)) {} \
    } \
    TK_INLINE void tk_scatter_##t(tk_copy *copy, int64_t at, T a) \
    { \
        if (!copy->own) { \
            tk_share_##t(copy->shared + at, a); \
            return; \
        } \
        tk_store_##t(copy->own + at, tk_load_##t(copy->own + at) + a); \
        copy->first = at < copy->first ? at : copy->first; \
        copy->last = at > copy->last ? at : copy->last; \
    } \
    TK_SHARED void tk_close_copy_##t(tk_copy copy) \
    { \
        if (copy.own == copy.shared) \
            return; \
        for (int64_t at = copy.first; at <= copy.last; at += (int64_t)sizeof(T)) \
            if (tk_load_##u(copy.own + at)) \
                tk_share_##t(copy.shared + at, tk_load_##t(copy.own + at)); \
        free(copy.own); \
    }

TK_SCATTER(u32, uint32_t, u32, uint32_t)
TK_SCATTER(u64, uint64_t, u64, uint64_t)
TK_SCATTER(f32, float, u32, uint32_t)
TK_SCATTER(f64, double, u64, uint64_t)

/* clang-format on */
