#include "api/store.h"
#include "command.h"

static enum exit_status run(const struct invocation *invocation)
{
    struct check_totals totals = {0};
    int code = store_check(invocation->operands[0], &totals);

    if (!code)
        printf("ok: %s, %s, %s, %s\n", phrase_count(totals.tables, "table", "tables").string,
               phrase_count(totals.rows, "row", "rows").string,
               phrase_count(totals.batches, "batch", "batches").string,
               phrase_bytes(totals.bytes).string);
    return conclude(code);
}

const struct verb check_verb = {
    .name = "check",
    .operands = {"STORE"},
    .summary = "verify every checksum, order and count",
    .details = "Reads the whole store, mounted or not, and verifies every checksum, order and\n"
               "count. On damage, names the place and exits with 1. Changes nothing.",
    .example = "upsertfs check ~/store",
    .run = run,
};
