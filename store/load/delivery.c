#include "load/delivery.h"

#include <errno.h>
#include <inttypes.h>

#include "load/apply/merge.h"
#include "load/commit/batch_lock.h"
#include "load/guards/guards.h"
#include "load/input.h"
#include "load/place.h"
#include "load/read/read.h"
#include "storage/table/checkpoint.h"
#include "storage/table/registry.h"

enum {
    MUST_QUARANTINE = -3,

    /* A small batch holds up every other table's, and all that it writes is on the heap at once. */
    SMALL_FILE = 32 << 10,
    SMALL_TABLE_BLOCKS = 256,
};

static int read_file(struct load_state *load, const struct table_txn *txn)
{
    const struct delivery *delivery = load->delivery;
    struct table *table = delivery->table;
    const struct schema *schema = version_schema(txn->base);
    struct checkpoint_record applied = {0};
    struct content_reader content;

    if (schema && !schema->key.count && load->checkpoint_path.size) {
        int err = checkpoint_get(table->kv, table->id, load->checkpoint_path, &applied);

        if (err)
            return err;
    }

    struct scan_request request = {
        .version = txn->base,
        .input = content_reader_init(&content, &table->store->blobs, load->content),
        .range = load->range,
        .path = path_below_top(buffer_slice(&load->escaped_path)),
        .seen = applied.position,
        .original = load->is_quarantined ? NULL : delivery->original,
    };
    load->scan = speculation_take(delivery->speculation, &request);
    int err = load->scan ? 0 : scan_read(&load->scan, &request);
    content_reader_release(&content);
    return err;
}

static int ask_classifier(void *context, const struct entry *stored, const struct sort_item *winner,
                          struct merge_room *room, struct merge_result *result)
{
    const struct classifier *classifier = context;

    if (classifier->binding->compares_dropped)
        return classify_again(classifier, stored, winner, room, result);
    return classify(classifier, stored, winner, room, result);
}

static int make_plan(struct load_state *load, struct table_txn *txn, bool writes_rows)
{
    struct file_scan *scan = load->scan;
    const struct original *original = load->delivery->original;
    struct classifier classifier = {&scan->binding, scan->cleaner.sequence_kinds, txn->table,
                                    original ? original->latest : 0};
    bool is_snapshot = scan->binding.schema->snapshot;

    txn_set_columns(txn, scan->binding.columns);
    return merge_run(txn,
                     &(struct merge_request){
                         .winners = &scan->dedupe,
                         .rule = ask_classifier,
                         .context = &classifier,
                         .visits_all = is_snapshot,
                         .writes_rows = writes_rows,
                         .wants_digest = !writes_rows || is_snapshot || load->approved.meta.number,
                     });
}

/* Whether an approval finds anything other than what was approved. */
static bool is_stale(const struct load_state *load, const struct batch_meta *now)
{
    const struct batch_meta *then = &load->approved.meta;

    return then->number && (then->state.definition != now->state.definition ||
                            then->plan.digest != now->plan.digest);
}

/* Classifies and applies, and settles the status. `trips` gets the guards that trip. */
static int decide(struct load_state *load, struct table_txn *txn, struct buffer *trips)
{
    const struct delivery *delivery = load->delivery;
    bool is_guarded = !load->approved.meta.number;
    bool proposes = load_is_proposal(load);

    if (delivery->original && !load->is_quarantined)
        return make_plan(load, txn, true);

    int err = guards_check_file(txn, load, trips);
    bool is_held =
        delivery->tainted || load->is_quarantined || (trips->size && is_guarded && !proposes);
    if (!err)
        err = make_plan(load, txn, !is_held && !proposes);
    if (err)
        return err;
    guards_check_plan(txn, trips);
    is_held |= trips->size && is_guarded && !proposes;
    load->is_stale = is_stale(load, &txn->batch.meta);
    if (trips->failed)
        return buffer_status(trips);
    if (is_held)
        return txn_roll_back(txn, STATUS_HELD);
    return proposes || load->is_stale ? txn_roll_back(txn, STATUS_PROPOSED) : 0;
}

