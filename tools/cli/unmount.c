#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "busy.h"
#include "command.h"
#include "mounts.h"

/* A hook may be reading the mount for a moment. */
#define BUSY_TIMEOUT (CLOCK_SECOND / 2)
#define CLOSING_TIMEOUT (120 * CLOCK_SECOND)

enum {
    BUSY_RETRY_MILLISECONDS = 50,
    CLOSING_RETRY_MILLISECONDS = 1,
};

static int remove_or_say_why(const char *mountpoint, enum mount_state state)
{
    uint64_t deadline = clock_steady() + BUSY_TIMEOUT;
    struct buffer users = {0};
    int code = mount_remove(mountpoint, state);

    while (code == EBUSY && clock_steady() < deadline) {
        poll(NULL, 0, BUSY_RETRY_MILLISECONDS);
        code = mount_remove(mountpoint, state);
    }
    if (code == EBUSY)
        busy_describe(mountpoint, &users);
    if (users.size > 0)
        error_format("%s is busy: %s", mountpoint, buffer_string(&users));
    buffer_release(&users);
    return code;
}

/* Whether the daemon that served the mountpoint still has its store. */
static bool is_still_open(const char *store, const char *mountpoint)
{
    struct buffer recorded = {0};
    bool in_use = false;
    bool is_open = store_find_mount(store, &in_use, &recorded) == 0 && in_use &&
                   slice_equal(buffer_slice(&recorded), slice_of(mountpoint));

    buffer_release(&recorded);
    return is_open;
}

static int wait_until_closed(const char *store, const char *mountpoint)
{
    uint64_t deadline = clock_steady() + CLOSING_TIMEOUT;
    char successor[PATH_MAX];

    while (is_still_open(store, mountpoint) && !mount_of_store(store, successor)) {
        if (clock_steady() > deadline)
            return error_set(EBUSY,
                             "%s is unmounted, but the store %s is still open; "
                             "is there a bind mount of it, or a container that shares it?",
                             mountpoint, store);
        poll(NULL, 0, CLOSING_RETRY_MILLISECONDS);
    }
    return 0;
}

static int unmount(const char *path)
{
    char mountpoint[PATH_MAX];
    char store[PATH_MAX];
    int code = path_resolve(path, mountpoint);

    if (code)
        return code;
    enum mount_state state = mount_inspect(mountpoint, store);
    if (state == MOUNT_ABSENT)
        return error_set(EINVAL, "%s is not an upsertfs mountpoint", path);
    if (chdir("/") < 0)
        return error_system("cannot leave the current directory");

    /* Unmounting would lose a RELEASE that the kernel has not yet sent to the daemon. */
    if (state == MOUNT_LIVE)
        mount_sync(mountpoint);
    code = remove_or_say_why(mountpoint, state);
    return code ? code : wait_until_closed(store, mountpoint);
}

static enum exit_status run(const struct invocation *invocation)
{
    return conclude(unmount(invocation->operands[0]));
}

const struct verb unmount_verb = {
    .name = "unmount",
    .operands = {"MOUNTPOINT"},
    .summary = "unmount, and wait until the store is closed",
    .details = "Unmounts, and returns when every closed file is committed and the store is\n"
               "closed. If the mount is busy, names the processes that use it. Also clears a\n"
               "mount whose daemon has died.",
    .example = "upsertfs unmount ~/tables",
    .run = run,
};
