/* The machine's upsertfs mounts, as the mount table shows them. Errors are as in store.h. */
#ifndef TOOLS_CLI_MOUNTS_H
#define TOOLS_CLI_MOUNTS_H

#include <limits.h>

#include "api/store.h"

enum mount_state {
    MOUNT_ABSENT, /* nothing is mounted there, or something else is */
    MOUNT_LIVE,
    MOUNT_DEAD, /* its daemon has gone */
};

/* An absolute path without links. Its last part need not exist, and may be a dead mount. */
int path_resolve(const char *path, char resolved[static PATH_MAX]);

/* Whether one resolved path is the other, or lies below it. */
bool path_is_within(const char *path, const char *directory);

/* Takes a resolved path. Unless the mount is absent, `store` is set to the path of its store. */
enum mount_state mount_inspect(const char *mountpoint, char store[static PATH_MAX]);

/* Whether the store has a live mount that can be reached from here, and where. */
bool mount_of_store(const char *store, char mountpoint[static PATH_MAX]);

/* Whether the store has a mount whose daemon has died, and where. */
bool mount_find_dead(const char *store, char mountpoint[static PATH_MAX]);

/* Waits until every file that has been closed is delivered, if this user may ask for that. */
void mount_sync(const char *mountpoint);

/* The same, for the store's mount if it has one. */
void mount_settle_store(const char *store);

/* Unmounts. A dead mount is detached even if it is in use. */
int mount_remove(const char *mountpoint, enum mount_state state);

/*
 * store_open, but it waits a while for a process that is about to let go, such as a daemon that
 * has just been unmounted. EBUSY, at once, if the store has a live mount.
 */
int store_open_with_retries(struct store **store, const char *path,
                            const struct store_options *options);

/* Returns `code`. If that is EBUSY and the store is mounted, the message then says to unmount it.
 */
int mount_explain_busy(int code, const char *store);

#endif
