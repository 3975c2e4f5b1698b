#include "maintain/repair/table.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/phrase.h"
#include "gc/gc.h"
#include "maintain/repair/batches.h"
#include "maintain/repair/files.h"
#include "maintain/repair/rebuild.h"
#include "maintain/repair/rows.h"
#include "storage/block/manifest.h"
#include "storage/table/catalog.h"

struct table_mender {
    struct repair *repair;
    struct table *table;
    struct version *version;  /* as it was found */
    struct batch_meta newest; /* with the state that the repair leaves */
    struct batch_damage batches;
    struct row_damage rows;
    struct buffer message;
};

static int load_version(struct table_mender *mender)
{
    struct table *table = mender->table;
    struct block_index *blocks = NULL;

    int err = manifest_load(table->db, table->id, mender->newest.state.next_block, &blocks);
    if (!err)
        err = job_make_version(table, &mender->newest, blocks, &mender->version);
    block_index_release(blocks);
    return err;
}

static int give_up_table(struct table_mender *mender)
{
    struct table *table = mender->table;
    struct kv_key kv_key;

    repair_lose(mender->repair, table,
                "the whole table, since its definition or its list of columns is");

    const int err = gc_delete_table_records(table->db, table->id);
    return err ? err : kv_delete_all(table->db, kv_key_of(&kv_key, KEYSPACE_TABLE, table->id));
}

/* If it cannot be done, the rows are as they were, but no plan is. */
static int try_rebuilding(struct table_mender *mender)
{
    struct table *table = mender->table;
    struct table_state *state = &mender->newest.state;
    struct block_index *blocks = NULL;

    int err = rows_keep_only(table, mender->version->blocks);
    if (!err)
        err =
            rebuild_table(mender->repair, mender->version, &mender->batches.plans, state, &blocks);
    if (err == EUCLEAN) {
        job_report(&mender->repair->job, "%s: %s", slice_escape(slice_of(table->name)).string,
                   error_message());
        mender->batches.last_lost = mender->newest.number;
        return rows_keep_only(table, mender->version->blocks);
    }
    if (!err)
        err = rows_keep_only(table, blocks);
    block_index_release(blocks);
    if (err)
        return err;
    mender->rows.lacks_blocks = false;
    mender->rows.positions.count = 0;
    buffer_add_string(buffer_start_clause(&mender->message),
                      "its rows and plans were rebuilt from its files");
    repair_note(mender->repair, table, "%s", buffer_string(&mender->message));
    return batches_examine_again(table, &mender->batches);
}

static int give_up_rows(struct table_mender *mender)
{
    struct table_state *state = &mender->newest.state;
    struct block_index *blocks = NULL;

    int err = rows_give_up(mender->repair, mender->version, &mender->rows, &blocks);
    if (!err)
        err = rows_keep_only(mender->table, blocks);
    buffer_printf(
        buffer_start_clause(&mender->message), "it lost %s",
        phrase_count(state->rows.rows - block_index_stats(blocks).rows, "row", "rows").string);
    state->rows = block_index_stats(blocks);
    state->changed_in_digits = mender->rows.changed_in_digits;
    /* As after an erasure, whoever follows its changes must start again. */
    state->erased = mender->newest.number + 1;
    mender->batches.last_lost = mender->newest.number;
    block_index_release(blocks);
    return err;
}

/* What the batches before a reshape add to the views can be measured only by their plans. */
static int give_up_history(struct table_mender *mender, uint64_t last)
{
    struct table_state *state = &mender->newest.state;
    struct batch_meta meta;

    last = max(last, state->reshaped > state->first_batch ? state->reshaped : 0);
    last = state->undo_cursor.restore ? mender->newest.number : last;

    const int err = batch_load_meta(&meta, mender->table->db, mender->table->id, last);
    if (err)
        return err;
    repair_lose(mender->repair, mender->table,
                "the history of batches %" PRIu64 " to %" PRIu64 ", which have expired%s",
                state->first_batch, last,
                state->undo_cursor.restore ? ", and the rest of an undo" : "");
    buffer_printf(buffer_start_clause(&mender->message),
                  "the history up to batch %" PRIu64 " was lost", last);
    state->first_batch = last + 1;
    state->expired = meta.state.added;
    state->undo_cursor = (struct undo_cursor){0};
    return 0;
}

/* The next record that is there has the sums that a lost one had added to. */
static int find_last_lost(struct table_mender *mender, uint64_t *last)
{
    const struct number_list *plans = &mender->batches.plans;
    struct batch_meta meta;

    *last = max(mender->batches.last_lost, plans->count ? plans->items[plans->count - 1] : 0);

    const int err = batch_load_meta(&meta, mender->table->db, mender->table->id, *last);
    *last += !err && meta.status == STATUS_FAILED && *last < mender->newest.number;
    return err;
}

