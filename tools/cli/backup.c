#include "base/phrase.h"
#include "maintenance.h"
#include "mounts.h"

enum {
    UPDATE
};

static enum exit_status run(const struct invocation *invocation)
{
    const char *store = invocation->operands[0];
    const char *destination = invocation->operands[1];
    const struct maintenance job = maintenance_on(stderr);
    uint64_t bytes = 0;
    int code = maintenance_check_destination(store, destination);

    if (!code) {
        mount_settle_store(store);
        code = maintenance_finish(
            store_backup(store, destination, invocation->options[UPDATE] != NULL, &job, &bytes),
            destination);
    }
    if (!code && invocation->options[UPDATE])
        printf("copied %s\n", phrase_bytes(bytes).string);
    return conclude(code);
}

const struct verb backup_verb = {
    .name = "backup",
    .operands = {"STORE", "DEST"},
    .summary = "make a consistent copy",
    .details = "Copies the store as of one moment into the new directory DEST, also while it is\n"
               "mounted and loads are running. The copy is a store, and mounts as it is.",
    .example = "upsertfs backup ~/store /backups/store-$(date +%F)",
    .options = {[UPDATE] = {"update", 0, NULL,
                            "bring the backup in DEST up to date, or make the first"}},
    .run = run,
};
