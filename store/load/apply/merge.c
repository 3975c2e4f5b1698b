#include "load/apply/merge.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "base/thresholds.h"
#include "load/apply/apply.h"

enum {
    PREFETCH_MIN_BLOCKS_PER_ROW = 8,
    IDS_AT_ONCE = 4096, /* so that each thread's blocks lie together in LMDB */
};

struct merging {
    const struct merge_request *request;
    struct apply_context applying;
    pthread_mutex_t key_range_lock;
    bool is_over; /* under that lock: a thread has failed, or the only key range is taken */
};

/* One thread's part in a merge. */
struct merger {
    const struct merge_request *request;
    const struct version *base;
    struct applier applier;
    struct merge_room room;
    struct block block;
    bool visits_all; /* the entries of that block */
    struct key_range key_range;
    struct sort_item winner; /* the next winner; its row is NULL at the end of the key range */
    /* For a key that the table lacks. Zeroing one for each key would stall the reads of it. */
    struct entry absent;
};

static ALWAYS_INLINE void take_winner(struct merger *merger)
{
    const struct sort_list before = merger->key_range.rows;

    merger->winner =
        before.count ? sort_list_take_winner(&merger->key_range.rows) : (struct sort_item){0};
    merger->room.rows = sort_list_taken(before, merger->key_range.rows);
}

static ALWAYS_INLINE int decide(struct merger *merger, const struct entry *stored, bool has_winner)
{
    const struct merge_request *request = merger->request;
    struct merge_result result;

    merge_result_init(&result, stored);
    int err = request->rule(request->context, stored, has_winner ? &merger->winner : NULL,
                            &merger->room, &result);
    merger->applier.soft_deleted += result.is_soft_deleted;
    if (!err && result.is_decided)
        err = applier_decide(&merger->applier, stored, &result);
    else if (!err && stored->batch)
        err = block_writer_keep(&merger->applier.writer, stored);
    if (has_winner)
        take_winner(merger);
    return err;
}

/* Decides the winners below `limit`, whose keys the table lacks. An empty limit means no limit. */
static ALWAYS_INLINE int decide_new_keys(struct merger *merger, struct slice limit,
                                         bool *is_at_limit)
{
    *is_at_limit = false;
    while (merger->winner.row) {
        struct slice key = sort_row_key(merger->winner.row);
        int order = limit.size ? slice_compare(key, limit) : -1;

        if (order >= 0) {
            *is_at_limit = order == 0;
            return 0;
        }
        merger->absent.key = key;

        int err = decide(merger, &merger->absent, true);
        if (err)
            return err;
    }
    return 0;
}

/* Whether the rest of a block, which ends before `limit`, is sure to stay as it is. */
static bool is_done_with_block(const struct merger *merger, struct slice limit)
{
    return !merger->visits_all && !block_writer_needs_all(&merger->applier.writer) &&
           (!merger->winner.row ||
            (limit.size && slice_compare(sort_row_key(merger->winner.row), limit) >= 0));
}

static int merge_entries(struct merger *merger, bool is_shared, struct slice limit)
{
    const struct key_range *key_range = &merger->key_range;
    struct entry stored;
    int err = 0;

    while (!err && block_next(&merger->block, &stored)) {
        bool has_winner;

        if (is_shared && slice_compare(stored.key, key_range->from) < 0)
            continue;
        if (is_shared && key_range->to.size && slice_compare(stored.key, key_range->to) >= 0)
            break;
        err = decide_new_keys(merger, stored.key, &has_winner);
        if (!err && (has_winner || merger->visits_all))
            err = decide(merger, &stored, has_winner);
        else if (!err)
            err = block_writer_keep(&merger->applier.writer, &stored);
        if (has_winner && is_done_with_block(merger, limit))
            break;
    }
    return err;
}

/* Whether the batch's rows below `limit` number more than half of the block's rows. */
static bool has_rows_for_most(const struct merger *merger, const struct block_ref *block,
                              struct slice limit)
{
    const struct sort_list rows = merger->key_range.rows;
    const size_t half = block->stats.rows / 2;

    return half < rows.count &&
           (!limit.size || slice_compare(sort_row_key(rows.items[half].row), limit) < 0);
}

/* Where the keys of a block end; empty for the last. */
static struct slice find_limit(const struct block_index *blocks, size_t position)
{
    return position + 1 < block_index_count(blocks)
               ? block_index_at(blocks, position + 1)->first_key
               : (struct slice){0};
}

static bool must_visit(const struct merger *merger, size_t position)
{
    const struct merge_request *request = merger->request;
    const struct block_index *blocks = merger->base->blocks;

    return request->visits_all &&
           (!request->may_visit || !blocks ||
            request->may_visit(request->context, block_index_at(blocks, position)->first_key,
                               find_limit(blocks, position)));
}

/* A block that two key ranges share is replaced by both, each writing its own part. */
static int merge_block(struct merger *merger, size_t position, bool is_shared)
{
    const struct block_index *blocks = merger->base->blocks;
    const struct table *table = merger->base->table;
    struct block_writer *writer = &merger->applier.writer;
    const struct slice next_block = find_limit(blocks, position);
    bool is_at_limit;

    int err = blocks ? block_load(&merger->block, merger->applier.shared->writers.txn->kv,
                                  table->id, block_index_at(blocks, position))
                     : 0;
    if (!err && merger->request->writes_rows)
        err = block_writer_enter(writer, position, blocks ? &merger->block : NULL, is_shared);
    if (!err && blocks && merger->request->writes_rows &&
        has_rows_for_most(merger, block_index_at(blocks, position), next_block))
        block_writer_expect_most(writer);
    if (!err && blocks)
        err = merge_entries(merger, is_shared, next_block);
    if (!err)
        err = decide_new_keys(merger, next_block, &is_at_limit);
    return err || !merger->request->writes_rows ? err : block_writer_leave(writer);
}