static void explain_status(const struct load_state *load, struct table_txn *txn, const char *trips)
{
    const struct delivery *delivery = load->delivery;
    uint64_t status = txn->batch.meta.status;

    if (load->is_stale)
        txn_note(txn,
                 "the table has changed since batch %" PRIu64 " planned this file, so "
                 "nothing was applied; this is its new plan",
                 load->approved.meta.number);
    if (status == STATUS_HELD && load->hold_cause.size)
        txn_note(txn, "%.*s", (int)load->hold_cause.size, load->hold_cause.data);
    else if (status == STATUS_HELD && *trips)
        txn_note(txn, "%s", trips);
    else if (status == STATUS_PROPOSED && *trips)
        txn_note(txn, "delivered to staging/ it would be held: %s", trips);
    else if (status == STATUS_APPLIED && load->approved.meta.number)
        txn_note(txn, "approved, as planned in batch %" PRIu64, load->approved.meta.number);
    if (delivery->original)
        txn_note(txn, "batch %" PRIu64 "'s file, delivered again by an undo",
                 delivery->original->number);
}

static struct slice without_line(struct slice message)
{
    const char *colon =
        slice_starts_with(message, "line ") ? memchr(message.data, ':', message.size) : NULL;

    return colon ? slice_after(message, (size_t)(colon - message.data)) : message;
}

/* Bytes that were set aside may fail in another way as a file, which would hide the real cause. */
static void explain_failure(struct load_state *load, struct table_txn *txn)
{
    struct buffer *cause = &load->hold_cause;
    struct slice latest = slice_of(error_message());

    if (!cause->size || slice_equal(without_line(buffer_slice(cause)), without_line(latest)))
        buffer_set(cause, latest);
    txn_note(txn, "%s%s%s", slice_escape(path_below_top(txn->batch.file)).string,
             slice_starts_with(buffer_slice(cause), "line ") ? " " : ": ", buffer_string(cause));
}

static void explain_scan(const struct file_scan *scan, struct table_txn *txn)
{
    const struct binding *binding = &scan->binding;
    uint64_t rejected = scan->rejects.count;

    if (scan->lines_skipped)
        txn_note(txn, "skipped %" PRIu64 " line%s above the header", scan->lines_skipped,
                 scan->lines_skipped == 1 ? "" : "s");
    if (scan->skipped)
        txn_note(txn, "skipped %" PRIu64 " row%s that had been applied before", scan->skipped,
                 scan->skipped == 1 ? "" : "s");
    if (binding->columns->count > binding->old_count && txn->base->blocks) {
        size_t more = binding->columns->count - binding->old_count - 1;

        txn_note(txn, more ? "new column \"%s\" and %zu more" : "new column \"%s\"",
                 slice_escape(binding->columns->items[binding->old_count].name).string, more);
    }
    if (scan->grown_line)
        txn_note(txn,
                 "the last copy ended within line %" PRIu64
                 "; if that part was loaded as a row, undo that copy's batch to take it out",
                 scan->grown_line);
    if (scan->footer_size)
        txn_note(txn, "skip_footer left out %.*s", (int)scan->footer.size, scan->footer.data);
    if (binding->shadowed.size)
        txn_note(txn, "its own column \"%s\" is left out, since another is mapped to that name",
                 slice_escape(binding->shadowed).string);
    if (rejected)
        txn_note(txn, "%" PRIu64 " row%s rejected, %sat %.*s", rejected, rejected == 1 ? "" : "s",
                 rejected == 1 ? "" : "the first ", (int)scan->first_reject.size,
                 scan->first_reject.data);
}

static int record_scan(struct file_scan *scan, struct table_txn *txn)
{
    struct batch_meta *meta = &txn->batch.meta;
    size_t prefix = batch_prefix_size(&txn->batch);

    meta->counts.rows = scan->count.rows;
    meta->counts.rejected = scan->rejects.count;
    meta->after = scan->position;
    meta->skipped = scan->skipped;
    meta->sizes.rejects = scan->rejects.bytes + scan->rejects.count * prefix;
    meta->sizes.events = scan->count.events;
    meta->sizes.events.bytes += scan->count.events.rows * prefix;
    column_set_release(txn->event_columns);
    txn->event_columns = column_set_retain(scan->event_columns);
    explain_scan(scan, txn);
    return rejects_store(&scan->rejects, txn->table->kv, txn->table->id, meta->number);
}

