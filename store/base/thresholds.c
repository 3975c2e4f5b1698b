#include "base/thresholds.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/slice.h"

struct thresholds thresholds = {
    .small = SIZE_MAX,
    .sample = 4096,
    .chunk = SIZE_MAX,
    .spill = SIZE_MAX,
    .block = SIZE_MAX,
    .segment = 256 << 10,
    .delta = 16 << 10,
    .trim = SIZE_MAX,
    .pause = 2000000,
};

int thresholds_read_environment(void)
{
    char *const names[] = {"small",   "sample", "chunk", "spill", "block",
                           "segment", "delta",  "trim",  "pause", NULL};
    size_t *const members[] = {&thresholds.small, &thresholds.sample, &thresholds.chunk,
                               &thresholds.spill, &thresholds.block,  &thresholds.segment,
                               &thresholds.delta, &thresholds.trim,   &thresholds.pause};
    const char *given = secure_getenv("UPSERTFS_THRESHOLDS");
    char list[256];

    snprintf(list, sizeof list, "%s", given ? given : "");
    for (char *rest = list, *value; *rest;) {
        int which = getsubopt(&rest, names, &value);
        uint64_t number;

        if (which < 0 || !value || !slice_to_number(slice_of(value), &number) || !number)
            return error_set(EINVAL, "UPSERTFS_THRESHOLDS must be like sample=4,block=500");
        *members[which] = min(*members[which], number);
    }
    return 0;
}

void trace_path(const char *name)
{
    const char *path = secure_getenv("UPSERTFS_TRACE");
    int fd = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;

    if (fd >= 0) {
        dprintf(fd, "%s\n", name);
        close(fd);
    }
}
