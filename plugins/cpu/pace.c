/* The record of a task's launches, and what follows from it. */
#include "pace.h"

enum { RETRY_PERIOD = 1024, SHORT_NANOSECONDS = 100000 };

/* One slow launch may be the system's doing, so a record worsens only this fast. */
static const double WORSENING = 1.25;

/* Trials come in pairs, since the first has to move the data between caches. */
static bool starts_trial(uint64_t launch)
{
    return launch == 3 || launch == 24 || launch % RETRY_PERIOD == 192;
}

bool should_run_alone(pace *p, bool guess)
{
    p->launches++;
    bool is_better = p->alone > 0 && p->shared > 0 ? p->alone < p->shared : guess;
    return is_better != (starts_trial(p->launches) || starts_trial(p->launches - 1));
}

/* A trial that fails so costs an eighth of a launch, however many seats there are. */
bool has_fallen_behind(const pace *p, uint64_t steps, uint64_t done, int64_t nanoseconds)
{
    return p->shared > 0 && nanoseconds > SHORT_NANOSECONDS &&
           (double)nanoseconds > p->shared * ((double)done + (double)steps / 8);
}

void note_pace(pace *p, bool alone, uint64_t steps, int64_t nanoseconds)
{
    double *record = alone ? &p->alone : &p->shared;
    double measured = (double)(nanoseconds + 1) / (double)steps;
    bool is_fresh = *record == 0 || starts_trial(p->launches);
    *record = is_fresh || measured < WORSENING * *record ? measured : WORSENING * *record;
}

bool is_long(const pace *p, uint64_t steps)
{
    return p->shared * (double)steps > SHORT_NANOSECONDS;
}
