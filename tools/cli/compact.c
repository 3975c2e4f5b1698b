#include "command.h"
#include "mounts.h"

static enum exit_status run(const struct invocation *invocation)
{
    const char *store = invocation->operands[0];
    uint64_t before = 0;
    uint64_t after = 0;
    int code = mount_explain_busy(store_compact(store, &before, &after), store);

    if (!code)
        printf("compacted from %s to %s\n", phrase_bytes(before).string,
               phrase_bytes(after).string);
    return conclude(code);
}

const struct verb compact_verb = {
    .name = "compact",
    .operands = {"STORE"},
    .summary = "give an unmounted store's free space back",
    .details = "A store reuses the space that it frees, but does not shrink by itself. This\n"
               "rewrites an unmounted store without that space, and needs room for the copy.",
    .example = "upsertfs unmount ~/tables && upsertfs compact ~/store",
    .run = run,
};
