/* Code calls C through a parameter of its launch, so it holds no address and can be cached. */
#include <string.h>

#include "core.h"

static const char *without_spaces(tinct_arena *arena, const char *text)
{
    char *packed = tinct_format(arena, "%s", text), *end = packed;
    for (; *text; text++)
        if (*text != ' ')
            *end++ = *text;
    *end = '\0';
    return packed;
}

static host_function *find_defined(const externals *all, const char *declaration)
{
    void **found = map_find(&all->functions, declaration, strcspn(declaration, "("));
    return found ? *found : NULL;
}

typedef struct search {
    const tinct_module *module;
    tinct_arena scratch;
    const kernel_plan *plan;
    tinct_word *words;
    const kernel_site *site;
} search;

#define REFUSE(s, format, ...)                                                                     \
    tinct_raise(&(s)->scratch, TINCT_ERROR_UNAVAILABLE, "%s:%u: " format, (s)->site->file,         \
                (s)->site->line, __VA_ARGS__)

static uintptr_t find_in_host(search *s)
{
    const char *wanted = without_spaces(&s->scratch, s->site->format);
    const host_function *found = find_defined(&s->module->runtime->externals, wanted);
    if (!found)
        REFUSE(s, "the host has not defined the function %s", s->site->format);
    if (strcmp(found->declaration, wanted) != 0)
        REFUSE(s, "the host's function is %s, not %s", found->declaration, wanted);
    return (uintptr_t)found->address;
}

/* A module names a library, and its host says where that is. A Python program is its own host. */
static const char *allowed_path(search *s, const char *name)
{
    const settings *config = &s->module->runtime->survey.settings;
    for (uint32_t k = 0; k < config->libraries.count; k++) {
        const char *path = config->libraries.items[k], *slash = strrchr(path, '/');
        if (!strcmp(path, name) || (slash && !strcmp(slash + 1, name)))
            return path;
    }
    if (!s->module->hosted)
        REFUSE(s,
               "the host has not allowed the library %s; list it under \"allow_libraries\" in the "
               "config",
               name);
    return name;
}

static void make_room(void *data)
{
    tinct_runtime *runtime = data;
    TINCT_PUSH(&runtime->arena, runtime->externals.libraries, NULL);
    runtime->externals.libraries.count--;
}

static void *open_library(search *s, const char *path)
{
    externals *all = &s->module->runtime->externals;
    if (attempt(&s->module->runtime->arena, make_room, s->module->runtime))
        tinct_raise_no_memory(&s->scratch);
    void *library = os_open_library(path, 0);
    if (!library)
        REFUSE(s, "%s", os_library_problem());
    all->libraries.items[all->libraries.count++] = library;
    return library;
}

/* The search also takes in the libraries that this one needs, which nobody has allowed. */
static uintptr_t find_in_library(search *s, const char *name)
{
    const char *symbol =
        tinct_clone(&s->scratch, s->site->format, strcspn(s->site->format, "("), 1);
    void *library = open_library(s, allowed_path(s, name));
    void *address = os_find_symbol(library, symbol);
    if (!address || !os_library_holds(library, address))
        REFUSE(s, "the library %s has no function %s", name, symbol);
    return (uintptr_t)address;
}

static void bind_words(void *data)
{
    search *s = data;
    for (uint32_t k = 0; k < s->plan->slot_count; k++) {
        if (s->plan->slots[k].kind != SLOT_FUNCTION)
            continue;
        s->site = &s->plan->sites[s->plan->slots[k].source];
        const char *in = strstr(s->site->format + strcspn(s->site->format, "("), FUNCTION_IN);
        if (!in)
            s->words[k].bits = find_in_host(s);
        else if (!s->words[k].bits)
            s->words[k].bits = find_in_library(s, in + strlen(FUNCTION_IN));
    }
}

tinct_status externals_bind(const tinct_module *module, const kernel_plan *plan, tinct_word *words)
{
    search s = {module, .plan = plan, .words = words};
    tinct_status status = attempt(&s.scratch, bind_words, &s);
    tinct_arena_free(&s.scratch);
    return status;
}

void externals_close(const externals *self)
{
    for (uint32_t k = 0; k < self->libraries.count; k++)
        os_close_library(self->libraries.items[k]);
}

typedef struct defining {
    tinct_runtime *runtime;
    host_function given;
    bool replaces; /* one that kernels may be bound to */
} defining;

static void define(void *data)
{
    defining *job = data;
    tinct_arena *arena = &job->runtime->arena;
    host_function given = {without_spaces(arena, job->given.declaration), job->given.address};
    if (!given.address || *given.declaration == '(' || !strchr(given.declaration, '(') ||
        !strchr(given.declaration, ')'))
        tinct_raise(
            arena, TINCT_ERROR_ARGUMENT,
            "a function needs an address, and a declaration such as \"noise(f32, i32) -> f32\"");
    host_function *old = find_defined(&job->runtime->externals, given.declaration);
    if (old && strcmp(old->declaration, given.declaration) != 0)
        tinct_raise(arena, TINCT_ERROR_ARGUMENT, "%s is defined already", old->declaration);
    host_function *made = tinct_clone(arena, &given, 1, sizeof given);
    *map_place(arena, &job->runtime->externals.functions, given.declaration,
               strcspn(given.declaration, "(")) = made;
    job->replaces = old;
}

static tinct_status bind_again(const tinct_module *module)
{
    tinct_status status = TINCT_OK;
    const specialisation *each;
    for (uint32_t k = 0; k < module->kernels.count; k++)
        LIST_FOREACH (each, &module->kernels.items[k]->specialisations, link)
            status = status ? status : externals_bind(module, &each->plan, each->words);
    return status;
}

tinct_status tinct_runtime_define(tinct_runtime *runtime, const char *declaration,
                                  tinct_function_pointer function)
{
    runtime_lock(runtime);
    defining job = {.runtime = runtime, .given = {declaration, function}};
    tinct_status status = attempt(&runtime->arena, define, &job);
    for (const tinct_module *each = LIST_FIRST(&runtime->modules); each && job.replaces && !status;
         each = LIST_NEXT(each, link))
        status = bind_again(each);
    return runtime_unlock(runtime, status);
}
