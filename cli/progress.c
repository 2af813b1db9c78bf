/* The progress bar. */
#include "run.h"

static const double FIRST_DELAY = 0.5, DELAY = 0.1;

progress progress_start(double total)
{
    double now = os_seconds();
    return (progress){.total = total,
                      .start = now,
                      .next_drawing = now + FIRST_DELAY,
                      .wanted = os_errors_go_to_terminal()};
}

void progress_advance(progress *self)
{
    static const char BAR[] = "##############################";
    enum { WIDTH = sizeof BAR - 1 };
    self->done++;
    double now = self->wanted ? os_seconds() : 0, part = self->done / self->total;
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