/* All the stages but the last. */
static int run_stages(struct load_state *load, struct table_txn *txn)
{
    const struct delivery *delivery = load->delivery;
    bool is_partial = !load->is_quarantined && delivery->origin != ORIGIN_WRITE &&
                      delivery->origin != ORIGIN_RENAME;
    struct buffer trips = {0};

    if (delivery->tainted)
        txn_note(txn, "%s", delivery->tainted);
    int err = read_file(load, txn);
    if (err == EBADMSG) {
        txn->batch.meta.status = STATUS_FAILED;
        explain_failure(load, txn);
        return is_partial ? MUST_QUARANTINE : 0;
    }
    if (!err && is_partial && delivery->tainted)
        return MUST_QUARANTINE;
    if (!err)
        err = decide(load, txn, &trips);
    if (!err && is_partial && txn->batch.meta.status != STATUS_APPLIED) {
        buffer_set(&load->hold_cause, buffer_slice(&trips));
        err = MUST_QUARANTINE;
    }
    if (!err) {
        explain_status(load, txn, buffer_string(&trips));
        if (load->resumption.may_continue)
            txn_note(txn, "its first bytes complete line %" PRIu64 ", which was cut short",
                     load->range.before.lines + 1);
        if (load->is_stale)
            txn->batch.file = buffer_slice(&load->review_path);
        err = record_scan(load->scan, txn);
    }
    buffer_release(&trips);
    return err;
}

static int try_once(void *context)
{
    struct load_state *load = context;
    const struct delivery *delivery = load->delivery;
    struct table_txn txn;

    txn_begin(&txn, delivery->table, BATCH_DELIVERY, buffer_slice(&load->escaped_path),
              slice_of(delivery->user.string));
    struct batch_meta *meta = &txn.batch.meta;
    meta->is_stream = delivery->is_stream;
    if (delivery->original) {
        meta->original = meta->read_as = delivery->original->number;
        meta->undo = meta->state.undo_cursor.restore;
    } else if (delivery->absorbed && delivery->file.inode.meta.state == FILE_APPLIED) {
        meta->extended = delivery->file.inode.meta.batch;
    }
    if (delivery->follow_cursor)
        meta->state.follow_cursor = *delivery->follow_cursor;
    if (delivery->undo_cursor)
        meta->state.undo_cursor = *delivery->undo_cursor;

    int err = 0;
    if (load->breakdown.code) {
        meta->status = STATUS_FAILED;
        txn_note(&txn, "%s", load->breakdown.message);
    } else if (meta->state.undo_cursor.restore && !delivery->undo_cursor) {
        err = error_set(EBUSY, "an undo of the table is unfinished");
    } else {
        err = input_choose(load, &txn);
        meta->range = load->range;
        txn.batch.checkpoint_path = load->checkpoint_path;
        if (!err)
            err = run_stages(load, &txn);
    }
    if (!err && delivery->write_buffer)
        err = write_buffer_sync(delivery->write_buffer);
    if (!err)
        err = txn_commit(&txn, place_file, load);
    load->status = (enum batch_status)meta->status;
    buffer_set(&load->message, buffer_slice(&txn.message));
    txn_release(&txn);
    return err;
}

static bool is_small(const struct delivery *delivery)
{
    struct content content = {
        .source = delivery->range.source, .from = delivery->range.from, .to = delivery->range.to};
    struct buffer start = {0};

    if (delivery->write_buffer)
        content = content_of_write_buffer(delivery->write_buffer);
    else if (delivery->origin == ORIGIN_RENAME)
        content = (struct content){.source = delivery->file.inode.meta.source,
                                   .to = delivery->file.inode.meta.size};

    struct version *version = version_published(delivery->table);
    const struct schema *schema = version_schema(version);
    size_t limit = SMALL_FILE;
    if (block_index_count(version->blocks) <= SMALL_TABLE_BLOCKS)
        limit = WRITE_BUFFER_MEMORY_MAX;
    else if ((delivery->original ? delivery->original->definition->schema : schema)->snapshot)
        limit = 0;
    version_release(version);

    bool is_small = content.to - content.from <= limit &&
                    content_load(&delivery->table->store->blobs, content, 8, &start) == 0 &&
                    compression_of(buffer_slice(&start)) == COMPRESSION_NONE;
    buffer_release(&start);
    return is_small;
}

