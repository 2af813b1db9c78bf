/* Copies between two layouts in the host's memory. */
#include <string.h>

#include "core.h"
#include "numbers.h"

/* Short rows are copied a column at a time, this many together, which stay in the first cache. */
enum { SHORT_ROW = 16, ROWS_TOGETHER = 256 };

static inline void copy_items(char *to, const char *from, copy_axis axis, size_t item)
{
    for (int64_t k = 0; k < axis.extent; k++)
        memcpy(to + k * axis.to, from + k * axis.from, item);
}

/* A constant size makes each copy a move or two. */
static void copy_row(char *to, const char *from, copy_axis axis, size_t item)
{
    switch (item) {
    case 1: copy_items(to, from, axis, 1); break;
    case 2: copy_items(to, from, axis, 2); break;
    case 4: copy_items(to, from, axis, 4); break;
    case 8: copy_items(to, from, axis, 8); break;
    case 12: copy_items(to, from, axis, 12); break;
    case 16: copy_items(to, from, axis, 16); break;
    case 32: copy_items(to, from, axis, 32); break;
    default: copy_items(to, from, axis, item); break;
    }
}

typedef uint32_t __attribute__((vector_size(16), may_alias, aligned(1))) quad;

static inline void transpose(quad q[4])
{
    quad a = __builtin_shufflevector(q[0], q[1], 0, 4, 1, 5);
    quad b = __builtin_shufflevector(q[2], q[3], 0, 4, 1, 5);
    quad c = __builtin_shufflevector(q[0], q[1], 2, 6, 3, 7);
    quad d = __builtin_shufflevector(q[2], q[3], 2, 6, 3, 7);
    q[0] = __builtin_shufflevector(a, b, 0, 1, 4, 5);
    q[1] = __builtin_shufflevector(a, b, 2, 3, 6, 7);
    q[2] = __builtin_shufflevector(c, d, 0, 1, 4, 5);
    q[3] = __builtin_shufflevector(c, d, 2, 3, 6, 7);
}

/* From vectors of up to four words to a plane for each word, or back, four vectors at a time. A
 * short vector's quad runs into the next vector, so the last is left over. Gives how many it has
 * done. */
static inline int64_t shuffle_words(char *to, const char *from, int64_t count, int64_t n,
                                    int64_t apart, bool splits)
{
    const int64_t word = sizeof(uint32_t);
    int64_t done = 0;
    for (quad q[4]; done + 4 < count; done += 4) {
        for (int k = 0; k < 4; k++)
            q[k] = *(const quad *)(from + (splits ? (done + k) * n * word
                                                  : done * word + (k < n ? k : 0) * apart));
        transpose(q);
        for (int k = 0; k < 4; k++)
            if (!splits || k < n)
                *(quad *)(to + (splits ? done * word + k * apart : (done + k) * n * word)) = q[k];
    }
    return done;
}

static int64_t shuffle(char *to, const char *from, copy_axis rows, copy_axis parts, int64_t item)
{
    int64_t n = parts.extent;
    if (item != sizeof(uint32_t) || n < 2 || n > 4)
        return 0;
    if (rows.to == item && rows.from == n * item && parts.from == item)
        return shuffle_words(to, from, rows.extent, n, parts.to, true);
    if (rows.from == item && rows.to == n * item && parts.to == item)
        return shuffle_words(to, from, rows.extent, n, parts.from, false);
    return 0;
}

static void copy_short_rows(char *to, const char *from, copy_axis rows, copy_axis parts,
                            size_t item)
{
    int64_t first = shuffle(to, from, rows, parts, (int64_t)item);
    for (; first < rows.extent; first += ROWS_TOGETHER) {
        copy_axis column = rows;
        column.extent = (int64_t)least(rows.extent - first, ROWS_TOGETHER);
        for (int64_t k = 0; k < parts.extent; k++)
            copy_row(to + first * rows.to + k * parts.to, from + first * rows.from + k * parts.from,
                     column, item);
    }
}

static void copy_loops(char *to, const char *from, const copy_axis *axes, uint32_t count,
                       size_t item)
{
    if (count == 0)
        memcpy(to, from, item);
    else if (count == 1)
        copy_row(to, from, *axes, item);
    else if (count == 2 && axes[1].extent <= SHORT_ROW && axes[1].extent < axes[0].extent &&
             item <= sizeof(uint64_t))
        copy_short_rows(to, from, axes[0], axes[1], item);
    else
        for (int64_t k = 0; k < axes->extent; k++)
            copy_loops(to + k * axes->to, from + k * axes->from, axes + 1, count - 1, item);
}

/* A loop that carries on where the next one ends is one loop with it. */
void copy_strided(char *to, const char *from, copy_axis *axes, uint32_t count, size_t item)
{
    uint32_t kept = 0;
    for (uint32_t k = 0; k < count; k++) {
        copy_axis next = axes[k];
        if (kept && axes[kept - 1].to == next.to * next.extent &&
            axes[kept - 1].from == next.from * next.extent)
            next.extent *= axes[--kept].extent;
        axes[kept++] = next;
    }
    if (kept && axes[kept - 1].to == (int64_t)item && axes[kept - 1].from == (int64_t)item)
        item *= (size_t)axes[--kept].extent;
    copy_loops(to, from, axes, kept, item);
}
