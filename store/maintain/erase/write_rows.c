#include "maintain/erase/write_rows.h"

#include "base/memory.h"
#include "maintain/erase/search_rows.h"
#include "storage/block/manifest.h"
#include "storage/table/history_cursor.h"
#include "storage/table/key_list.h"
#include "storage/table/remembered.h"

enum {
    KEYS_IN_AN_UPDATE = 65536
};

/* Goes back through a key's entries. `shrinkages` may be NULL. */
static int walk_key(struct history_cursor *history, struct entry *entry,
                    struct shrinkages *shrinkages, struct buffer *highest)
{
    const uint64_t first = version_state(history->version)->first_batch;
    uint64_t until = version_number(history->version) + 1;

    for (highest->size = 0; entry->batch;) {
        if (slice_compare(remembered_sequence(entry->sequence), buffer_slice(highest)) > 0)
            buffer_set(highest, remembered_sequence(entry->sequence));
        if (shrinkages && row_is_live(&entry->row)) {
            const struct csv_stats stats =
                csv_stats_of_line(entry->row.text.size, entry->row.fields);

            csv_stats_add(&shrinkages->items[max(entry->batch, first) - first].rows, stats);
            csv_stats_subtract(&shrinkages->items[until - first].rows, stats);
        }
        if (entry->batch < first)
            break;
        until = entry->batch;

        const int err = history_seek_as_of(history, entry, until - 1);
        if (err)
            return err;
    }
    return buffer_status(highest);
}

int rows_measure(struct member *member, struct shrinkages *shrinkages)
{
    struct history_cursor history;
    struct buffer highest = {0};

    shrinkages->first = version_state(member->version)->first_batch;
    shrinkages->items = memory_zeroed(version_number(member->version) + 2 - shrinkages->first,
                                      sizeof *shrinkages->items);
    history_init(&history, member->table->db, member->version);

    int err = shrinkages->items ? 0 : ENOMEM;
    for (size_t i = 0; i < member->keys.count && !err; i++) {
        struct entry entry;

        err = history_find(&history, member->keys.items[i], &entry);
        if (err)
            break;
        member->known_keys += entry.batch != 0;
        member->live_rows += row_is_live(&entry.row);
        shrinkages->changed_in_digits +=
            row_is_live(&entry.row) ? number_digits(entry.row.changed_in) : 0;
        err = walk_key(&history, &entry, shrinkages, &highest);
    }
    history_release(&history);
    buffer_release(&highest);
    return err;
}

struct row_writer {
    struct erasure *erasure;
    const struct member *member;
    struct history_cursor history; /* gives today's columns */
    struct buffer write_batch;
    struct buffer room;
    size_t remembered; /* how many of the keys are */

    /* About the plan or the key list in hand. */
    struct kv_key prefix;
    struct buffer last_key; /* of the chunk before */
    struct batch_meta meta;
    struct shrinkage *shrinkage;
    struct definition *definition;
    struct column_set *columns;
    struct history_cursor then; /* gives those */
    struct plan_matcher matcher;
    bool has_own_keys; /* it was not applied, and the table has no key */
};

static int remember_some(struct kv *kv, void *context)
{
    struct row_writer *writer = context;
    const struct slice_set *keys = &writer->member->keys;
    int err = 0;

    for (const size_t end = min(keys->count, writer->remembered + KEYS_IN_AN_UPDATE);
         writer->remembered < end && !err; writer->remembered++) {
        const struct slice key = keys->items[writer->remembered];
        struct entry entry;

        err = history_find(&writer->history, key, &entry);
        if (!err)
            err = walk_key(&writer->history, &entry, NULL, &writer->room);
        if (!err)
            err = erased_keys_put(kv, writer->member->table->id, key, buffer_slice(&writer->room));
    }
    return err;
}

/* Whether an erased key may lie from `first` to `last`, of which an empty one means no limit. */
static bool may_have_erased(const struct member *member, struct slice first, struct slice last)
{
    const size_t next = slice_set_seek(&member->keys, first);

    if (member->keys.count && version_schema(member->version)->versions &&
        (!last.size || key_is_of_version(last)))
        return true;
    return next < member->keys.count &&
           (!last.size || slice_compare(member->keys.items[next], last) <= 0);
}

static int copy_block_record(struct row_writer *writer, uint64_t id)
{
    const struct table *table = writer->member->table;
    struct kv_key kv_key;

    const int err =
        kv_need(table->db, kv_key_in(&kv_key, KEYSPACE_BLOCK, table->id, id), &writer->room);
    return err ? err
               : copier_put(&writer->erasure->copier, kv_key_slice(&kv_key),
                            buffer_slice(&writer->room));
}

