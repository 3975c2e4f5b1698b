#include "command/undo.h"

#include <errno.h>
#include <inttypes.h>

#include "command/replay.h"
#include "command/rewrite.h"
#include "load/commit/batch_lock.h"
#include "load/read/scan.h"

/*
 * Whether the undone batch added rows to a log that `later` is a copy of, so that the copy must go
 * on skipping them. If the undone batch began the file, or was a truncated upload of it, the copy
 * replaces it instead.
 */
static bool added_to_log(const struct batch *undone, const struct batch *later)
{
    const struct batch_meta *meta = &undone->meta;
    bool was_cut = meta->after.last_size && later->meta.skipped + 1 == meta->after.records;

    return (meta->skipped || meta->range.before.dialect) && !was_cut &&
           slice_equal(path_below_top(undone->file), later->checkpoint_path);
}

static int deliver_again(struct table *table, const struct batch *undone, uint64_t number,
                         struct undo_cursor undo_cursor)
{
    struct undo_cursor after = {undo_cursor.restore, number, undo_cursor.last};
    struct version *now = version_working(table);
    struct original original = {0};
    struct batch batch = {0};

    if (number == undo_cursor.last)
        after = (struct undo_cursor){0};

    int err = batch_load(&batch, table->db, table->id, number);
    if (!err)
        err = original_load(&original, now->table->db, now, &batch.meta);
    version_release(now);

    if (!err && added_to_log(undone, &batch))
        batch.meta.range.skip = batch.meta.skipped;
    if (!err)
        err = replay_batch(&(struct delivery){.table = table,
                                              .range = batch.meta.range,
                                              .checkpoint_path = batch.checkpoint_path,
                                              .original = &original,
                                              .undo_cursor = &after},
                           &batch);
    original_release(&original);
    batch_release(&batch);
    return err;
}

static struct undo_cursor undo_cursor_of(struct version *version)
{
    struct undo_cursor undo_cursor = version_state(version)->undo_cursor;

    version_release(version);
    return undo_cursor;
}

static int finish_undo(struct kv *kv, void *context)
{
    struct table *table = context;
    struct undo_cursor undo_cursor = undo_cursor_of(version_working(table));
    struct number_list later = {0};
    struct batch undone = {0};

    if (!undo_cursor.restore)
        return 0;
    int err = batch_load(&undone, kv, table->id, undo_cursor.restore);
    if (!err)
        err = batch_load(&undone, kv, table->id, undone.meta.restored + 1);
    if (!err)
        err = batch_list_in_effect(kv, table->id, undo_cursor.cursor, undo_cursor.restore - 1,
                                   &later);
    for (size_t i = 0; i < later.count && !err; i++)
        err = deliver_again(table, &undone, later.items[i], undo_cursor);
    number_list_release(&later);
    batch_release(&undone);
    return err;
}

int undo_resume_locked(struct table *table)
{
    return undo_cursor_of(version_published(table)).restore
               ? batch_run_locked(table, BATCH_LOCK_LARGE, finish_undo, table)
               : 0;
}

int undo_resume(struct table *table)
{
    return undo_cursor_of(version_published(table)).restore
               ? batch_lock_run(table, BATCH_LOCK_LARGE, finish_undo, table)
               : 0;
}

/* Finds where a delivery is in `list`: itself, or as an earlier undo delivered it again. */
static int find_in_effect(struct table *table, uint64_t batch, const struct number_list *list,
                          size_t *at)
{
    struct batch_meta asked;
    int err = batch_load_meta(&asked, table->db, table->id, batch);

    if (!err && !batch_is_applied_delivery(&asked))
        err = error_set(
            EINVAL, "batch %" PRIu64 " is not an applied delivery; restore takes back any other",
            batch);

    uint64_t original = err ? 0 : batch_original(&asked);
    for (*at = 0; *at < list->count && !err; ++*at) {
        struct batch_meta meta;

        err = batch_load_meta(&meta, table->db, table->id, list->items[*at]);
        if (!err && batch_original(&meta) == original)
            return 0;
    }
    return err ? err : error_set(EINVAL, "batch %" PRIu64 " has been taken back already", batch);
}

