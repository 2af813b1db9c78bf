/*
 * All that Tinct asks of the operating system. A port rewrites this folder, and no other calls the
 * system. The header is not installed.
 *
 * A function that returns an int gives 0 or an errno value. One that takes an arena or a text
 * raises there if it runs out of memory.
 */
#ifndef TINCT_OS_H
#define TINCT_OS_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>

#include "tinct/arena.h"

/* memory.c */

typedef enum os_pages {
    OS_PRIVATE,
    OS_UNFORKED, /* the child of a fork finds them zero again */
    OS_SHARED,   /* with the child of a fork */
    OS_RESERVED, /* only addresses, until os_commit */
    OS_SPARSE    /* the same, for a range of which most may never be touched */
} os_pages;

size_t os_page_size(void);

/* Zeroed pages, or NULL. */
void *os_map(size_t size, os_pages kind);

/* NULL is allowed. */
void os_unmap(const void *pages, size_t size);

/* These three take the start of a page. */
bool os_commit(void *pages, size_t size);
void os_prefer_huge_pages(void *pages, size_t size);

/* Makes what was written there safe to run, on any thread, and no longer writable. */
int os_make_executable(void *pages, size_t size);

/* machine.c */

/* The machine's memory and swap in bytes, or the least limit of a control group that holds us. */
uint64_t os_memory_limit(void);

/* How many cores this thread may run on; and how many it can keep busy within its control groups'
 * quotas, which takes longer to learn. At least 1. */
uint32_t os_core_count(void);
uint32_t os_core_limit(void);

/* The bits by which Linux describes a processor that cannot be asked itself. */
uint64_t os_processor_features(void);

/* What the process holds at present. */
typedef struct os_usage {
    int64_t address_space, heap; /* bytes */
    int64_t files, threads;
} os_usage;

os_usage os_measure_usage(void);

/* clock.c */

/* Since some moment, by a clock that never goes back. */
int64_t os_nanoseconds(void);
double os_seconds(void);

/* Changes every few milliseconds, and is quicker to read. */
int64_t os_tick(void);

/* Nanoseconds since 1970. */
int64_t os_date(void);

void os_sleep(uint32_t microseconds);

/* threads.c. All zeros is an unlocked mutex, a condition with no waiter, and a `once` not run. */

typedef pthread_t os_thread;
typedef pthread_mutex_t os_mutex;
typedef pthread_cond_t os_condition;
typedef pthread_once_t os_once;
typedef sem_t os_semaphore;

/* Only the signals of its own faults reach the thread. `name` may be NULL, and `stack_size` 0. */
bool os_start_thread(os_thread *thread, void *(*work)(void *data), void *data, const char *name,
                     size_t stack_size);
void os_join(os_thread thread);
void os_yield(void);
bool os_is_main_thread(void);

static inline os_thread os_this_thread(void)
{
    return pthread_self();
}

static inline bool os_is_this_thread(os_thread thread)
{
    return pthread_equal(thread, pthread_self());
}

