#include "storage/table/lineage.h"

#include <errno.h>

#include "base/memory.h"

static int load_columns(struct kv *kv, const struct table *table, const struct batch_meta *meta,
                        struct column_set **columns)
{
    return column_set_load(kv, table->id, meta->state.columns, columns);
}

/* Changes each id to that of the column whose values the restore put there, or to 0. */
static int trace_restore(struct kv *kv, const struct table *table, const struct batch_meta *restore,
                         const struct batch_meta *target, uint64_t *ids, size_t count)
{
    struct column_set *from = NULL;
    struct column_set *to = NULL;
    struct projection projection = {0};

    if (restore->state.columns == target->state.columns)
        return 0;
    int err = load_columns(kv, table, target, &from);
    if (!err)
        err = load_columns(kv, table, restore, &to);
    if (!err)
        err = projection_init(&projection, from, to, true);
    for (size_t i = 0; i < count && !err; i++) {
        size_t position = column_set_find_id(to, ids[i]);
        size_t origin = position == NAME_UNKNOWN ? NAME_UNKNOWN : projection.origins[position];

        ids[i] = origin == NAME_UNKNOWN ? 0 : from->items[origin].id;
    }
    projection_release(&projection);
    column_set_release(from);
    column_set_release(to);
    return err;
}

/* Traces `ids` back through the restores after `batch`. Undos keep the columns, so are skipped. */
static int trace_ids(struct kv *kv, const struct version *version, uint64_t batch, uint64_t *ids)
{
    const struct table *table = version->table;
    uint64_t number = version_state(version)->last_restore;

    while (number > batch) {
        struct batch_meta restore;
        struct batch_meta earlier;

        int err = batch_load_meta(&restore, kv, table->id, number);
        if (err)
            return err;

        bool is_plain = !restore.undo && restore.restored >= batch;
        err = batch_load_meta(&earlier, kv, table->id,
                              is_plain ? batch_previous_in_effect(&restore) : number - 1);
        if (!err && is_plain)
            err = trace_restore(kv, table, &restore, &earlier, ids, version->columns->count);
        if (err)
            return err;
        number = earlier.state.last_restore;
    }
    return 0;
}

int lineage_trace(struct kv *kv, const struct version *version, uint64_t batch,
                  struct projection *projection)
{
    const struct table *table = version->table;
    const struct column_set *now = version->columns;
    uint64_t *ids = memory_zeroed(now->count, sizeof *ids);
    struct column_set *then = NULL;
    struct batch_meta meta;

    if (!ids)
        return ENOMEM;
    for (size_t i = 0; i < now->count; i++)
        ids[i] = now->items[i].id;

    int err = batch_load_meta(&meta, kv, table->id, batch);
    if (!err)
        err = load_columns(kv, table, &meta, &then);
    if (!err)
        err = projection_init(projection, then, now, false);
    if (!err)
        err = trace_ids(kv, version, batch, ids);
    for (size_t i = 0; i < now->count && !err; i++)
        if (ids[i] != now->items[i].id)
            projection->origins[i] = column_set_find_id(then, ids[i]);
    column_set_release(then);
    memory_free(ids);
    return err;
}
