#include "maintenance.h"

static enum exit_status run(const struct invocation *invocation)
{
    const char *store = invocation->operands[0];
    uint64_t before = 0;
    uint64_t after = 0;
    const struct maintenance job = maintenance_on(stderr);
    int code = maintenance_finish(store_compact(store, &job, &before, &after), store);

    if (!code)
        printf("compacted from %s to %s\n", phrase_bytes(before).string,
               phrase_bytes(after).string);
    return conclude(code);
}

const struct verb compact_verb = {
    .name = "compact",
    .operands = {"STORE"},
    .summary = "make an unmounted store as small as it can be",
    .details = "Compresses the history and copies what is in use, so that no freed byte is left.\n"
               "A mounted store compresses and frees space by itself, but more slowly.",
    .example = "upsertfs unmount ~/tables && upsertfs compact ~/store",
    .run = run,
};
