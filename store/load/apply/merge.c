#include "load/apply/merge.h"

#include <stdlib.h>

#include "base/parallel.h"
#include "load/apply/apply.h"

enum {
    ROWS_WORTH_THREADS = 4096,
    BLOCKS_TO_A_SCATTERED_ROW = 8,
    IDS_AT_ONCE = 4096, /* so that each thread's blocks lie together in LMDB */
};

struct merging {
    const struct merge_request *request;
    struct applying applying;
    pthread_mutex_t slice_lock;
    bool is_over; /* under that lock: a thread has failed, or the only slice is taken */
};

/* One thread's part in a merge. */
struct merger {
    const struct merge_request *request;
    const struct version *base;
    struct applier applier;
    struct verdict_room room;
    struct block block;
    struct slice slice;
    struct staged_item winner; /* the next; it has no row when the slice has run out */
};

static IN_LINE void take_winner(struct merger *merger)
{
    merger->winner = merger->slice.rows.count ? staged_take_winner(&merger->slice.rows)
                                              : (struct staged_item){0};
}

static IN_LINE int decide(struct merger *merger, const struct entry *stored, bool has_winner)
{
    const struct merge_request *request = merger->request;
    struct verdict verdict;

    verdict_init(&verdict, stored);
    int err = request->rule(request->context, stored, has_winner ? &merger->winner : NULL,
                            &merger->room, &verdict);
    merger->applier.soft_deleted += verdict.is_soft_deleted;
    if (!err && verdict.is_decided)
        err = applier_decide(&merger->applier, stored, &verdict);
    else if (!err && stored->batch)
        err = editor_keep(&merger->applier.editor, stored);
    if (has_winner)
        take_winner(merger);
    return err;
}

/* Decides the winners before `limit`, which the table lacks. An empty limit is after all. */
static IN_LINE int decide_new_keys(struct merger *merger, struct text limit, bool *is_at_limit)
{
    *is_at_limit = false;
    while (merger->winner.row) {
        struct text key = staged_key(merger->winner.row);
        int order = limit.size ? text_compare(key, limit) : -1;

        if (order >= 0) {
            *is_at_limit = order == 0;
            return 0;
        }
        int err = decide(merger, &(struct entry){.key = key}, true);
        if (err)
            return err;
    }
    return 0;
}

/* Whether the rest of a block, which ends before `limit`, is sure to stay as it is. */
static bool is_done_with_block(const struct merger *merger, struct text limit)
{
    return !merger->request->visits_all && !editor_needs_all(&merger->applier.editor) &&
           (!merger->winner.row ||
            (limit.size && text_compare(staged_key(merger->winner.row), limit) >= 0));
}

static int merge_entries(struct merger *merger, bool is_shared, struct text limit)
{
    const struct slice *slice = &merger->slice;
    struct entry stored;
    int err = 0;

    while (!err && block_next(&merger->block, &stored)) {
        bool has_winner;

        if (is_shared && text_compare(stored.key, slice->from) < 0)
            continue;
        if (is_shared && slice->to.size && text_compare(stored.key, slice->to) >= 0)
            break;
        err = decide_new_keys(merger, stored.key, &has_winner);
        if (!err && (has_winner || merger->request->visits_all))
            err = decide(merger, &stored, has_winner);
        else if (!err)
            err = editor_keep(&merger->applier.editor, &stored);
        if (has_winner && is_done_with_block(merger, limit))
            break;
    }
    return err;
}

/* Whether at least half as many rows come before `limit` as a block has. */
static bool has_rows_for_most(const struct merger *merger, const struct block_ref *block,
                              struct text limit)
{
    const struct staged_list rows = merger->slice.rows;
    const size_t half = block->tally.rows / 2;

    return half < rows.count &&
           (!limit.size || text_compare(staged_key(rows.items[half].row), limit) < 0);
}

/* A block that two slices share is replaced by both, each writing its own part. */
static int merge_block(struct merger *merger, size_t position, bool is_shared)
{
    const struct tree *tree = merger->base->tree;
    const struct table *table = merger->base->table;
    struct editor *editor = &merger->applier.editor;
    struct text next_block = {0};
    bool is_at_limit;

    if (position + 1 < tree_count(tree))
        next_block = tree_at(tree, position + 1)->first_key;

    int err = tree ? block_load(&merger->block, table->db, table->id, tree_at(tree, position)) : 0;
    if (!err && merger->request->writes_rows)
        err = editor_enter(editor, position, tree ? &merger->block : NULL, is_shared);
    if (!err && tree && merger->request->writes_rows &&
        has_rows_for_most(merger, tree_at(tree, position), next_block))
        editor_expect_most(editor);
    if (!err && tree)
        err = merge_entries(merger, is_shared, next_block);
    if (!err)
        err = decide_new_keys(merger, next_block, &is_at_limit);
    return err || !merger->request->writes_rows ? err : editor_leave(editor);
}

