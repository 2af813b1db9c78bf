/* The progress bar. */
#include <time.h>
#include <unistd.h>

#include "run.h"

static const double FIRST_DELAY = 0.5, DELAY = 0.1;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

progress progress_start(double total)
{
    double now = seconds_now();
    return (progress){.total = total,
                      .start = now,
                      .next_drawing = now + FIRST_DELAY,
                      .wanted = isatty(STDERR_FILENO)};
}

void progress_advance(progress *self)
{
    static const char BAR[] = "##############################";
    enum { WIDTH = sizeof BAR - 1 };
    self->done++;
    double now = self->wanted ? seconds_now() : 0, part = self->done / self->total;
    if (now < self->next_drawing)
        return;
    fprintf(stderr, "\r[%-*.*s] %3.0f%%  %.0f s left\033[K", WIDTH, (int)(part * WIDTH), BAR,
            100 * part, (now - self->start) * (1 - part) / part);
    self->next_drawing = now + DELAY;
    self->visible = true;
}

void progress_hide(progress *self)
{
    if (self->visible)
        fputs("\r\033[K", stderr);
    self->visible = false;
}
