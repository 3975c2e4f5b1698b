#include "load/pass.h"

#include <inttypes.h>

#include "load/apply/merge.h"
#include "load/explain.h"
#include "load/guards/guards.h"
#include "load/input.h"
#include "load/place.h"
#include "load/read/read.h"
#include "storage/table/checkpoint.h"

static int read_file(struct load_state *load, const struct table_txn *txn)
{
    const struct delivery *delivery = load->delivery;
    struct table *table = delivery->table;
    const struct schema *schema = version_schema(txn->base);
    struct checkpoint_record applied = {0};
    struct content_reader content;

    /* A file of the leader's has been through the leader's converter, if any. */
    const struct schema *converting =
        load->range.read_under ? definition_schema(load->conversion.definition) : schema;
    int err = delivery->origin == ORIGIN_REPLAY
                  ? 0
                  : conversion_choose(&load->conversion, converting, &load->content);
    if (!err && schema && !schema->key.count && load->checkpoint_path.size)
        err = checkpoint_get(txn->kv, table->id, load->checkpoint_path, &applied);
    if (err)
        return err;

    struct scan_request request = {
        .kv = txn->kv,
        .version = txn->base,
        .input = content_reader_init(&content, txn->kv, &table->store->blobs, load->content),
        .range = load->range,
        .path = path_below_top(buffer_slice(&load->escaped_path)),
        .seen = applied.position,
        .is_append_fragment = load->is_append_fragment,
        .original = load->is_quarantined ? NULL : delivery->original,
    };
    load->scan = speculation_take(delivery->speculation, &request);
    err = load->scan ? 0 : scan_read(&load->scan, &request);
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
    struct classifier classifier = {&scan->binding, scan->cleaner.sequence_kinds, txn->kv,
                                    txn->table->id, original ? original->latest : 0};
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
    guards_check_plan(txn, load, trips);
    is_held |= trips->size && is_guarded && !proposes;
    load->is_stale = is_stale(load, &txn->batch.meta);
    if (trips->failed)
        return buffer_status(trips);
    if (is_held)
        return txn_roll_back(txn, STATUS_HELD);
    return proposes || load->is_stale ? txn_roll_back(txn, STATUS_PROPOSED) : 0;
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
    return rejects_store(&scan->rejects, txn->kv, txn->table->id, meta->number);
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
        return is_partial ? load_restart(load, DELIVERY_QUARANTINING) : 0;
    }
    if (!err && is_partial && delivery->tainted)
        return load_restart(load, DELIVERY_QUARANTINING);
    if (!err)
        err = decide(load, txn, &trips);
    if (!err && is_partial && txn->batch.meta.status != STATUS_APPLIED) {
        error_save(&load->cause, error_set(trips.size ? EBADMSG : 0, "%s", buffer_string(&trips)));
        err = load_restart(load, DELIVERY_QUARANTINING);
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

int pass_run(struct kv *kv, void *context)
{
    struct load_state *load = context;
    const struct delivery *delivery = load->delivery;
    struct table_txn txn;

    txn_begin(&txn, kv, delivery->table, BATCH_DELIVERY, buffer_slice(&load->escaped_path),
              slice_of(delivery->user.string));
    struct batch_meta *meta = &txn.batch.meta;
    meta->is_stream = delivery->is_stream;
    if (delivery->original) {
        meta->original = delivery->original->number;
        meta->read_as = delivery->original->read_as;
        meta->undo = meta->state.undo_cursor.restore;
    } else if (delivery->absorbed && delivery->file.inode.meta.state == FILE_APPLIED) {
        meta->extended = delivery->file.inode.meta.batch;
    }
    if (delivery->follow_cursor)
        meta->state.follow_cursor = *delivery->follow_cursor;
    if (delivery->undo_cursor)
        meta->state.undo_cursor = *delivery->undo_cursor;

    int err = 0;
    if (delivery->state == DELIVERY_SAVING) {
        meta->status = STATUS_FAILED;
        txn_note(&txn, "%s", load->failure.message);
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
