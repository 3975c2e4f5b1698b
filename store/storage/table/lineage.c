#include "storage/table/lineage.h"

#include <errno.h>

#include "base/memory.h"

static int load_columns(const struct table *table, const struct batch_facts *facts,
                        struct layout **layout)
{
    return layout_load(table->db, table->id, facts->state.layout, layout);
}

/* Changes each id to that of the column whose values the restore put there, or to 0. */
static int trace_restore(const struct table *table, const struct batch_facts *restore,
                         const struct batch_facts *target, uint64_t *ids, size_t count)
{
    struct layout *from = NULL;
    struct layout *to = NULL;
    struct projection projection = {0};

    if (restore->state.layout == target->state.layout)
        return 0;
    int err = load_columns(table, target, &from);
    if (!err)
        err = load_columns(table, restore, &to);
    if (!err)
        err = projection_init(&projection, from, to, true);
    for (size_t i = 0; i < count && !err; i++) {
        size_t position = layout_find_id(to, ids[i]);
        size_t origin = position == NAME_UNKNOWN ? NAME_UNKNOWN : projection.origins[position];

        ids[i] = origin == NAME_UNKNOWN ? 0 : from->columns[origin].id;
    }
    projection_release(&projection);
    layout_release(from);
    layout_release(to);
    return err;
}

/* An undo keeps the columns that it finds, so the way back goes on from just before it. */
static int trace_ids(const struct version *version, uint64_t batch, uint64_t *ids)
{
    const struct table *table = version->table;
    uint64_t number = version_state(version)->last_restore;

    while (number > batch) {
        struct batch_facts restore;
        struct batch_facts earlier;

        int err = batch_load_facts(&restore, table->db, table->id, number);
        if (err)
            return err;

        bool is_plain = !restore.undo && restore.restored >= batch;
        err = batch_load_facts(&earlier, table->db, table->id,
                               is_plain ? batch_previous_in_effect(&restore) : number - 1);
        if (!err && is_plain)
            err = trace_restore(table, &restore, &earlier, ids, version->layout->count);
        if (err)
            return err;
        number = earlier.state.last_restore;
    }
    return 0;
}

int lineage_trace(const struct version *version, uint64_t batch, struct projection *projection)
{
    const struct table *table = version->table;
    const struct layout *now = version->layout;
    uint64_t *ids = memory_zeroed(now->count, sizeof *ids);
    struct layout *then = NULL;
    struct batch_facts facts;

    if (!ids)
        return ENOMEM;
    for (size_t i = 0; i < now->count; i++)
        ids[i] = now->columns[i].id;

    int err = batch_load_facts(&facts, table->db, table->id, batch);
    if (!err)
        err = load_columns(table, &facts, &then);
    if (!err)
        err = projection_init(projection, then, now, false);
    if (!err)
        err = trace_ids(version, batch, ids);
    for (size_t i = 0; i < now->count && !err; i++)
        if (ids[i] != now->columns[i].id)
            projection->origins[i] = layout_find_id(then, ids[i]);
    layout_release(then);
    memory_free(ids);
    return err;
}
