/* Replaces the C library's allocating functions, and passes each call on to it or to a sanitizer.
 */
#include "resources.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These run before a sanitizer has started. */
#define PLAIN __attribute__((no_sanitize("address", "thread", "undefined")))
#define REPLACEMENT PLAIN __attribute__((visibility("default")))

/* Calls the function that this one replaces. */
#define NEXT(name, ...)                                                                            \
    ({                                                                                             \
        static __typeof__(name) *next;                                                             \
        if (!next)                                                                                 \
            next = (__typeof__(name) *)replaced("__interceptor_" #name, #name);                    \
        next(__VA_ARGS__);                                                                         \
    })

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizers' own name */
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

/* LeakSanitizer excuses the loader by who calls malloc, which is now always this file. The tests
 * that use it count leaks themselves. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
REPLACEMENT int __lsan_is_turned_off(void);
REPLACEMENT int __lsan_is_turned_off(void)
{
    return 1;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_long requests, first_refused, refusals, mapped;
static _Thread_local bool exempt;

PLAIN static void *replaced(const char *in_sanitizer, const char *name)
{
    return __sanitizer_get_current_allocated_bytes ? dlsym(RTLD_DEFAULT, in_sanitizer)
                                                   : dlsym(RTLD_NEXT, name);
}

PLAIN static bool refused(void)
{
    if (exempt)
        return false;
    long past = requests++ - first_refused;
    if (past < 0 || past >= refusals)
        return false;
    errno = ENOMEM;
    return true;
}

void refuse_memory(long allowed, long count)
{
    first_refused = requests + allowed;
    refusals = count;
}

bool stop_refusing(void)
{
    return atomic_exchange(&refusals, 0) && requests > first_refused;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

REPLACEMENT void *malloc(size_t size)
{
    return refused() ? NULL : NEXT(malloc, size);
}

REPLACEMENT void *calloc(size_t count, size_t size)
{
    return refused() ? NULL : NEXT(calloc, count, size);
}

REPLACEMENT void *realloc(void *memory, size_t size)
{
    return refused() ? NULL : NEXT(realloc, memory, size);
}

REPLACEMENT void *aligned_alloc(size_t alignment, size_t size)
{
    return refused() ? NULL : NEXT(aligned_alloc, alignment, size);
}

REPLACEMENT int posix_memalign(void **memory, size_t alignment, size_t size)
{
    return refused() ? ENOMEM : NEXT(posix_memalign, memory, alignment, size);
}

PLAIN static long whole_pages(size_t size)
{
    return (long)(size + 4095) / 4096 * 4096;
}

REPLACEMENT void *mmap(void *at, size_t size, int access, int flags, int file, off_t offset)
{
    void *pages = refused() ? MAP_FAILED : NEXT(mmap, at, size, access, flags, file, offset);
    if (pages != MAP_FAILED && !(flags & MAP_FIXED))
        mapped += whole_pages(size);
    return pages;
}

REPLACEMENT int munmap(void *at, size_t size)
{
    mapped -= whole_pages(size);
    return (int)syscall(SYS_munmap, at, size);
}

REPLACEMENT int mprotect(void *at, size_t size, int access)
{
    return refused() ? -1 : (int)syscall(SYS_mprotect, at, size, access);
}

/* A sanitizer calls this as each thread starts, and dies if it fails. */
REPLACEMENT int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    exempt = true;
    __typeof__(pthread_getattr_np) *next = dlsym(RTLD_NEXT, "pthread_getattr_np");
    int result = next(thread, attributes);
    exempt = false;
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static long entries_in(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        abort();
    long count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static long heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return (long)__sanitizer_get_current_allocated_bytes();
    struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

resources resources_held(void)
{
    return (resources){heap_bytes(), mapped, entries_in("/proc/self/task"),
                       entries_in("/proc/self/fd")};
}