static void end_try(struct load_state *load)
{
    scan_destroy(load->scan);
    load->scan = NULL;
    source_unpin(&load->delivery->table->store->blobs, load->pinned);
    load->pinned = 0;
}

static int try_large(void *context)
{
    struct load_state *load = context;
    struct budget *budget = &load->delivery->table->store->budget;

    budget_admit(budget);
    int err = try_once(load);
    budget_leave(budget);
    return err;
}

static int try_loading(struct load_state *load)
{
    struct delivery *delivery = load->delivery;
    bool small = is_small(delivery);

    for (;;) {
        int err = batch_lock_run(delivery->table, small ? BATCH_LOCK_SMALL : BATCH_LOCK_LARGE,
                                 small ? try_once : try_large, load);
        bool quarantines = err == MUST_QUARANTINE;

        if (quarantines)
            err = input_quarantine(load);
        end_try(load);
        if (err || !quarantines)
            return err;
    }
}

/* After the system's error, a writer's bytes still go to review/ if they can. */
static int quarantine_after_error(struct load_state *load, int cause)
{
    struct delivery *delivery = load->delivery;

    error_save(&load->breakdown, cause);
    int err = write_buffer_sync(delivery->write_buffer);
    if (!err && delivery->origin == ORIGIN_APPEND && !load->is_quarantined)
        err = input_quarantine(load);
    if (!err)
        err = batch_lock_run(delivery->table, BATCH_LOCK_URGENT, try_once, load);
    delivery->is_recorded = !err;
    return error_restore(&load->breakdown);
}

static void add_as_utf8(struct buffer *out, struct slice text)
{
    while (text.size) {
        size_t size = slice_character_size(text);

        if (size)
            buffer_add(out, text.data, size);
        else
            buffer_printf(out, "\\x%02X", (unsigned char)text.data[0]);
        text = slice_after(text, max(size, 1));
    }
}

static int prepare(struct load_state *load)
{
    struct delivery *delivery = load->delivery;
    struct buffer path = {0};
    int err = 0;

    add_as_utf8(&load->escaped_path, slice_of(delivery->path));
    if (delivery->origin == ORIGIN_RENAME)
        err = inode_path(delivery->table, inode_place(&delivery->file.inode), &path);
    add_as_utf8(&load->review_path, buffer_slice(&path));
    buffer_release(&path);
    if (!err && (load->escaped_path.failed || load->review_path.failed))
        err = error_plain(ENOMEM);
    if (!err && delivery->write_buffer) {
        speculation_finish(delivery->speculation, delivery->write_buffer->size);
        err = write_buffer_start_sync(delivery->write_buffer);
    }
    return !err && delivery->catch_up ? delivery->catch_up(delivery->table) : err;
}

static int report(struct load_state *load)
{
    const char *message = buffer_string(&load->message);

    load->delivery->is_recorded = true;
    if (load->is_stale)
        return error_set(EAGAIN, "%s", message);
    if (load->status < STATUS_HELD)
        return 0;
    return error_set(load->delivery->write_error ? load->delivery->write_error : EBADMSG, "%s: %s",
                     batch_status_name(load->status), message);
}

int delivery_run(struct delivery *delivery)
{
    struct load_state load = {.delivery = delivery};

    int err = prepare(&load);
    if (!err)
        err = try_loading(&load);
    if (!err)
        err = report(&load);
    else if (err > 0 && delivery->write_buffer && !load.escaped_path.failed)
        err = quarantine_after_error(&load, err);
    if (!delivery->is_recorded)
        delivery->file_is_stored = delivery->file.is_stored;
    else
        catalog_wake_followers(delivery->table);

    if (delivery->is_recorded)
        write_buffer_detach(load.copy);
    else
        write_buffer_destroy(load.copy);
    batch_release(&load.approved);
    buffer_release(&load.escaped_path);
    buffer_release(&load.review_path);
    buffer_release(&load.head);
    buffer_release(&load.hold_cause);
    buffer_release(&load.line_end);
    resumption_release(&load.resumption);
    buffer_release(&load.message);
    return err;
}
