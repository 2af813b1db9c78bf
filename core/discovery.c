/* Finds plugins by file name, and loads one only when it is wanted. */
#include "discovery.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "tinct/os.h"

static const char PREFIX[] = "libtinct-", SUFFIX[] = ".so";

/* Listing. */

static int by_name(const void *a, const void *b)
{
    return strcmp(((const candidate *)a)->name, ((const candidate *)b)->name);
}

static void consider_file(survey *self, const char *folder, const char *file)
{
    if (strncmp(file, PREFIX, strlen(PREFIX)) != 0)
        return;
    const char *name = file + strlen(PREFIX);
    size_t size = strcspn(name, ".");
    if (strcmp(name + size, SUFFIX) != 0 || !is_backend_name(name, size))
        return;
    candidate found = {.name = tinct_clone(self->arena, name, size, 1),
                       .path = tinct_format(self->arena, "%s/%s", folder, file)};
    TINCT_PUSH(self->arena, self->candidates, found);
}

static void list_folders(void *data)
{
    survey *self = data;
    for (uint32_t k = 0; k < self->settings.folders.count; k++) {
        const char *folder = self->settings.folders.items[k];
        os_names files;
        if (os_list(self->arena, OS_NO_FILE, folder, &files) == ENOMEM)
            tinct_raise_no_memory(self->arena);
        uint32_t first = self->candidates.count;
        for (uint32_t at = 0; at < files.count; at++)
            consider_file(self, folder, files.items[at]);
        if (self->candidates.count > first)
            qsort(self->candidates.items + first, self->candidates.count - first, sizeof(candidate),
                  by_name);
    }
}

tinct_status survey_start(survey *self, tinct_arena *arena, const tinct_options *options)
{
    *self = (survey){.arena = arena};
    if (CHECK_RESERVED(options))
        return TINCT_ERROR_ARGUMENT;
    tinct_status status = settings_read(arena, options, &self->settings);
    return status ? status : attempt(arena, list_folders, self);
}

/* Loading. */

bool candidate_reject(survey *self, candidate *found, const char *format, ...)
{
    tinct_text text = {.arena = self->arena};
    va_list args;
    va_start(args, format);
    tinct_appendv(&text, format, args);
    va_end(args);
    found->problem = text.chars;
    return false;
}

static bool check_table(survey *self, candidate *found, const char *name, const void *table,
                        uint32_t least)
{
    const tinct_header *header = table;
    if (!header)
        return candidate_reject(self, found, "it has no %s table", name);
    if (header->major != TINCT_ABI_MAJOR)
        return candidate_reject(self, found,
                                "its %s table has ABI version %u.%u, but this Tinct needs major "
                                "version %d",
                                name, header->major, header->minor, TINCT_ABI_MAJOR);
    if (header->size < least)
        return candidate_reject(self, found, "its %s table is too short: %u bytes, not at least %u",
                                name, header->size, least);
    return true;
}

static const char *missing_slot(const tinct_plugin *plugin)
{
#define SLOT(table, slot) {#slot, (table)->slot != NULL}
    const tinct_program_table *program = plugin->program;
    const tinct_executor_table *executor = plugin->executor;
    const struct {
        const char *name;
        bool present;
    } slots[] = {SLOT(plugin, description),  SLOT(plugin, probe),      SLOT(plugin, open),
                 SLOT(plugin, close),        SLOT(program, compile),   SLOT(program, load),
                 SLOT(program, release),     SLOT(executor, allocate), SLOT(executor, grow),
                 SLOT(executor, deallocate), SLOT(executor, write),    SLOT(executor, read),
                 SLOT(executor, copy),       SLOT(executor, fill),     SLOT(executor, launch),
                 SLOT(executor, synchronise)};
#undef SLOT
    for (size_t k = 0; k < TINCT_COUNT(slots); k++)
        if (!slots[k].present)
            return slots[k].name;
    return NULL;
}

static bool check_plugin(survey *self, candidate *found, const tinct_plugin *plugin)
{
    if (!check_table(self, found, "plugin", plugin, TINCT_PLUGIN_MIN_SIZE) ||
        !check_table(self, found, "program", plugin->program, TINCT_PROGRAM_TABLE_MIN_SIZE) ||
        !check_table(self, found, "executor", plugin->executor, TINCT_EXECUTOR_TABLE_MIN_SIZE))
        return false;
    const char *slot = missing_slot(plugin);
    if (slot)
        return candidate_reject(self, found, "it lacks the required slot `%s`", slot);
    found->plugin = plugin;
    return true;
}

