/* What belongs to a whole program: its signals, its limits and its terminal. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tinct/os.h"

void os_catch_interrupt(os_handler *handler)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
}

os_handler *os_interrupt_handler(void)
{
    struct sigaction action;
    bool is_plain = !sigaction(SIGINT, NULL, &action) && !(action.sa_flags & SA_SIGINFO) &&
                    action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    return is_plain ? action.sa_handler : NULL;
}

void os_replace_interrupt_handler(os_handler *handler)
{
    struct sigaction action;
    if (sigaction(SIGINT, NULL, &action))
        return;
    action.sa_handler = handler;
    sigaction(SIGINT, &action, NULL);
}

void os_survive_file_limit(void)
{
    signal(SIGXFSZ, SIG_IGN);
}

void os_forgo_core_dumps(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

bool os_errors_go_to_terminal(void)
{
    return isatty(STDERR_FILENO);
}