/* What the table has learned from its files it can learn again. */
static int give_up_blobs(struct table_mender *mender)
{
    const struct table *table = mender->table;
    struct inferred_state *inferred = &mender->newest.state.inferred;
    struct kv_key prefix;

    *inferred = (struct inferred_state){inferred->sequence_kinds, inferred->marker_was_seen};
    mender->batches.last_lost = mender->newest.number;
    return kv_delete_all(table->db, kv_key_of(&prefix, KEYSPACE_CHECKPOINT, table->id));
}

static int add_batch(struct kv *kv, void *context)
{
    const struct table_mender *mender = context;
    uint64_t reclaimed;

    int err = catalog_get_reclaimed(kv, mender->table, &reclaimed);
    if (!err)
        err = catalog_set_reclaimed(kv, mender->table, min(reclaimed, mender->newest.number + 1));
    return err ? err
               : job_add_batch(kv, mender->table->id, &mender->newest, "repair",
                               buffer_slice(&mender->message));
}

static void report_memories(struct table_mender *mender, bool lacks_blobs)
{
    struct repair *repair = mender->repair;
    const struct table *table = mender->table;

    if (lacks_blobs || repair_has_gap(repair, KEYSPACE_CHECKPOINT, table->id))
        repair_lose(repair, table,
                    "perhaps how much of each file was applied, so a log that is copied again may "
                    "load twice");
    if (repair_has_gap(repair, KEYSPACE_ERASED, table->id) &&
        kv_encoding(table->db) == SERIAL_TAGGED)
        repair_lose(repair, table, "perhaps which keys were erased");
}

/*
 * The numbers of lost batches are used again. So whoever reads a table's changes must start anew,
 * and a follower must not take its leader's next batches for those that it has had.
 */
static int prepare_for_reused_numbers(struct table_mender *mender)
{
    struct table_state *state = &mender->newest.state;
    struct follow_cursor *follow = &state->follow_cursor;
    struct kv_key prefix;
    uint64_t last = 0;

    if (mender->batches.may_lack_newest) {
        state->erased = mender->newest.number + 1;
        buffer_add_string(buffer_start_clause(&mender->message),
                          "any later batches were lost, so read since/0 again");
    }

    const int err = follow->leader
                        ? kv_last_number(mender->table->db,
                                         kv_key_of(&prefix, KEYSPACE_BATCH, follow->leader), &last)
                        : 0;
    if (err || !last || max(follow->cursor, follow->attached) <= last)
        return err;
    follow->cursor = min(follow->cursor, last);
    follow->attached = min(follow->attached, last);
    follow->cursor_at_attach = min(follow->cursor_at_attach, last);
    buffer_add_string(buffer_start_clause(&mender->message),
                      "it keeps the rows of batches that its leader has lost");
    repair_note(mender->repair, mender->table, "%s", buffer_string(&mender->message));
    return 0;
}

static int mend_contents(struct table_mender *mender)
{
    const struct table_state *state = &mender->newest.state;
    const bool lacks_blobs = repair_has_gap(mender->repair, KEYSPACE_META_BLOB, mender->table->id);
    uint64_t last_lost = 0;

    int err = rows_examine(mender->repair, mender->version, &mender->rows);
    if (!err && (rows_are_damaged(&mender->rows) || mender->batches.plans.count) &&
        state->first_batch == 1 && !mender->batches.last_lost && mender->newest.number)
        err = try_rebuilding(mender);
    if (!err && rows_are_damaged(&mender->rows))
        err = give_up_rows(mender);
    if (!err && lacks_blobs)
        err = give_up_blobs(mender);
    report_memories(mender, lacks_blobs);
    if (!err)
        err = find_last_lost(mender, &last_lost);
    if (!err && last_lost >= state->first_batch)
        err = give_up_history(mender, last_lost);
    if (!err)
        err = prepare_for_reused_numbers(mender);
    if (!err && lacks_blobs && !mender->message.size)
        buffer_add_string(&mender->message, "what it had learned from its files was lost");
    if (!err && (mender->message.size || mender->message.failed))
        err = mender->message.failed ? buffer_status(&mender->message)
                                     : kv_update(mender->table->db, add_batch, mender);
    return err ? err : files_mend(mender->repair, mender->version);
}

int table_mend(struct repair *repair, struct table *table)
{
    struct table_mender mender = {repair, table};

    int err = batches_mend(repair, table, &mender.newest, &mender.batches);
    if (!err) {
        err = load_version(&mender);
        err = err == EUCLEAN ? give_up_table(&mender) : err ? err : mend_contents(&mender);
    }
    version_release(mender.version);
    number_list_release(&mender.batches.plans);
    number_list_release(&mender.rows.positions);
    buffer_release(&mender.message);
    return err ? error_prefix(err, "table %s: ", slice_escape(slice_of(table->name)).string) : 0;
}
