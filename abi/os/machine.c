/* The machine's size, the control groups' limits, and what the process has taken. */
#include <dirent.h>
#include <malloc.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "tinct/os.h"

/* The limit that one group's folder sets, or 0 for none. */
typedef uint64_t limit_reader(const char *folder);

/* The first or second number in a file, or 0 if that is not a positive one. */
static uint64_t number_in(const char *folder, const char *name, int position)
{
    char path[OS_PATH_SIZE];
    FILE *file = snprintf(path, sizeof path, "%s/%s", folder, name) < OS_PATH_SIZE
                     ? fopen(path, "re")
                     : NULL;
    if (!file)
        return 0;
    char line[64];
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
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
        char folder[OS_PATH_SIZE];
        uint64_t own =
            snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", mount, group) < OS_PATH_SIZE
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
    for (char line[OS_PATH_SIZE]; fgets(line, sizeof line, groups);) {
        char *group = line;
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (group && (!*controllers || strstr(controllers, controller)))
            limit = lower_to_groups(limit, controllers, group, reader);
    }
    fclose(groups);
    return limit;
}

uint64_t os_memory_limit(void)
{
    struct sysinfo machine;
    uint64_t limit = PTRDIFF_MAX;
    if (!sysinfo(&machine))
        limit = ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit;
    return lower_to_controller(limit, "memory", read_memory);
}

/* A sandbox may refuse to say, and a very large machine does not fit the set. */
uint32_t os_core_count(void)
{
    cpu_set_t allowed;
    long count = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN)
                                                                : CPU_COUNT(&allowed);
    return count > 1 ? (uint32_t)count : 1;
}

uint32_t os_core_limit(void)
{
    return (uint32_t)lower_to_controller(os_core_count(), "cpu", read_cores);
}

uint64_t os_processor_features(void)
{
    return getauxval(AT_HWCAP);
}

static int64_t entries_in(const char *path)
{
    int64_t count = 0;
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count > 2 ? count - 2 : 0;
}

os_usage os_measure_usage(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (os_usage){.address_space =
                          (int64_t)(number_in("/proc/self", "statm", 0) * os_page_size()),
                      .heap = (int64_t)(heap.uordblks + heap.hblkhd),
                      .files = entries_in("/proc/self/fd"),
                      .threads = entries_in("/proc/self/task")};
}
