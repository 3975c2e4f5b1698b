#include <errno.h>

#include "command.h"
#include "mounts.h"

/* Copying into the store, or through its mount, would change what is being copied. */
static int check_destination(const char *store, const char *destination)
{
    char resolved[PATH_MAX];
    char place[PATH_MAX];
    int code = path_resolve(destination, resolved);

    if (code)
        return code;
    if ((path_resolve(store, place) == 0 && path_is_within(resolved, place)) ||
        (mount_of_store(store, place) && path_is_within(resolved, place)))
        return error_set(EINVAL, "%s is inside %s; back up to somewhere else", destination, place);
    return 0;
}

static enum exit_status run(const struct invocation *invocation)
{
    const char *store = invocation->operands[0];
    const char *destination = invocation->operands[1];
    int code = check_destination(store, destination);

    if (!code) {
        mount_settle_store(store);
        code = store_backup(store, destination);
    }
    return conclude(code);
}

const struct verb backup_verb = {
    .name = "backup",
    .operands = {"STORE", "DEST"},
    .summary = "make a consistent copy",
    .details = "Copies the store as of one moment into the new directory DEST, also while it is\n"
               "mounted and loads are running. The copy is a store, and mounts as it is.",
    .example = "upsertfs backup ~/store /backups/store-$(date +%F)",
    .run = run,
};
