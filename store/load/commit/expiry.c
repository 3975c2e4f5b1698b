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

    uint64_t limit = smaller(version_number(version) + 1, catalog_first_needed(table, &follower));
    bool has_file = false;
    for (uint64_t number = *first; number < limit; number++) {
        struct batch_facts facts;
        int err = batch_load_facts(&facts, table->db, table->id, number);

        if (err)
            return err;
        has_file |= facts.kind == BATCH_DELIVERY;

        /* A batch that is dated in the future expires with the next that is not. */
        if (batch_time_is_wrong(facts.time, now))
            continue;
        if (facts.time >= now - schema->retain_days * CLOCK_DAY)
            break;
        *first = number + 1;
        *passes_file = has_file;
    }
    return 0;
}

static int expire_up_to(const struct pending *pending, struct table_state *state, uint64_t first)
{
    const struct table *table = pending->table;
    struct past past;
    int err = 0;

    past_init(&past, pending->base);
    past.layout = pending->layout;
    past.reshaped = state->reshaped;
    for (; state->first_batch < first && !err; state->first_batch++) {
        struct batch_facts expiring;

        err = batch_load_facts(&expiring, table->db, table->id, state->first_batch);
        if (err || expiring.status != STATUS_APPLIED)
            continue;
        if (expiring.number < state->reshaped)
            err = past_measure(&past, &expiring);
        volume_add(&state->expired, &expiring.volume);
    }
    past_release(&past);
    return err;
}

int expiry_advance(const struct pending *pending, struct batch_facts *facts)
{
    uint64_t first = pending->expire_before;
    bool passes_file;
    int err = 0;

    if (first)
        err = catalog_check_followers(pending->table, first);
    else if (!facts->state.undoing.restore)
        err = find_first_retained(pending->base, definition_schema(pending->definition),
                                  facts->time, &first, &passes_file);
    return err ? err : expire_up_to(pending, &facts->state, first);
}

static int record_expiry(void *table)
{
    struct user_name user = user_name(geteuid());
    struct pending pending;

    pending_begin(&pending, table, BATCH_COMMAND, text_of("schema.sql"), text_of(user.string));
    pending_say(&pending, "retain_days: older batches lost their sources and history");

    int err = pending_publish(&pending, NULL, NULL);
    pending_release(&pending);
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
    if (now > version->batch.facts.time + CLOCK_DAY)
        err = find_first_retained(version, version_schema(version), now, &first, &passes_file);
    version_release(version);
    return !err && passes_file ? gate_pass(table, PASSAGE_URGENT, record_expiry, table) : err;
}