/* Has the disk read scattered blocks all at once, and not each when its turn comes. */
static void prefetch_blocks(const struct merger *merger, size_t blocks)
{
    const struct staged_list rows = merger->slice.rows;
    const struct tree *tree = merger->base->tree;
    const struct table *table = merger->base->table;
    size_t last = SIZE_MAX;

    if (merger->request->visits_all || rows.count < 2 ||
        rows.count > blocks / BLOCKS_TO_A_SCATTERED_ROW)
        return;
    for (size_t i = 0; i < rows.count; i++) {
        size_t position = tree_find(tree, staged_key(rows.items[i].row));

        if (position != last)
            block_prefetch(table->db, table->id, tree_at(tree, position));
        last = position;
    }
}

static int merge_slice(struct merger *merger)
{
    const struct tree *tree = merger->base->tree;
    const struct slice *slice = &merger->slice;
    size_t first = slice->from.size ? tree_find(tree, slice->from) : 0;
    size_t last = slice->to.size ? tree_find(tree, slice->to) : larger(tree_count(tree), 1) - 1;
    int err = 0;

    prefetch_blocks(merger, last + 1 - first);
    take_winner(merger);
    for (size_t position = first; !err && position <= last;) {
        bool is_shared =
            (position == first && slice->from.size) || (position == last && slice->to.size);

        if (is_shared || merger->request->visits_all) {
            err = merge_block(merger, position++, is_shared && tree);
            continue;
        }

        size_t wanted = merger->winner.row ? tree_find(tree, staged_key(merger->winner.row))
                                           : last + !slice->to.size;
        if (wanted > position)
            position = wanted;
        else
            err = merge_block(merger, position++, false);
    }
    return err ? err : applier_flush(&merger->applier);
}

static int next_slice(struct merging *merging, struct slice *slice, int outcome, bool *found)
{
    int err = outcome;

    *found = false;
    pthread_mutex_lock(&merging->slice_lock);
    if (!err && !merging->is_over) {
        *found = true;
        if (merging->request->winners)
            err = dedupe_next_slice(merging->request->winners, slice, found);
    }
    merging->is_over |= err || !merging->request->winners;
    pthread_mutex_unlock(&merging->slice_lock);
    return err;
}

static int merge_slices(void *context)
{
    struct merging *merging = context;
    struct merger merger = {.request = merging->request,
                            .base = merging->applying.editing.pending->base};
    bool found;
    int err = 0;

    applier_init(&merger.applier, &merging->applying);
    while (!(err = next_slice(merging, &merger.slice, err, &found)) && found) {
        err = slice_sort(&merger.slice);
        if (!err)
            err = merge_slice(&merger);
        slice_empty(&merger.slice);
    }
    if (!err)
        err = applier_finish(&merger.applier);
    applier_release(&merger.applier);
    verdict_room_release(&merger.room);
    block_release(&merger.block);
    slice_release(&merger.slice);
    return err;
}

static int compare_edits(const void *a, const void *b)
{
    const struct tree_edit *first = a;
    const struct tree_edit *second = b;

    if (first->position != second->position)
        return first->position < second->position ? -1 : 1;
    return text_compare(first->added.first_key, second->added.first_key);
}

int merge(struct pending *pending, const struct merge_request *request)
{
    const struct dedupe *winners = request->winners;
    bool is_large =
        winners && (winners->tray.runs.count || winners->tray.count >= ROWS_WORTH_THREADS);
    const struct budget *budget = &pending->table->store->budget;
    struct courier courier;
    struct merging merging = {
        .request = request,
        .applying = {.editing = {.pending = pending,
                                 .courier = &courier,
                                 .next_block = pending_state(pending)->next_block,
                                 .ids_at_once = is_large ? IDS_AT_ONCE : 1,
                                 .lock = PTHREAD_MUTEX_INITIALIZER},
                     .writes_rows = request->writes_rows,
                     .keeps_new_rows = winners && !is_large,
                     .wants_digest = request->wants_digest},
        .slice_lock = PTHREAD_MUTEX_INITIALIZER,
    };

    /* More threads than processors, since some wait to read blocks, or for their next slice. */
    size_t threads =
        is_large && !db_is_in_job() ? smaller(crew_processors() + 2, budget->threads) : 1;
    courier_init(&courier, pending->table->db, budget->buffer_size, budget->queue_size);
    int err = courier_finish(&courier, crew_run(threads, merge_slices, &merging));
    pending_state(pending)->next_block = merging.applying.editing.next_block;
    if (!err && pending->edit_count)
        qsort(pending->edits, pending->edit_count, sizeof *pending->edits, compare_edits);
    pthread_mutex_destroy(&merging.applying.editing.lock);
    pthread_mutex_destroy(&merging.slice_lock);
    return err;
}