/* A plugin is never unloaded: the drivers and thread pools that it pulls in rarely survive that. */
static bool candidate_load(survey *self, candidate *found)
{
    if (found->plugin || found->problem)
        return !found->problem;
    void *library = os_open_library(found->path, 0);
    if (!library) {
        const char *reason = os_library_problem();
        size_t size = strlen(found->path);
        if (!strncmp(reason, found->path, size) && !strncmp(reason + size, ": ", 2))
            reason += size + 2;
        return candidate_reject(self, found, "it cannot be loaded as a library: %s", reason);
    }
    const tinct_plugin *(*entry)(void) = os_find_symbol(library, "tinct_plugin_entry");
    if (!entry) {
        os_close_library(library);
        return candidate_reject(self, found, "it does not export tinct_plugin_entry");
    }
    return check_plugin(self, found, entry());
}

bool candidate_probe(survey *self, candidate *found)
{
    if (!candidate_load(self, found) || found->probed)
        return !found->problem;
    tinct_error error = {0};
    found->probed = true;
    if (found->plugin->probe(&found->devices, &found->rank, &error)) {
        found->devices = 0;
        return candidate_reject(self, found, "%s", error.message);
    }
    return found->devices || candidate_reject(self, found, "it has no device");
}

candidate *survey_find(survey *self, const char *name)
{
    for (uint32_t k = 0; k < self->candidates.count; k++) {
        candidate *found = &self->candidates.items[k];
        if (!strcmp(found->name, name) && (found->plugin || candidate_load(self, found)))
            return found;
    }
    return NULL;
}

bool survey_has(const survey *self, const char *name)
{
    for (uint32_t k = 0; k < self->candidates.count; k++)
        if (!strcmp(self->candidates.items[k].name, name))
            return true;
    return false;
}

tinct_status survey_report(survey *self, const char *wanted)
{
    tinct_text text = {.arena = self->arena}, others = {.arena = self->arena};
    tinct_appendf(&text, "%s", wanted);
    for (uint32_t k = 0; k < self->candidates.count; k++) {
        const candidate *found = &self->candidates.items[k];
        if (found->problem)
            tinct_appendf(&text, "\n  %s: %s", found->path, found->problem);
        else
            tinct_appendf(&others, " %s", found->name);
    }
    for (uint32_t k = 0; k < self->settings.folders.count; k++)
        tinct_appendf(&text, "\n  searched %s", self->settings.folders.items[k]);
    if (others.size)
        tinct_appendf(&text, "\n  other backends found:%s", others.chars);
    return report(TINCT_ERROR_UNAVAILABLE, "%s", text.chars);
}

/* The public view of a survey. */

typedef struct backend_list {
    tinct_backend_list list;
    tinct_arena arena;
    survey survey;
} backend_list;

static void probe_all(void *data)
{
    backend_list *self = data;
    survey *all = &self->survey;
    tinct_backend_info *infos = TINCT_NEW(all->arena, tinct_backend_info, all->candidates.count);
    for (uint32_t k = 0; k < all->candidates.count; k++) {
        candidate *found = &all->candidates.items[k];
        const candidate *first = survey_find(all, found->name);
        if (first && first < found)
            candidate_reject(all, found, "it is hidden by %s", first->path);
        candidate_probe(all, found);
        const char *description = found->plugin ? found->plugin->description : NULL;
        infos[k] = (tinct_backend_info){found->name, found->path, description, found->problem,
                                        found->devices};
    }
    self->list = (tinct_backend_list){all->candidates.count, all->settings.folders.count, infos,
                                      all->settings.folders.items};
}

tinct_status tinct_backend_list_create(const tinct_options *options, tinct_backend_list **list)
{
    *list = NULL;
    backend_list *self = calloc(1, sizeof *self);
    if (!self)
        return report_no_memory();
    tinct_status status = survey_start(&self->survey, &self->arena, options);
    if (!status)
        status = attempt(&self->arena, probe_all, self);
    if (status)
        tinct_backend_list_destroy(&self->list);
    else
        *list = &self->list;
    return status;
}

void tinct_backend_list_destroy(tinct_backend_list *list)
{
    if (list)
        tinct_arena_free(&((backend_list *)list)->arena);
    free(list);
}

typedef struct path_search {
    survey survey;
    const char *name;
    char **path;
    tinct_status status;
} path_search;

static void find_path(void *data)
{
    path_search *job = data;
    const candidate *found = survey_find(&job->survey, job->name);
    if (found)
        job->status = hand_over(found->path, job->path);
    else
        job->status = survey_report(
            &job->survey,
            tinct_format(job->survey.arena, "no usable libtinct-%s.so was found", job->name));
}

tinct_status tinct_backend_path(const tinct_options *options, const char *name, char **path)
{
    *path = NULL;
    tinct_arena arena = {0};
    path_search job = {.name = name, .path = path};
    tinct_status status = survey_start(&job.survey, &arena, options);
    if (!status)
        status = attempt(&arena, find_path, &job);
    tinct_arena_free(&arena);
    return status ? status : job.status;
}
