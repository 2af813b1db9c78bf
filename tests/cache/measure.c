/* Not a test: prints the median cost of a hit and of an insertion as the cache grows. */
#include <stdio.h>
#include <stdlib.h>

#include "fixture.h"

enum { SAMPLES = 21 };

static int by_time(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static double median_microseconds(fixture *f, int first, int step)
{
    int64_t times[SAMPLES];
    for (int k = 0; k < SAMPLES; k++) {
        int64_t start = os_date();
        request_kernel(f, first + k * step);
        times[k] = os_date() - start;
    }
    qsort(times, SAMPLES, sizeof *times, by_time);
    int64_t median = times[SAMPLES / 2];
    return (double)median / 1e3;
}

int main(void)
{
    void *f;
    set_up(&f);
    for (int size = 10; size <= 10000; size *= 10) {
        for (int k = 0; k < size; k++)
            request_kernel(f, k);
        double hit = median_microseconds(f, 0, size / SAMPLES);
        printf("%5d entries: hit %.1f us, insertion %.1f us\n", size, hit,
               median_microseconds(f, size, 1));
    }
    return tear_down(&f);
}
