/* Clocks. */
#include <time.h>
#include <unistd.h>

#include "tinct/os.h"

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t os_nanoseconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double os_seconds(void)
{
    return 1e-9 * (double)os_nanoseconds();
}

int64_t os_tick(void)
{
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

int64_t os_date(void)
{
    return read_clock(CLOCK_REALTIME);
}

void os_sleep(uint32_t microseconds)
{
    usleep(microseconds);
}
