/* Threads, and ways for them to wait. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tinct/os.h"

bool os_start_thread(os_thread *thread, void *(*work)(void *data), void *data, const char *name,
                     size_t stack_size)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes))
        return false;
    if (stack_size)
        pthread_attr_setstacksize(&attributes, stack_size);
    sigset_t blocked, hosts;
    sigfillset(&blocked);
    /* These are for the thread that causes them. Blocked, they would kill the process without
     * reaching the host's crash handler, or its sandbox's. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    for (size_t k = 0; k < TINCT_COUNT(faults); k++)
        sigdelset(&blocked, faults[k]);
    pthread_sigmask(SIG_SETMASK, &blocked, &hosts);
    bool started = !pthread_create(thread, &attributes, work, data);
    pthread_sigmask(SIG_SETMASK, &hosts, NULL);
    pthread_attr_destroy(&attributes);
    if (started && name)
        pthread_setname_np(*thread, name);
    return started;
}

void os_join(os_thread thread)
{
    pthread_join(thread, NULL);
}

void os_yield(void)
{
    sched_yield();
}

bool os_is_main_thread(void)
{
    return gettid() == getpid();
}

void os_wait(os_condition *condition, os_mutex *held)
{
    pthread_cond_wait(condition, held); /* NOLINT(*-spuriously-wake-up-functions,cert-con*) */
}

void os_notify_all(os_condition *condition)
{
    pthread_cond_broadcast(condition);
}

void os_run_once(os_once *once, void (*work)(void))
{
    pthread_once(once, work);
}

void os_semaphore_reset(os_semaphore *semaphore)
{
    sem_init(semaphore, 0, 0);
}

void os_semaphore_post(os_semaphore *semaphore)
{
    sem_post(semaphore);
}

void os_semaphore_take(os_semaphore *semaphore)
{
    (void)TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

bool os_semaphore_try(os_semaphore *semaphore)
{
    return !sem_trywait(semaphore);
}

void os_sleep_while(atomic_uint *word, uint32_t value)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL);
}

void os_wake_all(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool os_can_fence_all_threads(void)
{
    long offered = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    return offered > 0 && offered & MEMBARRIER_CMD_PRIVATE_EXPEDITED;
}

/* Should a sandbox have come to refuse it since, no processor holds back a store for this long. */
void os_fence_all_threads(void)
{
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) ||
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
        for (struct timespec left = {.tv_nsec = 20000000};
             nanosleep(&left, &left) && errno == EINTR;)
            continue;
}

/* For the main thread this takes a reading of /proc. */
static os_stack find_stack(void)
{
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (!pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    return (os_stack){pthread_self(), (uintptr_t)low, size};
}

/* A new thread may have an old one's identity, and another stack. */
size_t os_stack_room(os_stack *known, uintptr_t here)
{
    if (!os_is_this_thread(known->thread) || here - known->low >= known->size)
        *known = find_stack();
    return here - known->low < known->size ? here - known->low : 0;
}