/* Asks the disk for a sparse batch's blocks up front, rather than waiting for each in turn. */
static void prefetch_blocks(const struct merger *merger, size_t block_count)
{
    const struct sort_list rows = merger->key_range.rows;
    const struct block_index *blocks = merger->base->blocks;
    const struct table *table = merger->base->table;
    size_t last = SIZE_MAX;

    if (merger->request->visits_all || rows.count < 2 ||
        rows.count > block_count / PREFETCH_MIN_BLOCKS_PER_ROW)
        return;
    for (size_t i = 0; i < rows.count; i++) {
        size_t position = block_index_find(blocks, sort_row_key(rows.items[i].row));

        if (position != last)
            block_prefetch(merger->applier.shared->writers.txn->kv, table->id,
                           block_index_at(blocks, position));
        last = position;
    }
}

static int merge_key_range(struct merger *merger)
{
    const struct block_index *blocks = merger->base->blocks;
    const struct key_range *key_range = &merger->key_range;
    size_t first = key_range->from.size ? block_index_find(blocks, key_range->from) : 0;
    size_t last = key_range->to.size ? block_index_find(blocks, key_range->to)
                                     : max(block_index_count(blocks), 1) - 1;
    int err = 0;

    prefetch_blocks(merger, last + 1 - first);
    take_winner(merger);
    for (size_t position = first; !err && position <= last;) {
        bool is_shared =
            (position == first && key_range->from.size) || (position == last && key_range->to.size);

        merger->visits_all = must_visit(merger, position);
        if (is_shared || merger->visits_all) {
            err = merge_block(merger, position++, is_shared && blocks);
            continue;
        }

        size_t wanted = merger->winner.row
                            ? block_index_find(blocks, sort_row_key(merger->winner.row))
                            : last + !key_range->to.size;
        if (wanted > position)
            position = merger->request->visits_all ? position + 1 : wanted;
        else
            err = merge_block(merger, position++, false);
    }
    return err ? err : applier_flush(&merger->applier);
}

static int next_key_range(struct merging *merging, struct key_range *key_range, int outcome,
                          bool *found)
{
    int err = outcome;

    *found = false;
    pthread_mutex_lock(&merging->key_range_lock);
    if (!err && !merging->is_over) {
        *found = true;
        if (merging->request->winners)
            err = dedupe_next_key_range(merging->request->winners, key_range, found);
    }
    merging->is_over |= err || !merging->request->winners;
    pthread_mutex_unlock(&merging->key_range_lock);
    return err;
}

static int merge_key_ranges(void *context)
{
    struct merging *merging = context;
    const struct version *walked = merging->request->walked;
    struct merger merger = {.request = merging->request,
                            .base = walked ? walked : merging->applying.writers.txn->base};
    bool found;
    int err = 0;

    applier_init(&merger.applier, &merging->applying);
    while (!(err = next_key_range(merging, &merger.key_range, err, &found)) && found) {
        err = key_range_sort(&merger.key_range);
        if (!err)
            err = merge_key_range(&merger);
        key_range_clear(&merger.key_range);
    }
    if (!err)
        err = applier_finish(&merger.applier);
    applier_release(&merger.applier);
    merge_room_release(&merger.room);
    block_release(&merger.block);
    key_range_release(&merger.key_range);
    return err;
}

static int compare_edits(const void *a, const void *b)
{
    const struct block_index_edit *first = a;
    const struct block_index_edit *second = b;

    if (first->position != second->position)
        return first->position < second->position ? -1 : 1;
    return slice_compare(first->added.first_key, second->added.first_key);
}

int merge_run(struct table_txn *txn, const struct merge_request *request)
{
    const struct dedupe *winners = request->winners;
    bool is_large = winners && (winners->sort_buffer.runs.count ||
                                winners->sort_buffer.count >= thresholds.sample);
    const struct budget *budget = &txn->table->store->budget;
    struct bulk_writer bulk_writer = {txn->kv, budget->buffer_size};
    struct merging merging = {
        .request = request,
        .applying = {.writers = {.txn = txn,
                                 .bulk_writer = &bulk_writer,
                                 .next_block = txn_state(txn)->next_block,
                                 .ids_at_once = is_large ? IDS_AT_ONCE : 1},
                     .writes_rows = request->writes_rows,
                     .is_large = is_large,
                     .keeps_new_rows =
                         (winners && !is_large) || !request->writes_rows || request->may_be_held,
                     .wants_digest = request->wants_digest,
                     .new_keys = request->new_keys},
    };

    /* More threads than processors, since some wait to read blocks, or for their next key range. */
    size_t threads =
        is_large && !kv_is_update(txn->kv) ? min(parallel_processors() + 2, budget->threads) : 1;
    if (threads > 1)
        trace_path("merge threads");
    int err = bulk_writer_finish(&bulk_writer, parallel_run(threads, merge_key_ranges, &merging));
    txn_state(txn)->next_block = merging.applying.writers.next_block;
    if (!err && txn->edit_count)
        qsort(txn->edits, txn->edit_count, sizeof *txn->edits, compare_edits);
    return err;
}