static int copy_block(struct row_writer *writer, const struct block_ref *ref)
{
    struct copier *copier = &writer->erasure->copier;

    int err = copy_block_record(writer, ref->id);
    if (!err && ref->base)
        err = copy_block_record(writer, ref->base);
    manifest_add(copier->db, &copier->small_records, writer->member->table->id, ref);
    return err;
}

/* The new block is whole, since the base of a delta has the key too. */
static int rewrite_block(struct row_writer *writer, const struct block_ref *ref)
{
    const struct table *table = writer->member->table;
    struct copier *copier = &writer->erasure->copier;
    struct block block = {0};
    struct entry entry;

    int err = block_load(&block, table->db, table->id, ref);
    struct block_builder builder = {copier->db, block.default_batch};
    while (!err && block_next(&block, &entry))
        if (!member_erases(writer->member, entry.key))
            err = block_builder_add(&builder, &entry);
    if (!err && builder.count) {
        buffer_set(&writer->room, block_builder_first_key(&builder));

        const struct block_ref whole = {
            ref->id, 0, buffer_slice(&writer->room),
            block_builder_cut(&builder, SIZE_MAX, table->id, ref->id, &writer->write_batch)};
        manifest_add(copier->db, &copier->small_records, table->id, &whole);
        err = writer->room.failed ? buffer_status(&writer->room)
                                  : copier_send(copier, &writer->write_batch);
    }
    block_builder_release(&builder);
    block_release(&block);
    return err;
}

static int write_blocks(struct row_writer *writer)
{
    const struct block_index *blocks = writer->member->version->blocks;
    const size_t count = block_index_count(blocks);
    int err = 0;

    progress_start(&writer->erasure->job.progress, "copying rows", count);
    for (size_t position = 0; position < count && !err; position++) {
        const struct block_ref *ref = block_index_at(blocks, position);
        const struct slice limit = position + 1 < count
                                       ? block_index_at(blocks, position + 1)->first_key
                                       : (struct slice){0};

        err = may_have_erased(writer->member, ref->first_key, limit) ? rewrite_block(writer, ref)
                                                                     : copy_block(writer, ref);
    }
    return err;
}

static bool erases_decision(struct row_writer *writer, const struct decision *decision)
{
    const struct batch_meta *meta = &writer->meta;

    if (!writer->has_own_keys)
        return member_erases(writer->member, decision->key);
    if (meta->kind != BATCH_DELIVERY)
        return (decision->previous && decision->previous < meta->number &&
                member_erases(writer->member, decision->key)) ||
               plan_matcher_wants(&writer->matcher, decision);

    const struct marks place = marks_place_of(&meta->range);
    const struct marks *marks = erasure_find_marks(writer->erasure, &place);
    const uint64_t first_ordinal = meta->state.next_ordinal - meta->range.before.lines - 1;
    const uint64_t line =
        meta->range.parts ? slice_word(decision->key.data) - first_ordinal : decision->line;
    return (marks && number_list_has(&marks->places, line)) ||
           plan_matcher_wants(&writer->matcher, decision);
}

static int count_change(struct history_cursor *history, uint64_t batch,
                        const struct decision *decision, struct view_sizes *sizes)
{
    struct row before;
    struct row after;
    const int err = history_change(history, batch, decision, &before, &after);

    if (!err)
        view_sizes_count_change(sizes, batch, &before, &after);
    return err;
}

static int count_decision(struct row_writer *writer, const struct decision *decision)
{
    struct shrinkage *shrinkage = writer->shrinkage;

    shrinkage->plan.bytes += decision_line_size(decision, writer->definition);
    if (decision->action != ACTION_RESHAPE)
        shrinkage->plan.fingerprint +=
            decision_fingerprint(decision, decision_hash(decision, writer->definition));
    if (!decision->changes_row || writer->meta.status != STATUS_APPLIED)
        return 0;

    const int err = count_change(&writer->then, writer->meta.number, decision, &shrinkage->own);
    return err ? err
               : count_change(&writer->history, writer->meta.number, decision, &shrinkage->now);
}

/* It is then no delta, since that counts the keys of a list which has lost some. */
static int rewrite_plan_chunk(struct row_writer *writer)
{
    const struct table *table = writer->member->table;
    struct plan_writer out = {table->id, writer->meta.number, &writer->write_batch};
    struct plan_reader in = {0};
    bool found;

    plan_reader_start(&in, table->db, table->id, writer->meta.number);

    int err = plan_reader_load_after(&in, buffer_slice(&writer->last_key), &found);
    for (const struct decision *decision; !err && (decision = plan_reader_next(&in));)
        err = erases_decision(writer, decision) ? count_decision(writer, decision)
                                                : plan_writer_add(&out, decision);
    if (!err)
        err = plan_writer_flush(&out);
    plan_reader_release(&in);
    plan_writer_release(&out);
    return err;
}

