/* Lets the benchmark's hand-written CUDA compile as C, for the stand-in driver to run. */
#include <math.h>

int standin_thread(void);
int standin_block(void);
int standin_shuffle(int value, int lane);
void standin_barrier(int may_end);
void *standin_shared(void);

#define HELPER static
#define THREAD (standin_block() * BLOCK + standin_thread())
#define SHARED_INTS(name, count) int *(name) = standin_shared()
#define KERNEL(name)                                                                               \
    static void name##_body(fields f);                                                             \
    void name##_entry(const fields *f) __asm__(#name ".256.40.32");                                \
    void name##_entry(const fields *f)                                                             \
    {                                                                                              \
        name##_body(*f);                                                                           \
    }                                                                                              \
    static void name##_body(fields f)

typedef union word {
    int integer;
    float real;
} word;

static inline int shuffle_int(int value, int distance)
{
    return standin_shuffle(value, standin_thread() % 32 ^ distance);
}

static inline float shuffle_float(float value, int distance)
{
    return (word){shuffle_int((word){.real = value}.integer, distance)}.real;
}

#define UPDATE(cell, type, updated)                                                                \
    for (type old = *(volatile type *)(cell), next;                                                \
         next = (updated), !__atomic_compare_exchange(cell, &old, &next, 0, 0, 0);)

#define __syncthreads() standin_barrier(0)
#define __float_as_int(x) ((word){.real = (x)}.integer)
#define __shfl_xor_sync(mask, x, distance)                                                         \
    _Generic(x, int: shuffle_int, float: shuffle_float)(x, distance)
#define atomicAdd(cell, x) UPDATE(cell, __typeof__(*(cell)), old + (x))
#define atomicMax(cell, x) UPDATE(cell, int, old > (x) ? old : (x))
#define min(a, b) ((a) < (b) ? (a) : (b))