/* Refuses if `later` includes the undone rows, as an append that reread the whole file does. */
static int check_not_included(const struct table *table, const struct batch_meta *undone,
                              const struct batch_meta *later)
{
    struct batch_meta first;
    struct batch_meta extended = {0};
    bool rereads = later->range.source == undone->range.source && later->range.from == 0 &&
                   later->range.to > undone->range.to && !later->skipped;

    int err = batch_load_meta(&first, table->db, table->id, batch_original(later));
    if (!err && first.extended)
        err = batch_load_meta(&extended, table->db, table->id, first.extended);
    if (err || !(rereads || batch_original(&extended) == batch_original(undone)))
        return err;
    return error_set(EINVAL,
                     "batch %" PRIu64 " appended to that file and delivered all of it, so its rows "
                     "would come back; undo that batch first, or restore %" PRIu64
                     " and deliver the file again without them",
                     later->number, undone->number - 1);
}

/* A file that lacked a NOT NULL column was checked against stored values, now dropped. */
static int check_required_columns(const struct binding *binding)
{
    for (size_t i = 0; i < binding->schema->snapshot_by.count; i++)
        if (binding->scope[i] >= binding->columns->count)
            return error_set(EBADMSG, "it was a snapshot by \"%s\", which has been dropped",
                             slice_escape(binding->bound[binding->scope[i]].name).string);
    for (size_t i = binding->columns->count; i < binding->bound_count; i++) {
        const struct bound_column *column = &binding->bound[i];

        if (column->not_null && !bound_column_is_given(column) && !column->fixed.size &&
            !binding->schema->snapshot)
            return error_set(EBADMSG,
                             "it lacks the column \"%s\", which was NOT NULL and has been dropped",
                             slice_escape(column->name).string);
    }
    return 0;
}

static int check_readable(struct version *now, const struct batch_meta *meta)
{
    const struct input_range *range = &meta->range;
    struct original original = {0};
    struct content_reader content;
    struct file_scan *scan = NULL;
    struct scan_request request = {
        .kv = now->table->db,
        .version = now,
        .input = content_reader_init(&content, now->table->db, &now->table->store->blobs,
                                     input_range_content(range)),
        .range = *range,
        .original = &original,
    };

    int err = original_load(&original, now->table->db, now, meta);
    if (!err)
        err = scan_open(&scan, &request);
    for (bool has_next = true; !err && has_next;) {
        err = check_required_columns(&scan->binding);
        if (!err && original.reading.dialect)
            err = reader_skip_all(scan->reader);
        has_next = false;
        if (!err && range->parts)
            err = part_cursor_has_next(&scan->cursor, &has_next);
        if (!err && has_next)
            err = scan_open_next_part(scan, &request);
    }
    scan_destroy(scan);
    content_reader_release(&content);
    original_release(&original);
    if (err != EBADMSG)
        return err;
    return error_prefix(EINVAL,
                        "nothing was undone; use restore, since the file of batch %" PRIu64
                        " cannot be read as it was then: ",
                        meta->number);
}

/* An undo that has begun must finish, so whatever would make it go wrong is looked for first. */
static int check_later(struct version *now, const struct number_list *in_effect, size_t at)
{
    const struct table *table = now->table;
    struct batch_meta undone;
    struct batch_meta later;

    int err = batch_load_meta(&undone, table->db, table->id, in_effect->items[at]);
    while (!err && ++at < in_effect->count) {
        err = batch_load_meta(&later, table->db, table->id, in_effect->items[at]);
        if (!err)
            err = check_not_included(table, &undone, &later);
        if (!err)
            err = check_readable(now, &later);
    }
    return err;
}

int undo_delivery(struct table *table, uint64_t batch, struct slice user)
{
    struct number_list in_effect = {0};
    struct table_txn txn;
    size_t at = 0;

    txn_begin(&txn, table->db, table, BATCH_RESTORE, slice_of("control"), user);
    uint64_t first = txn_state(&txn)->first_batch;
    int err =
        batch_list_in_effect(table->db, table->id, first - 1, version_number(txn.base), &in_effect);
    if (!err)
        err = find_in_effect(table, batch, &in_effect, &at);
    if (!err)
        err = check_later(txn.base, &in_effect, at);
    txn.batch.meta.undo = txn_number(&txn);
    if (!err)
        err = table_restore(&txn, in_effect.items[at] - 1);
    if (!err) {
        size_t later = in_effect.count - at - 1;

        if (later)
            txn_state(&txn)->undo_cursor = (struct undo_cursor){
                txn_number(&txn), in_effect.items[at], in_effect.items[in_effect.count - 1]};
        txn_note(&txn,
                 "undo %" PRIu64 ": restores batch %" PRIu64
                 ", and delivers %zu later file%s again",
                 batch, in_effect.items[at] - 1, later, later == 1 ? "" : "s");
        err = txn_commit(&txn, restore_checkpoints, NULL);
    }
    txn_release(&txn);
    number_list_release(&in_effect);
    return err ? err : finish_undo(table->db, table);
}