static int rewrite_list_chunk(struct row_writer *writer, struct slice last)
{
    const struct table *table = writer->member->table;
    struct key_list_writer out = {table->id, writer->meta.number, &writer->write_batch};
    struct key_list_reader in = {table->db, table->id, writer->meta.number};

    buffer_add_char(&writer->last_key, '\0');

    int err = writer->last_key.failed ? buffer_status(&writer->last_key)
                                      : key_list_reader_seek(&in, buffer_slice(&writer->last_key));
    while (!err && in.key.size && slice_compare(prefixed_key_slice(&in.key), last) <= 0) {
        if (!member_erases(writer->member, prefixed_key_slice(&in.key)))
            err = key_list_writer_add(&out, prefixed_key_slice(&in.key), in.line);
        if (!err)
            err = key_list_reader_next(&in);
    }
    if (!err)
        err = key_list_writer_flush(&out);
    key_list_reader_release(&in);
    key_list_writer_release(&out);
    return err;
}

static int write_chunk(void *context, struct slice last, struct slice record)
{
    struct row_writer *writer = context;
    struct copier *copier = &writer->erasure->copier;
    struct kv_key kv_key = writer->prefix;
    int err;

    kv_key_add_bytes(&kv_key, last);
    if (writer->has_own_keys ||
        may_have_erased(writer->member, buffer_slice(&writer->last_key), last)) {
        err = kv_key.data[0] == KEYSPACE_PLAN ? rewrite_plan_chunk(writer)
                                              : rewrite_list_chunk(writer, last);
        err = err ? err : copier_send(copier, &writer->write_batch);
    } else {
        err = copier_put(copier, kv_key_slice(&kv_key), record);
    }
    buffer_set(&writer->last_key, last);
    return err ? err : buffer_status(&writer->last_key);
}

static int write_chunks(struct row_writer *writer, enum keyspace space)
{
    const struct table *table = writer->member->table;

    writer->last_key.size = 0;
    return kv_scan_all(table->db, kv_key_in(&writer->prefix, space, table->id, writer->meta.number),
                       write_chunk, writer);
}

static int write_plan(struct row_writer *writer, uint64_t number)
{
    const struct table *table = writer->member->table;
    const struct table_state *state = &writer->meta.state;

    writer->matcher = (struct plan_matcher){0};
    history_init(&writer->then, table->db, writer->member->version);

    int err = batch_load_meta(&writer->meta, table->db, table->id, number);
    if (!err)
        err = definition_load(table->db, table->id, state->definition, &writer->definition);
    if (!err)
        err = column_set_load(table->db, table->id, state->columns, &writer->columns);
    writer->then.columns = writer->columns;
    writer->then.reshaped = state->reshaped;
    writer->has_own_keys = writer->meta.status != STATUS_APPLIED && !member_has_key(writer->member);
    if (!err && writer->has_own_keys)
        err = plan_matcher_start(&writer->matcher, writer->erasure, writer->member, &writer->meta);
    if (!err)
        err = write_chunks(writer, KEYSPACE_PLAN);
    history_release(&writer->then);
    column_set_release(writer->columns);
    definition_release(writer->definition);
    writer->columns = NULL;
    writer->definition = NULL;
    return plan_matcher_finish(&writer->matcher, err);
}

static int write_key_lists(struct row_writer *writer)
{
    struct number_list ids = {0};

    int err = key_list_find_all(writer->member->table->db, writer->member->table->id, &ids);
    writer->has_own_keys = false;
    for (size_t i = 0; i < ids.count && !err; i++) {
        writer->meta.number = ids.items[i];
        err = write_chunks(writer, KEYSPACE_KEY_LIST_CHUNK);
    }
    number_list_release(&ids);
    return err;
}

int rows_write(struct erasure *erasure, const struct member *member, struct shrinkages *shrinkages)
{
    struct row_writer writer = {erasure, member};

    history_init(&writer.history, member->table->db, member->version);

    int err = write_blocks(&writer);
    progress_start(&erasure->job.progress, "copying history", 0);
    for (uint64_t number = shrinkages->first; number <= version_number(member->version) && !err;
         number++) {
        writer.shrinkage = &shrinkages->items[number - shrinkages->first];
        err = write_plan(&writer, number);
    }
    if (!err)
        err = write_key_lists(&writer);
    while (!err && member_has_key(member) && writer.remembered < member->keys.count)
        err = kv_update(erasure->copier.db, remember_some, &writer);
    history_release(&writer.history);
    buffer_release(&writer.write_batch);
    buffer_release(&writer.room);
    buffer_release(&writer.last_key);
    return err;
}
