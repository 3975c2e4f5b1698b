#include "storage/table/version.h"

#include <errno.h>

#include "base/clock.h"
#include "base/memory.h"
#include "storage/block/manifest.h"

uint64_t version_leader(const struct version *version)
{
    const struct schema *schema = version_schema(version);

    return schema && schema->from ? version_state(version)->follow_cursor.leader : 0;
}

static void version_destroy(struct version *version)
{
    batch_release(&version->batch);
    definition_release(version->definition);
    column_set_release(version->columns);
    column_set_release(version->event_columns);
    block_index_release(version->blocks);
    memory_free(version);
}

static int version_new(struct kv *kv, struct table *table, uint64_t number, struct version **made)
{
    struct version *version = memory_zeroed(1, sizeof *version);

    if (!version)
        return ENOMEM;
    version->table = table;
    int err = batch_load(&version->batch, kv, table->id, number);
    if (err)
        version_destroy(version);
    else
        *made = version;
    return err;
}

int version_load(struct kv *kv, struct table *table)
{
    struct version *version = NULL;
    struct kv_key kv_key;
    uint64_t number;

    int err = kv_last_number(kv, kv_key_of(&kv_key, KEYSPACE_BATCH, table->id), &number);
    if (!err)
        err = version_new(kv, table, number, &version);
    if (err)
        return err;

    const struct table_state *state = version_state(version);
    err = definition_load(kv, table->id, state->definition, &version->definition);
    if (!err)
        err = column_set_load(kv, table->id, state->columns, &version->columns);
    if (!err)
        err = column_set_load(kv, table->id, state->event_columns, &version->event_columns);
    if (!err)
        err = manifest_load(kv, table->id, state->next_block, &version->blocks);

    struct csv_stats indexed = block_index_stats(version->blocks);
    if (!err && !csv_stats_agree(indexed, state->rows))
        err = kv_damaged(kv_key_slice(kv_key_in(&kv_key, KEYSPACE_BATCH, table->id, number)),
                         "counts other rows than the table's index has");
    if (err) {
        version_destroy(version);
        return err;
    }
    version->references = 2;
    table->published = table->working = table->versions = version;
    table->views_changed = version->batch.meta.time;
    return 0;
}

void version_unload(struct table *table)
{
    version_release(table->published);
    version_release(table->working);
    assert(!table->versions);
}

static struct version *retain_from(struct table *table, struct version *const *slot)
{
    mutex_lock(&table->lock, RANK_VERSIONS);
    struct version *version = *slot;
    version->references++;
    mutex_unlock(&table->lock);
    return version;
}

struct version *version_published(struct table *table)
{
    return retain_from(table, &table->published);
}

struct version *version_working(struct table *table)
{
    return retain_from(table, &table->working);
}

struct version *version_retain(struct version *version)
{
    return retain_from(version->table, &version);
}

void version_release(struct version *version)
{
    if (!version)
        return;

    struct table *table = version->table;
    struct version **link = &table->versions;

    mutex_lock(&table->lock, RANK_VERSIONS);
    bool is_last = --version->references == 0;
    while (is_last && *link != version)
        link = &(*link)->next;
    if (is_last)
        *link = version->next;
    mutex_unlock(&table->lock);
    if (is_last)
        version_destroy(version);
}

void version_keep_only_rows(struct version *version, bool keeps_only_rows)
{
    mutex_lock(&version->table->lock, RANK_VERSIONS);
    version->references_for_rows += keeps_only_rows ? 1 : -1;
    mutex_unlock(&version->table->lock);
}

bool version_any_in_use(struct table *table)
{
    mutex_lock(&table->lock, RANK_VERSIONS);
    const struct version *newest = table->versions;
    /* The published and working slots account for two references. */
    bool is_in_use = newest && (newest->next || newest->references > 2);
    mutex_unlock(&table->lock);
    return is_in_use;
}

/* Moves a reference into the published or working slot, and releases the one that was there. */
static void replace(struct table *table, struct version **slot, struct version *version)
{
    mutex_lock(&table->lock, RANK_VERSIONS);
    struct version *old = *slot;
    *slot = version;
    mutex_unlock(&table->lock);
    version_release(old);
}

static void publish_or_roll_back(struct kv_hook *hook, bool is_durable)
{
    struct version *version = (struct version *)hook;
    struct table *table = version->table;

    if (!is_durable) {
        replace(table, &table->working, version_published(table));
        version_release(version);
        return;
    }
    replace(table, &table->published, version);
    table->views_changed = clock_now();
    table->store->hooks.on_publish(version);
}

static void enlist(struct version *version, const struct version *parts)
{
    struct table *table = version->table;

    version->definition = definition_retain(parts->definition);
    version->columns = column_set_retain(parts->columns);
    version->event_columns = column_set_retain(parts->event_columns);
    version->blocks = block_index_retain(parts->blocks);

    mutex_lock(&table->lock, RANK_VERSIONS);
    version->next = table->versions;
    table->versions = version;
    mutex_unlock(&table->lock);
}

int version_make_unstored(struct table *table, const struct batch_meta *meta,
                          const struct version *parts, struct version **made)
{
    struct version *version = memory_zeroed(1, sizeof *version);

    if (!version)
        return ENOMEM;
    version->table = table;
    version->batch.meta = *meta;
    version->references = 1;
    enlist(version, parts);
    *made = version;
    return 0;
}

int version_install(struct kv *kv, struct table *table, uint64_t number,
                    const struct version *parts)
{
    struct version *version = NULL;
    int err = version_new(kv, table, number, &version);

    if (err)
        return err;
    version->references = 2; /* one for the working slot, one for the hook */
    version->hook.on_finish = publish_or_roll_back;
    enlist(version, parts);
    replace(table, &table->working, version);
    kv_add_hook(kv, &version->hook);
    return 0;
}

uint64_t version_blocks_kept(struct table *table, uint64_t batch)
{
    uint64_t below = 0;

    mutex_lock(&table->lock, RANK_VERSIONS);
    for (const struct version *version = table->versions; version; version = version->next)
        if (version_number(version) < batch)
            below = max(below, version_state(version)->next_block);
    mutex_unlock(&table->lock);
    return below;
}

uint64_t version_first_kept(struct table *table)
{
    uint64_t first = UINT64_MAX;

    mutex_lock(&table->lock, RANK_VERSIONS);
    for (const struct version *version = table->versions; version; version = version->next)
        if (version->references > version->references_for_rows)
            first = min(first, version_state(version)->first_batch);
    mutex_unlock(&table->lock);
    return first;
}
