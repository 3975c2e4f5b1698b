#include "load/commit/expiry.h"

#include <inttypes.h>
#include <unistd.h>

#include "load/commit/batch_lock.h"
#include "storage/table/history_cursor.h"

/* The first batch that retain_days keeps at `now`, and whether a file comes before it. */
static int find_first_retained(const struct version *version, const struct schema *schema,
                               uint64_t now, uint64_t *first, bool *passes_file)
{
    struct table *table = version->table;
    struct table_name follower;

    *first = version_state(version)->first_batch;
    *passes_file = false;
    if (!schema || !schema->expires || schema->retain_days > now / CLOCK_DAY)
        return 0;

    uint64_t limit = min(version_number(version) + 1, catalog_first_needed(table, &follower));
    bool has_file = false;
    for (uint64_t number = *first; number < limit; number++) {
        struct batch_meta meta;
        int err = batch_load_meta(&meta, table->kv, table->id, number);

        if (err)
            return err;
        has_file |= meta.kind == BATCH_DELIVERY;

        /* A batch that is dated in the future expires with the next that is not. */
        if (batch_time_is_wrong(meta.time, now))
            continue;
        if (meta.time >= now - schema->retain_days * CLOCK_DAY)
            break;
        *first = number + 1;
        *passes_file = has_file;
    }
    return 0;
}

static int expire_up_to(const struct table_txn *txn, struct table_state *state, uint64_t first)
{
    const struct table *table = txn->table;
    struct history_cursor history;
    int err = 0;

    history_init(&history, txn->base);
    history.columns = txn->columns;
    history.reshaped = state->reshaped;
    for (; state->first_batch < first && !err; state->first_batch++) {
        struct batch_meta expiring;

        err = batch_load_meta(&expiring, table->kv, table->id, state->first_batch);
        if (err || expiring.status != STATUS_APPLIED)
            continue;
        if (expiring.number < state->reshaped)
            err = history_measure(&history, &expiring);
        view_sizes_add(&state->expired, &expiring.sizes);
    }
    history_release(&history);
    return err;
}

int expiry_advance(const struct table_txn *txn, struct batch_meta *meta)
{
    uint64_t first = txn->expire_before;
    bool passes_file;
    int err = 0;

    if (first)
        err = catalog_check_followers(txn->table, first);
    else if (!meta->state.undo_cursor.restore)
        err = find_first_retained(txn->base, definition_schema(txn->definition), meta->time, &first,
                                  &passes_file);
    return err ? err : expire_up_to(txn, &meta->state, first);
}

static int record_expiry(void *table)
{
    struct user_name user = user_name(geteuid());
    struct table_txn txn;

    txn_begin(&txn, table, BATCH_COMMAND, slice_of("schema.sql"), slice_of(user.string));
    txn_note(&txn, "retain_days: older batches lost their sources and history");

    int err = txn_commit(&txn, NULL, NULL);
    txn_release(&txn);
    return err;
}

int expiry_tend(struct table *table)
{
    struct version *version = version_published(table);
    uint64_t now = clock_now();
    uint64_t first;
    bool passes_file = false;
    int err = 0;

    /* A table that is in use expires with its own batches. */
    if (now > version->batch.meta.time + CLOCK_DAY)
        err = find_first_retained(version, version_schema(version), now, &first, &passes_file);
    version_release(version);
    return !err && passes_file ? batch_lock_run(table, BATCH_LOCK_URGENT, record_expiry, table)
                               : err;
}
