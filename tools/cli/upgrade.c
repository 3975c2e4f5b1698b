#include "maintenance.h"

static enum exit_status run(const struct invocation *invocation)
{
    const char *store = invocation->operands[0];
    unsigned before = 0;
    unsigned after = 0;
    const struct maintenance job = maintenance_on(stderr);
    int code = maintenance_finish(store_upgrade(store, &job, &before, &after), store);

    if (!code && before == after)
        printf("the store has format %u already\n", after);
    else if (!code)
        printf("upgraded from format %u to format %u\n", before, after);
    return conclude(code);
}

const struct verb upgrade_verb = {
    .name = "upgrade",
    .operands = {"STORE"},
    .summary = "rewrite an unmounted store in the newest format",
    .details = "Rewrites a store that an earlier release made, so that it has every feature.\n"
               "It takes effect whole or not at all, and needs room for a copy of data.mdb.\n"
               "Earlier releases cannot open the store afterwards.",
    .example = "upsertfs unmount ~/tables && upsertfs upgrade ~/store",
    .run = run,
};
