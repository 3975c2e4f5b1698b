#include "load/commit/expiry.h"

#include "base/clock.h"
#include "storage/table/history_cursor.h"
#include "storage/table/registry.h"

int expiry_find_first_retained(struct kv *kv, const struct version *version,
                               const struct schema *schema, uint64_t now, uint64_t *first,
                               bool *passes_file)
{
    struct table *table = version->table;
    struct table_name follower;

    *first = version_state(version)->first_batch;
    *passes_file = false;
    if (!schema || !schema->expires || schema->retain_days > now / CLOCK_DAY)
        return 0;

    uint64_t limit = min(version_number(version) + 1, registry_first_needed(table, &follower));
    bool has_file = false;
    for (uint64_t number = *first; number < limit; number++) {
        struct batch_meta meta;
        int err = batch_load_meta(&meta, kv, table->id, number);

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

static int expire_up_to(struct kv *kv, struct version *base, const struct version *next,
                        struct table_state *state, uint64_t first)
{
    const struct table *table = base->table;
    struct history_cursor history;
    int err = 0;

    history_init(&history, kv, base);
    history.columns = next->columns;
    history.reshaped = state->reshaped;
    for (; state->first_batch < first && !err; state->first_batch++) {
        struct batch_meta expiring;

        err = batch_load_meta(&expiring, kv, table->id, state->first_batch);
        if (err || expiring.status != STATUS_APPLIED)
            continue;
        if (expiring.number < state->reshaped)
            err = history_measure(&history, &expiring);
        view_sizes_add(&state->expired, &expiring.sizes);
    }
    history_release(&history);
    return err;
}

int expiry_advance(struct kv *kv, struct version *base, const struct version *next, uint64_t first,
                   struct batch_meta *meta)
{
    bool passes_file;
    int err = 0;

    if (first)
        err = registry_check_followers(base->table, first);
    else if (!meta->state.undo_cursor.restore)
        err = expiry_find_first_retained(kv, base, definition_schema(next->definition), meta->time,
                                         &first, &passes_file);
    return err ? err : expire_up_to(kv, base, next, &meta->state, first);
}
