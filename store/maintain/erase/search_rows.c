#include "maintain/erase/search_rows.h"

#include "storage/table/remembered.h"

static int search_entry(struct matcher *matcher, struct member *member, const struct entry *entry)
{
    struct slice sequence;

    if (row_is_live(&entry->row))
        return matcher_wants_row(matcher, entry->row.text)
                   ? slice_set_add(&member->keys, entry->key)
                   : 0;
    if (!member_has_key(member) || !key_is_of_version(entry->key) ||
        !matcher_wants_row(matcher, remembered_unpack(entry->sequence).cells))
        return 0;
    return slice_set_add(&member->keys, definition_split_version_key(member->version->definition,
                                                                     entry->key, &sequence));
}

/* A tombstone has only its key, and once its past has expired nothing else tells whose it is. */
static int search_key(struct matcher *matcher, struct member *member, struct slice key,
                      struct buffer *room)
{
    room->size = 0;
    definition_add_key(member->version->definition, key, room);
    return matcher_wants_row(matcher, buffer_slice(room)) ? slice_set_add(&member->keys, key)
                                                          : buffer_status(room);
}

static int list_key_columns(const struct member *member, struct column_set **columns)
{
    const struct column_set *all = member->version->columns;
    const struct name_list *key = &version_schema(member->version)->key;

    int err = column_set_new(all, columns);
    for (size_t i = 0; i < key->count && !err; i++) {
        const size_t index = name_index_find(&all->names, slice_of(key->items[i]));

        err = column_set_add(*columns, index < all->count
                                           ? all->items[index]
                                           : (struct column){.name = slice_of(key->items[i])});
    }
    return err;
}

static int search_blocks(struct erasure *erasure, struct member *member)
{
    const struct block_index *blocks = member->version->blocks;
    struct matcher of_rows = {erasure, member};
    struct matcher of_keys = {erasure, member};
    struct column_set *key_columns = NULL;
    struct buffer room = {0};
    struct block block = {0};
    struct entry entry;

    int err = list_key_columns(member, &key_columns);
    matcher_use_columns(&of_rows, member->version->columns);
    if (!err)
        matcher_use_columns(&of_keys, key_columns);
    progress_start(&erasure->job.progress, "searching rows", block_index_count(blocks));
    for (size_t position = 0; position < block_index_count(blocks) && !err; position++) {
        err = block_load(&block, member->table->db, member->table->id,
                         block_index_at(blocks, position));
        while (!err && block_next(&block, &entry))
            err = row_is_live(&entry.row) || !member_has_key(member) || key_is_of_version(entry.key)
                      ? search_entry(&of_rows, member, &entry)
                      : search_key(&of_keys, member, entry.key, &room);
        progress_add(&erasure->job.progress, 1);
    }
    block_release(&block);
    buffer_release(&room);
    column_set_release(key_columns);
    return matcher_finish(&of_rows, matcher_finish(&of_keys, err));
}

static int use_columns(struct matcher *matcher, const struct table *table, uint64_t id)
{
    struct column_set *columns;
    const int err = column_set_load(table->db, table->id, id, &columns);

    if (!err)
        matcher_use_columns(matcher, columns);
    column_set_release(columns);
    return err;
}

int plan_matcher_start(struct plan_matcher *matcher, const struct erasure *erasure,
                       const struct member *member, const struct batch_meta *meta)
{
    const struct table *table = member->table;
    struct batch_meta before;

    matcher->before = matcher->after = (struct matcher){erasure, member};

    int err = batch_load_meta(&before, table->db, table->id, meta->number - 1);
    if (!err)
        err = use_columns(&matcher->before, table,
                          meta->planned_columns ? meta->planned_columns : before.state.columns);
    return err ? err
               : use_columns(&matcher->after, table,
                             meta->planned_columns ? meta->planned_columns : meta->state.columns);
}

bool plan_matcher_wants(struct plan_matcher *matcher, const struct decision *decision)
{
    return (row_is_live(&decision->before) &&
            matcher_wants_row(&matcher->before, decision->before.text)) ||
           (decision->has_after && matcher_wants_row(&matcher->after, decision->after.text));
}

int plan_matcher_finish(struct plan_matcher *matcher, int outcome)
{
    return matcher_finish(&matcher->before, matcher_finish(&matcher->after, outcome));
}

static int search_plan(const struct erasure *erasure, struct member *member,
                       const struct batch_meta *meta)
{
    struct plan_reader reader = {.wants_changes = true};
    struct plan_matcher matcher;

    plan_reader_start(&reader, member->table->db, member->table->id, meta->number);

    int err = plan_matcher_start(&matcher, erasure, member, meta);
    for (bool has_chunk = true; has_chunk && !err;) {
        err = plan_reader_load_after(&reader, buffer_slice(&reader.last_key), &has_chunk);
        for (const struct decision *decision; !err && (decision = plan_reader_next(&reader));)
            if (plan_matcher_wants(&matcher, decision))
                err = slice_set_add(&member->keys, decision->key);
    }
    plan_reader_release(&reader);
    return plan_matcher_finish(&matcher, err);
}

int search_rows(struct erasure *erasure, struct member *member)
{
    const uint64_t first = version_state(member->version)->first_batch;
    const uint64_t last = version_number(member->version);

    int err = search_blocks(erasure, member);
    progress_start(&erasure->job.progress, "searching history", last + 1 - first);
    for (uint64_t number = first; number <= last && !err; number++) {
        struct batch_meta meta;

        err = batch_load_meta(&meta, member->table->db, member->table->id, number);
        /* Without a key, a plan that was not applied has numbers that later rows have taken. */
        if (!err && (meta.status == STATUS_APPLIED || member_has_key(member)))
            err = search_plan(erasure, member, &meta);
        progress_add(&erasure->job.progress, 1);
    }
    slice_set_sort(&member->keys);
    return err;
}
