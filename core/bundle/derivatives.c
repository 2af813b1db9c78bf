/* The derivatives that go into a bundle beside a kernel. */
#include "bundle.h"

typedef struct adding {
    bundle_writer *w;
    tinct_bundle_kernel chosen;
    kernel_mode mode;
} adding;

static void add_derived(void *data)
{
    adding *job = data;
    tinct_arena *arena = &job->w->arena;
    tinct_bundle_kernel derived = job->chosen;
    raise_reported(arena, derive(job->chosen.call.kernel, job->mode, &derived.call.kernel));
    if (derived.name)
        derived.name = tinct_format(arena, "%s%s", derived.name, mode_suffix(job->mode));
    add_instances(job->w, derived);
}

/* Many a kernel that sets a simulation up has no derivative, and needs none. */
static bool add_mode(bundle_writer *w, tinct_bundle_kernel chosen, kernel_mode mode)
{
    uint32_t before = w->instances.count;
    tinct_status status = attempt(&w->arena, add_derived, &(adding){w, chosen, mode});
    if (status != TINCT_ERROR_COMPILE)
        raise_reported(&w->arena, status);
    if (w->instances.count == before)
        runtime_log(w->module->runtime, TINCT_LOG_INFO,
                    tinct_format(&w->arena, "left out %s%s: %s", chosen.call.kernel->info.name,
                                 mode_suffix(mode), tinct_last_error()->message));
    return w->instances.count > before;
}

static bool is_wanted(const tinct_kernel *kernel, shadow_kind which)
{
    for (uint32_t k = 0; k < kernel->source->parameter_count; k++)
        if (which == SHADOW_GRAD && kernel->source->parameters[k].needs_grad)
            return true;
    return kernel->module->shadowed[which].count;
}

static bool keeps_sums(const kernel_plan *plan)
{
    for (uint32_t k = 0; k < plan->slot_count; k++)
        if (plan->slots[k].kind == SLOT_SUMS && plan->slots[k].at)
            return true;
    return false;
}

void add_derivatives(bundle_writer *w, tinct_bundle_kernel chosen)
{
    const tinct_kernel *kernel = chosen.call.kernel;
    if (kernel->mode || w->module->bundle)
        return;
    if (is_wanted(kernel, SHADOW_GRAD)) {
        add_mode(w, chosen, MODE_REVERSE);
        if (add_mode(w, chosen, MODE_REWIND) &&
            keeps_sums(&w->instances.items[w->instances.count - 1].plan))
            add_mode(w, chosen, MODE_RECORD);
    }
    if (is_wanted(kernel, SHADOW_DUAL))
        add_mode(w, chosen, MODE_FORWARD);
}
