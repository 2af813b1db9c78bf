/* Asks Linux for the machine's size and the control groups' limits. */
#include "tinct/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

/* The limit that one group's folder sets, or 0 for none. */
typedef uint64_t limit_reader(const char *folder);

/* The first or second number in a file, or 0 if that is not a positive one. */
static uint64_t number_in(const char *folder, const char *name, int position)
{
    char path[PATH_MAX];
    FILE *file =
        snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
    if (!file)
        return 0;
    char line[64];
    char *rest = fgets(line, sizeof line, file);
    (void)fclose(file);
    long long number = 0;
    for (int k = 0; rest && k <= position; k++)
        number = strtoll(rest, &rest, 10);
    return number > 0 ? (uint64_t)number : 0;
}

/* A folder has the files of one version of control groups or of the other. */
static uint64_t read_memory(const char *folder)
{
    return number_in(folder, "memory.max", 0) | number_in(folder, "memory.limit_in_bytes", 0);
}

static uint64_t read_cores(const char *folder)
{
    uint64_t quota = number_in(folder, "cpu.max", 0) | number_in(folder, "cpu.cfs_quota_us", 0);
    uint64_t period =
        quota ? number_in(folder, "cpu.max", 1) | number_in(folder, "cpu.cfs_period_us", 0) : 0;
    return period ? (quota + period - 1) / period : 0;
}

/* Each group above `group` limits it too. */
static uint64_t lower_to_groups(uint64_t limit, const char *mount, char *group,
                                limit_reader *reader)
{
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char folder[PATH_MAX];
        uint64_t own =
            snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", mount, group) < PATH_MAX
                ? reader(folder)
                : 0;
        limit = own && own < limit ? own : limit;
    }
    return limit;
}

/* Lines are ID:CONTROLLERS:GROUP, with no controllers in the unified hierarchy. */
static uint64_t lower_to_controller(uint64_t limit, const char *controller, limit_reader *reader)
{
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return limit;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *group = line;
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (group && (!*controllers || strstr(controllers, controller)))
            limit = lower_to_groups(limit, controllers, group, reader);
    }
    (void)fclose(groups);
    return limit;
}

uint64_t tinct_memory_limit(void)
{
    struct sysinfo machine;
    uint64_t limit = PTRDIFF_MAX;
    if (!sysinfo(&machine))
        limit = ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit;
    return lower_to_controller(limit, "memory", read_memory);
}

uint32_t tinct_core_limit(void)
{
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
    return (uint32_t)lower_to_controller((uint64_t)cores, "cpu", read_cores);
}
