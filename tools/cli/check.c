#include "api/store.h"
#include "maintenance.h"

static enum exit_status run(const struct invocation *invocation)
{
    struct check_totals totals = {0};
    const struct maintenance job = maintenance_on(stderr);
    int code = maintenance_finish(store_check(invocation->operands[0], &job, &totals),
                                  invocation->operands[0]);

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
               "count. On damage, names each place and exits with 1; see repair. Changes nothing.",
    .example = "upsertfs check ~/store",
    .run = run,
};
