/* What running code asks of the processor. Each architecture answers in the file of its name. */
#ifndef TINCT_CPU_PROCESSOR_H
#define TINCT_CPU_PROCESSOR_H

#include <elf.h>

#include "../code.h"

/*
 * Launches and spinning threads need these few inline. The IEEE mode rounds to nearest, keeps
 * subnormals and traps nothing.
 */
#if defined(__x86_64__)
#include <immintrin.h>

enum { OLDEST_TARGET = X86_64_V2, ELF_MACHINE = EM_X86_64 };
enum { IEEE_MODE = 0x1f80, RAISED_FLAGS = 0x3f };

static inline uint32_t float_mode(void)
{
    return _mm_getcsr();
}

static inline void set_float_mode(uint32_t mode)
{
    _mm_setcsr(mode);
}

static inline void pause_spinning(void)
{
    _mm_pause();
}
#elif defined(__aarch64__)
enum { OLDEST_TARGET = AARCH64, ELF_MACHINE = EM_AARCH64 };
enum { IEEE_MODE = 0, RAISED_FLAGS = 0 }; /* they have a register of their own */

static inline uint32_t float_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return (uint32_t)mode;
}

static inline void set_float_mode(uint32_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode) : "memory");
}

/* Most cores take no time over `yield`. */
static inline void pause_spinning(void)
{
    __asm__ volatile("isb");
}
#endif

/* This processor runs the targets from OLDEST_TARGET to this one, which is less if it runs none. */
int newest_target(void);

/* Those of this architecture, best first. NULL ends them. */
extern const char *const usual_targets[];

/* How code reaches a library that is too far for a call: a jump through the address after it. */
typedef struct stub {
    uint32_t jump[2];
    void *address;
} stub;

stub stub_to(void *address);

typedef struct relocation {
    uint32_t type;
    char *place;      /* of four bytes */
    uintptr_t symbol; /* its address, with the addend */
    uintptr_t slot;   /* the same for a word that holds its address */
} relocation;

/* False if the type is unknown, or the distance too great for it. */
bool apply_relocation(relocation fix);

typedef struct helper {
    const char *name;
    void (*address)(void);
} helper;

#define HELPER(name, function) {name, (void (*)(void))(function)}

/* What only this architecture's code calls, where libmvec does not have it. A NULL name ends them.
 */
extern const helper processor_helpers[];

#endif
