#include "command/undo.h"

#include <errno.h>
#include <inttypes.h>

#include "command/net_effect.h"
#include "command/replay.h"
#include "command/rewrite.h"
#include "command/undo_check.h"
#include "load/commit/batch_lock.h"
#include "load/guards/guards.h"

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
           slice_equal(path_of_checkpoint(undone->file), later->checkpoint_path);
}

/* An append is read under the header that its file now has. */
static int continue_as_reread(struct delivery *delivery, struct slice file)
{
    struct input_range *range = &delivery->range;
    struct checkpoint_record last;

    const int err = trial_get_checkpoint(delivery->trial, delivery->table->db, delivery->table->id,
                                         path_of_checkpoint(file), &last);
    if (!err && range->before.dialect && last.source == range->source) {
        range->before.dialect = last.position.dialect;
        range->before.fingerprint = last.position.fingerprint;
    }
    return err;
}

/* `delivery` has its table, and its trial or undo cursor. `undone` is NULL for a reread. */
static int deliver_again(struct delivery delivery, const struct batch *undone, uint64_t number)
{
    struct table *table = delivery.table;
    struct version *now = version_working(table);
    struct original original = {.is_reread = !undone};
    struct batch batch = {0};

    int err = batch_load(&batch, table->db, table->id, number);
    original.number = batch_original(&batch.meta);
    delivery.range = batch.meta.range;
    delivery.checkpoint_path = batch.checkpoint_path;
    delivery.original = &original;
    if (!err)
        err = undone ? original_load(&original, table->db, now, &batch.meta)
                     : continue_as_reread(&delivery, batch.file);
    version_release(now);

    if (!err && undone && added_to_log(undone, &batch))
        delivery.range.skip = batch.meta.skipped;
    if (!err)
        err = replay_batch(&delivery, &batch);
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
    const bool rereads = undone.meta.rereads;
    if (!err)
        err = batch_load(&undone, kv, table->id, undone.meta.restored + 1);
    if (!err)
        err = batch_list_in_effect(kv, table->id, undo_cursor.cursor, undo_cursor.restore - 1,
                                   &later);
    for (size_t i = 0; i < later.count && !err; i++) {
        struct undo_cursor after = {undo_cursor.restore, later.items[i], undo_cursor.last};

        if (after.cursor == after.last)
            after = (struct undo_cursor){0};
        err = deliver_again((struct delivery){table, .undo_cursor = &after},
                            rereads ? NULL : &undone, later.items[i]);
    }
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

#define DELIVER_AGAIN "; restore an earlier batch, and deliver the files again"

/* One undo or reread. */
struct undoing {
    const struct undo_request *request;
    struct table_txn txn; /* of its restore, or its proposal */
    struct number_list in_effect;
    size_t first;           /* the place in that list of the first file to be delivered again */
    struct batch target;    /* the delivery that the request names */
    uint64_t more_rejected; /* by a reread than at first */
};

static int restore_before_target(const struct undoing *undoing, struct table_txn *txn)
{
    txn->batch.meta.undo = txn_number(txn);
    txn->batch.meta.rereads = undoing->request->rereads;
    return table_restore(txn, undoing->target.meta.number - 1);
}

static const char *converter_of(const struct schema *schema)
{
    return schema->converter ? schema->converter : "";
}

/* Refuses what today's definition would read without a fault, and yet wrongly. */
static int check_can_reread(const struct version *now, const struct batch *batch)
{
    const struct table *table = now->table;
    const struct input_range *range = &batch->meta.range;
    const struct schema *schema = version_schema(now);
    const bool is_whole =
        !range->before.dialect && !range->omits_parts && batch->checkpoint_path.size;
    struct definition *then = NULL;
    struct batch_meta before;

    if (range->is_fix)
        return 0;

    int err = batch_load_meta(&before, table->db, table->id, batch_read_as(&batch->meta) - 1);
    if (!err)
        err = definition_load(table->db, table->id, before.state.definition, &then);
    if (!err && !range->read_under && strcmp(converter_of(schema), converter_of(then->schema)) != 0)
        err = error_set(EBADMSG, "the option convert has changed since" DELIVER_AGAIN);
    else if (!err && schema->snapshot && !then->schema->snapshot && !is_whole)
        err = error_set(
            EBADMSG,
            "it was only added to a file or a directory, and is no snapshot" DELIVER_AGAIN);
    definition_release(then);
    return err;
}

/* No guard holds a file that has been applied, but a reread must not quietly lose its rows. */
static int try_reread(struct undoing *undoing, struct trial *trial, uint64_t number)
{
    const struct version *now = undoing->txn.base;
    struct table *table = now->table;
    struct buffer trips = {0};
    struct batch then = {0};

    int err = batch_load(&then, table->db, table->id, number);
    if (!err)
        err = check_can_reread(now, &then);
    if (!err)
        err = deliver_again((struct delivery){table, .trial = trial}, NULL, number);

    const struct counts *counts = &trial->version->batch.meta.counts;
    if (!err && counts->rejected > then.meta.counts.rejected) {
        undoing->more_rejected += counts->rejected - then.meta.counts.rejected;
        guards_check_rejects(version_schema(now), counts, &trips);
    }
    if (trips.size)
        err =
            error_set(EBADMSG, "%s; to see why, copy its source to review/", buffer_string(&trips));
    batch_release(&then);
    buffer_release(&trips);
    return err;
}

static int run_trial(struct undoing *undoing, struct trial *trial)
{
    const struct version *now = undoing->txn.base;
    struct table_txn restore;

    txn_begin_in(&restore, trial, BATCH_RESTORE, slice_of("control"), undoing->request->user);

    int err = restore_before_target(undoing, &restore);
    if (!err)
        err = txn_commit(&restore, NULL, NULL);
    txn_release(&restore);
    for (size_t i = undoing->first; i < undoing->in_effect.count && !err; i++) {
        const uint64_t number = undoing->in_effect.items[i];

        err = undoing->request->rereads
                  ? try_reread(undoing, trial, number)
                  : deliver_again((struct delivery){now->table, .trial = trial}, &undoing->target,
                                  number);
        if (err == EBADMSG)
            err = error_prefix(
                EINVAL,
                "nothing has changed, since the file of batch %" PRIu64 " would fail: ", number);
    }
    return err;
}

/* Runs it all as a trial. For a proposal, the difference that this makes is its plan. */
static int rehearse(struct undoing *undoing)
{
    struct table_txn *txn = &undoing->txn;
    struct trial trial = {0};

    int err = trial_start(&trial, txn->base, undoing->target.meta.number - 1);
    if (!err)
        err = run_trial(undoing, &trial);
    if (!err && undoing->request->only_plans)
        err = net_effect_plan(txn, trial.version);
    return trial_finish(&trial, txn->base, err);
}

static int prepare(struct undoing *undoing)
{
    const struct undo_request *request = undoing->request;
    struct version *now = undoing->txn.base;
    struct table *table = now->table;
    size_t at = 0;

    if (request->rereads && kv_encoding(table->db) != SERIAL_TAGGED)
        return error_set(
            EINVAL, "it needs a store of the newest format; unmount it, and run upsertfs upgrade");

    int err = batch_list_in_effect(table->db, table->id, version_state(now)->first_batch - 1,
                                   version_number(now), &undoing->in_effect);
    if (!err)
        err = find_in_effect(table, request->batch, &undoing->in_effect, &at);
    if (!err)
        err = batch_load(&undoing->target, table->db, table->id, undoing->in_effect.items[at]);
    undoing->first = at + !request->rereads;
    if (!err && !request->rereads)
        err = undo_check_later(now, &undoing->in_effect, at);
    /* An old value may not fit a column's new type, and an erased file may not be enough. */
    const bool may_fail =
        request->rereads || max(version_state(now)->retyped, version_state(now)->erased) >
                                batch_original(&undoing->target.meta);
    return !err && (may_fail || request->only_plans) ? rehearse(undoing) : err;
}

static int begin(struct undoing *undoing)
{
    const struct undo_request *request = undoing->request;
    const struct number_list *in_effect = &undoing->in_effect;
    const uint64_t restored = undoing->target.meta.number - 1;
    const size_t count = in_effect->count - undoing->first;
    struct table_txn *txn = &undoing->txn;

    txn_note(txn, "%s%s %" PRIu64 ": restores batch %" PRIu64 ", and %s %zu %sfile%s again",
             request->only_plans ? "plan " : "", request->rereads ? "reread" : "undo",
             request->batch, restored, request->rereads ? "reads" : "delivers", count,
             request->rereads ? "" : "later ", count == 1 ? "" : "s");
    if (undoing->more_rejected)
        txn_note(txn, "it rejects %" PRIu64 " more of their rows", undoing->more_rejected);
    if (request->only_plans) {
        txn->batch.meta.status = STATUS_PROPOSED;
        return txn_commit(txn, NULL, NULL);
    }

    const int err = restore_before_target(undoing, txn);
    if (count)
        txn_state(txn)->undo_cursor = (struct undo_cursor){
            txn_number(txn), restored + !request->rereads, in_effect->items[in_effect->count - 1]};
    return err ? err : txn_commit(txn, restore_checkpoints, NULL);
}

int undo_run(struct table *table, const struct undo_request *request)
{
    struct undoing undoing = {request};

    txn_begin(&undoing.txn, table->db, table, BATCH_RESTORE, slice_of("control"), request->user);

    int err = prepare(&undoing);
    if (!err)
        err = begin(&undoing);
    txn_release(&undoing.txn);
    number_list_release(&undoing.in_effect);
    batch_release(&undoing.target);
    return err ? err : finish_undo(table->db, table);
}
