/* Asks Linux for the machine's memory and the control groups' limits. */
#include "memory_limit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

/* Lowers `limit` to the number that a file holds, if it holds one. */
static uint64_t lower_to_file(uint64_t limit, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return limit;
    char line[32];
    uint64_t number = fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
    (void)fclose(file);
    return number && number < limit ? number : limit;
}

/* Each group above `group` limits it too. */
static uint64_t lower_to_groups(uint64_t limit, const char *root, char *group, const char *name)
{
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s%s/%s", root, group, name) < (int)sizeof path)
            limit = lower_to_file(limit, path);
    }
    return limit;
}

uint64_t tinct_memory_limit(void)
{
    static const char unified[] = "0::";
    static const char legacy[] = ":memory:";
    struct sysinfo machine;
    uint64_t limit = PTRDIFF_MAX;
    if (!sysinfo(&machine))
        limit = ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return limit;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *controller = strstr(line, legacy);
        if (!strncmp(line, unified, strlen(unified)))
            limit = lower_to_groups(limit, "/sys/fs/cgroup", line + strlen(unified), "memory.max");
        else if (controller)
            limit = lower_to_groups(limit, "/sys/fs/cgroup/memory", controller + strlen(legacy),
                                    "memory.limit_in_bytes");
    }
    (void)fclose(groups);
    return limit;
}
