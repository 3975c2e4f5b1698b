#include "load/pass.h"

#include <inttypes.h>

#include "load/explain.h"
#include "load/guards/guards.h"
#include "load/guards/hold_when.h"
#include "load/input.h"
#include "load/place.h"
#include "load/plan.h"
#include "load/read/read.h"
#include "load/warnings.h"
#include "storage/table/checkpoint.h"

struct pass {
    struct load_state *load;
    const struct table_txn *txn;
};

static int leave_part(void *context, struct file_scan *scan)
{
    const struct pass *pass = context;

    explain_part(scan);
    return pass->load->delivery->original ? 0 : guards_check_part(pass->txn, pass->load, false);
}

static int read_file(struct load_state *load, const struct table_txn *txn)
{
    const struct delivery *delivery = load->delivery;
    struct table *table = delivery->table;
    const struct schema *schema = version_schema_for(txn->base, load->range.is_fix);
    struct checkpoint_record applied = {0};
    struct content_reader content;

    /* A file of the leader's has been through the leader's converter, if any. */
    const struct schema *converting =
        load->range.read_under ? definition_schema(load->conversion.definition) : schema;
    int err = delivery->origin == ORIGIN_REPLAY
                  ? 0
                  : conversion_choose(&load->conversion, converting, &load->content);
    if (!err && schema && !schema->key.count && load->checkpoint_path.size)
        err = trial_get_checkpoint(txn->trial, txn->kv, table->id, load->checkpoint_path, &applied);
    if (err)
        return err;

    struct scan_request request = {
        .kv = txn->kv,
        .version = txn->base,
        .input = content_reader_init(&content, txn->kv, &table->store->blobs, load->content),
        .range = load->range,
        .reading = load->is_quarantined ? (struct reading){0} : delivery->reading,
        .path = path_below_top(buffer_slice(&load->escaped_path)),
        .seen = applied.position,
        .is_append_fragment = load->is_append_fragment,
        .original = load->is_quarantined ? NULL : original_to_follow(delivery->original),
        .file = buffer_slice(&load->escaped_path),
        .leave_part = leave_part,
        .context = &(struct pass){load, txn},
    };
    content.sources.evicts = delivery->parts != NULL;
    load->scan = speculation_take(delivery->speculation, &request);
    err = load->scan ? 0 : scan_read(&load->scan, &request);
    content_reader_release(&content);
    return err;
}

/* Whether an approval finds anything other than what was approved. */
static bool is_stale(const struct load_state *load, const struct batch_meta *now)
{
    const struct batch_meta *then = &load->approved.meta;

    return then->number &&
           (load->has_other_parts || then->state.definition != now->state.definition ||
            then->plan.digest != now->plan.digest);
}

/* Classifies and applies, and settles the status. `trips` gets the guards that trip. */
static int decide(struct load_state *load, struct table_txn *txn, struct buffer *trips)
{
    const struct delivery *delivery = load->delivery;
    bool is_guarded = !load->range.is_approved;
    bool proposes = load_is_proposal(load);
    struct key_sample new_keys;

    txn->batch.meta.counts.rows = load->scan->count.rows;
    txn->batch.meta.counts.rejected = load->scan->rejects.count;
    key_sample_init(&new_keys);
    if (delivery->original && !load->is_quarantined)
        return plan_make(load, txn, true, NULL);

    int err = guards_check_file(txn, load, trips);
    bool is_held =
        delivery->tainted || load->is_quarantined || (trips->size && is_guarded && !proposes);
    if (!err)
        err = plan_make(load, txn, !is_held && !proposes, &new_keys);
    if (!err)
        err = hold_when_check(txn, trips);
    if (!err)
        err = warnings_find(txn, load->scan, &new_keys, &load->warnings);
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

    meta->range.parts = scan->range.parts;

    const size_t prefix = batch_lead_size(&txn->batch);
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

/* For an append or a replay that cannot be applied. $occurrence counts from a file's start. */
static int set_aside(struct load_state *load, const struct table_txn *txn)
{
    struct delivery *delivery = load->delivery;

    load->needs_start = txn->definition &&
                        version_schema_for(txn->base, load->range.is_fix)->has_occurrence &&
                        load->range.before.dialect && load->range.source;
    if (!load->needs_start || delivery->origin != ORIGIN_APPEND)
        return load_restart(load, DELIVERY_QUARANTINING);
    delivery->why_whole_is_held =
        "rows were appended that cannot be applied as they are, and $occurrence counts from the "
        "start, so this is the whole file with them";
    return load_restart(load, DELIVERY_NEEDS_WHOLE);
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
        return is_partial ? set_aside(load, txn) : 0;
    }
    if (!err && is_partial && delivery->tainted)
        return set_aside(load, txn);
    if (!err)
        err = decide(load, txn, &trips);
    if (!err && is_partial && txn->batch.meta.status != STATUS_APPLIED) {
        error_save(&load->cause, error_set(trips.size ? EBADMSG : 0, "%s", buffer_string(&trips)));
        err = set_aside(load, txn);
    }
    if (!err) {
        explain_status(load, txn, buffer_string(&trips));
        if (load->resumption.may_continue)
            txn_note(txn, "its first bytes complete line %" PRIu64 ", which was cut short",
                     load->range.before.lines + 1);
        if (load->is_stale)
            txn->batch.file = buffer_slice(&load->review_path);
        err = record_scan(load->scan, txn);
        if (load->warnings.size)
            txn_note(txn, "%s", buffer_string(&load->warnings));
    }
    buffer_release(&trips);
    return err;
}

int pass_run(struct kv *kv, void *context)
{
    struct load_state *load = context;
    const struct delivery *delivery = load->delivery;
    const struct slice file = buffer_slice(&load->escaped_path);
    struct table_txn txn;

    if (delivery->trial)
        txn_begin_in(&txn, delivery->trial, BATCH_DELIVERY, file, slice_of(delivery->user.string));
    else
        txn_begin(&txn, kv, delivery->table, BATCH_DELIVERY, file, slice_of(delivery->user.string));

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