static inline void os_lock(os_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

static inline bool os_try_lock(os_mutex *mutex)
{
    return !pthread_mutex_trylock(mutex);
}

static inline void os_unlock(os_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

void os_wait(os_condition *condition, os_mutex *held);
void os_notify_all(os_condition *condition);
void os_run_once(os_once *once, void (*work)(void));

/* Sets the count to zero. There is nothing to destroy. */
void os_semaphore_reset(os_semaphore *semaphore);
void os_semaphore_post(os_semaphore *semaphore);
void os_semaphore_take(os_semaphore *semaphore);
bool os_semaphore_try(os_semaphore *semaphore);

/* Sleeps only if the word has that value, and may wake for no reason. */
void os_sleep_while(atomic_uint *word, uint32_t value);
void os_wake_all(atomic_uint *word);

/* Has every thread of the process pass a full memory fence. The first time takes milliseconds. */
bool os_can_fence_all_threads(void);
void os_fence_all_threads(void);

/* Where a thread's stack is, which is slow to learn. Start from zeros. */
typedef struct os_stack {
    os_thread thread;
    uintptr_t low, size;
} os_stack;

/* The bytes of stack that are left below `here`, or 0 on one that the host made, as for a fibre. */
size_t os_stack_room(os_stack *known, uintptr_t here);

/* files.c. No other program inherits a file. */

typedef int os_file;

enum { OS_NO_FILE = -1, OS_INPUT = 0, OS_PATH_SIZE = 4096 };

typedef enum os_access {
    OS_LIST,   /* a folder; the others never follow a link, or wait for a pipe */
    OS_READ,   /* a file that exists */
    OS_APPEND, /* one that is made if need be, for this user alone */
    OS_CREATE  /* one that must be made */
} os_access;

typedef struct os_facts {
    uint64_t size;
    int64_t modified; /* as os_date */
    bool is_regular;
    bool is_private; /* nobody but this user and the superuser can change it */
} os_facts;

typedef TINCT_LIST(const char *) os_names;

/* Each path is taken from an open `folder`, or with OS_NO_FILE from the current one. */

/* On failure `*file` is OS_NO_FILE. */
int os_open(os_file folder, const char *path, os_access access, os_file *file);
int os_examine(os_file folder, const char *path, bool follow_link, os_facts *facts);
int os_rename(os_file folder, const char *from, const char *to);
int os_remove(os_file folder, const char *path);

/* Makes the folder and those above it, for this user alone. Opening it tells if that worked. */
void os_make_folders(os_file folder, const char *path);

/* Everything in a folder, in no order. */
int os_list(tinct_arena *arena, os_file folder, const char *path, os_names *names);

int os_close(os_file file);
int os_examine_file(os_file file, os_facts *facts);
int os_resize(os_file file, uint64_t size);

/* Sets the time of modification to os_date, which is finer than the system's own stamps. */
void os_touch(os_file file);

/* Whether the file has that many bytes, from its start. */
bool os_read_start(os_file file, void *bytes, size_t size);

/* Appends the rest of a file or a pipe, and gives EFBIG if the text grows past `limit`. */
int os_read_rest(tinct_text *text, os_file file, size_t limit);

/* Whether the process may have a file of that size. To try for a larger one raises a signal. */
bool os_may_write(uint64_t size);
int os_write(os_file file, const void *bytes, size_t size);

/* A file with no name on any disk. */
int os_make_memory_file(os_file *file);

/* paths.c: whole files, by name. */

bool os_exists(const char *path);

/* A copy of `path` that holds after a change of directory. "~/" starts it from the user's home. Any
 * other relative path starts from `folder`, which may be NULL or relative itself, and stays
 * relative if the current folder has been removed. */
const char *os_absolute_path(tinct_arena *arena, const char *folder, const char *path);

/* The absolute path, with no link in it. */
int os_resolve(const char *path, char resolved[OS_PATH_SIZE]);

/* As os_read_rest. `*opened` tells which step failed, and may be NULL. */
int os_read_file(tinct_text *text, const char *path, size_t limit, bool *opened);

/* Makes a regular file readable in place, until os_unmap. Any other kind gives ENODEV. */
int os_map_file(const char *path, const char **bytes, uint64_t *size);

/* A new folder that only this user can enter. On failure `*path` is where it was to be made. */
int os_make_temporary_folder(tinct_arena *arena, const char *prefix, const char **path);
void os_remove_tree(const char *path);

/* replacing.c: a file that appears whole or not at all. It is written as a draft, beside the file
 * that any links lead to. A device, a pipe or a file that is open, such as /dev/stdout, is written
 * in place. No write raises a signal, and the child of a fork changes nothing. */

/* It must not move while it is open. */
typedef struct os_replacement {
    FILE *stream;
    os_file file;
    int failure; /* of the first write that failed */
    int64_t process;
    char target[OS_PATH_SIZE], draft[OS_PATH_SIZE];
} os_replacement;

typedef enum os_verdict {
    OS_DISCARD,
    OS_REPLACE, /* if all was written, and otherwise discard */
    OS_LEAVE_DRAFT
} os_verdict;

/* With no `suffix` the draft gets a name of its own. With one, it replaces any draft of that name
 * which was left behind, and gives EBUSY if that is still being written. */
int os_begin_replacing(os_replacement *self, const char *path, const char *suffix);

/* Gives the failure of any write so far. */
int os_flush_replacement(os_replacement *self);
int os_end_replacing(os_replacement *self, os_verdict verdict);

/* Whether there is a draft with that suffix, and if so its absolute path. */
bool os_find_draft(const char *path, const char *suffix, char draft[OS_PATH_SIZE]);

/* libraries.c */

enum {
    OS_LAZILY = 1,   /* looks for each function that it needs only when that is called */
    OS_FOR_GOOD = 2, /* it stays loaded even when it is closed */
    OS_IF_LOADED = 4 /* only if the process has it already */
};

/* Its symbols stay its own. After NULL from these three, os_library_problem says why. */
void *os_open_library(const char *path, int flags);
void *os_open_library_in(os_file memory_file);
void *os_find_symbol(void *library, const char *name);
const char *os_library_problem(void);

/* Whether the symbol is the library's, and not from another that it needs. */
bool os_library_holds(void *library, const void *symbol);

/* NULL is allowed. */
void os_close_library(void *library);

/* Of the shared library that this code is linked into: its absolute folder, and then its file's
 * name, or NULL. They hold even after the host has changed directory. */
const char *os_own_library(char folder[OS_PATH_SIZE]);

/* What the linker stamped on that library or program, or NULL. */
const void *os_own_build_id(size_t *size);

/* process.c */

int64_t os_process_id(void);

/* The variable's value, or NULL if it is unset or empty, or the process is privileged. */
const char *os_environment(const char *name);

/* Like the shell's search, but never in a relative folder. NULL if there is no such program. */
const char *os_find_program(tinct_arena *arena, const char *name);

/* All zeros is success. So it is if the host ignores or reaps its children, and hides the truth. */
typedef struct os_ending {
    int status, signal;
    bool timed_out;
} os_ending;

typedef struct os_command {
    const char *program;          /* its path */
    const char *const *arguments; /* from its own name on; NULL ends them */
    const tinct_text *input;      /* may be NULL */
    tinct_text *output, *errors;  /* to append to; they may be one */
} os_command;

/* Runs it to its end, with no shell and no pipe. It inherits none of the host's files, blocked
 * signals or ignored ones, and the terminal's signals do not reach it. */
int os_run(const os_command *command, os_ending *ending);

typedef struct os_fork {
    void (*work)(void *data);
    void *data;
    unsigned seconds; /* that it may take; 0 for no limit */
    char *output;     /* for the start of what it prints, terminated; NULL lets it print */
    size_t output_size;
} os_fork;

/* Does the work in a copy of this process, which then exits, and dies if this one does. */
int os_run_forked(const os_fork *job, os_ending *ending);

const char *os_describe_signal(int signal);

/* program.c. These belong to a whole program, so no library but Python's extension calls them. */

typedef void os_handler(int signal);

/* Only the first Ctrl-C goes to the handler, and the next ends the program. */
void os_catch_interrupt(os_handler *handler);

/* The handler that Ctrl-C has, if it is a plain one, and a way to change nothing but that. */
os_handler *os_interrupt_handler(void);
void os_replace_interrupt_handler(os_handler *handler);

/* Makes a file that grows past the process's limit an error like any other. */
void os_survive_file_limit(void);

void os_forgo_core_dumps(void);
bool os_errors_go_to_terminal(void);

#endif
