/* Pages. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tinct/os.h"

size_t os_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

void *os_map(size_t size, os_pages kind)
{
    int access = kind == OS_RESERVED || kind == OS_SPARSE ? PROT_NONE : PROT_READ | PROT_WRITE;
    int flags = MAP_ANONYMOUS | (kind == OS_SHARED ? MAP_SHARED : MAP_PRIVATE) |
                (kind == OS_SPARSE ? MAP_NORESERVE : 0);
    void *pages = mmap(NULL, size, access, flags, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    /* Unlike pthread_atfork, wiping needs no list of owners, and fork waits for no lock. */
    if (kind == OS_UNFORKED)
        madvise(pages, size, MADV_WIPEONFORK);
    return pages;
}

void os_unmap(const void *pages, size_t size)
{
    if (pages)
        munmap((void *)pages, size);
}

bool os_commit(void *pages, size_t size)
{
    return !mprotect(pages, size, PROT_READ | PROT_WRITE);
}

void os_prefer_huge_pages(void *pages, size_t size)
{
    madvise(pages, size, MADV_HUGEPAGE);
}

/* The caches of every core are cleaned. No core can have fetched from the pages meanwhile, since
 * they were not executable, so a thread needs no barrier of its own before it runs them. */
int os_make_executable(void *pages, size_t size)
{
    __builtin___clear_cache(pages, (char *)pages + size);
    return mprotect(pages, size, PROT_READ | PROT_EXEC) ? errno : 0;
}
