#include "base/cgroup.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#include "base/slice.h"

enum {
    LINE_SIZE_MAX = 2048
};

/* The word at `index` in a file, as a number. "max", -1 and a missing file give UINT64_MAX. */
static uint64_t read_number(const char *directory, const char *name, size_t index)
{
    char path[PATH_MAX + NAME_MAX];
    char line[64] = "";
    uint64_t number;

    snprintf(path, sizeof path, "%s/%s", directory, name);

    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;

    struct slice lines = slice_of(fgets(line, sizeof line, file) ? line : "");
    struct slice words = slice_take_item(&lines, '\n');
    fclose(file);
    for (; index; index--)
        slice_take_item(&words, ' ');
    return slice_to_number(slice_take_item(&words, ' '), &number) ? number : UINT64_MAX;
}

static uint64_t count_processors(uint64_t quota, uint64_t period)
{
    return quota == UINT64_MAX || !quota || !period ? UINT64_MAX : (quota - 1) / period + 1;
}

static void read_group(const char *directory, struct cgroup_limits *limits)
{
    static const char *const memory_files[] = {"memory.max", "memory.high", "memory.limit_in_bytes",
                                               NULL};

    for (const char *const *name = memory_files; *name; name++)
        limits->memory = min(limits->memory, read_number(directory, *name, 0));
    limits->processors = min(limits->processors,
                             min(count_processors(read_number(directory, "cpu.max", 0),
                                                  read_number(directory, "cpu.max", 1)),
                                 count_processors(read_number(directory, "cpu.cfs_quota_us", 0),
                                                  read_number(directory, "cpu.cfs_period_us", 0))));
}

/* A line is like "4:memory:/a/b", or in version 2 "0::/a/b". */
static void read_hierarchy(struct slice line, const char *root, struct cgroup_limits *limits)
{
    char directory[PATH_MAX];

    slice_take_item(&line, ':');

    const struct slice controllers = slice_take_item(&line, ':');
    for (struct slice group = slice_take_item(&line, '\n');;) {
        snprintf(directory, sizeof directory, "%s/%.*s%.*s", root, (int)controllers.size,
                 controllers.data, (int)group.size, group.data);
        read_group(directory, limits);
        if (!group.size)
            return;
        while (--group.size && group.data[group.size] != '/')
            continue;
    }
}

struct cgroup_limits cgroup_read_limits(const char *memberships, const char *root)
{
    struct cgroup_limits limits = {UINT64_MAX, UINT64_MAX};
    FILE *file = fopen(memberships, "re");
    char line[LINE_SIZE_MAX];

    while (file && fgets(line, sizeof line, file))
        read_hierarchy(slice_of(line), root, &limits);
    if (file)
        fclose(file);
    return limits;
}

static struct cgroup_limits own_limits;

static void read_own_limits(void)
{
    own_limits = cgroup_read_limits("/proc/self/cgroup", "/sys/fs/cgroup");
}

struct cgroup_limits cgroup_limits(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, read_own_limits);
    return own_limits;
}
