/* The limits of this process's control groups, as a container or a systemd unit sets them. */
#ifndef BASE_CGROUP_H
#define BASE_CGROUP_H

#include <stdint.h>

/* Each is the lowest of the group's and its ancestors', or UINT64_MAX if there is none. */
struct cgroup_limits {
    uint64_t memory;     /* in bytes */
    uint64_t processors; /* the share of processor time, rounded up */
};

/* As they were at the first call. */
struct cgroup_limits cgroup_limits(void);

/* The same, given the paths of /proc/self/cgroup and /sys/fs/cgroup. It reads versions 1 and 2. */
struct cgroup_limits cgroup_read_limits(const char *memberships, const char *root);

#endif
