#include "load/apply/apply.h"

#include "base/hash.h"
#include "storage/table/history_cursor.h"

void applier_init(struct applier *applier, struct apply_context *shared)
{
    const struct table_txn *txn = shared->writers.txn;

    *applier = (struct applier){
        .shared = shared,
        .plan = {txn->table->id, txn_number(txn), &applier->writer.write_batch,
                 shared->is_large && kv_encoding(txn->kv) == SERIAL_TAGGED},
    };
    block_writer_init(&applier->writer, &shared->writers);
    uuid_key_init(&applier->uuids, txn->definition, txn->columns);
}

void applier_release(struct applier *applier)
{
    plan_writer_release(&applier->plan);
    block_writer_release(&applier->writer);
}

static void count_result(struct applier *applier, const struct merge_result *result)
{
    const struct decision *decision = &result->decision;
    struct counts *counts = &applier->counts;

    counts->duplicates += decision->duplicates;
    if (decision->action == ACTION_UNCHANGED)
        counts->unchanged++;
    else if (decision->action == ACTION_INSERT)
        counts->inserted++;
    else if (decision->action == ACTION_UPDATE)
        counts->updated++;
    else if (decision->action == ACTION_LATE)
        counts->late++;
    else if (result->is_absence)
        counts->snapshot_deletes++;
    else if (decision->action == ACTION_DELETE_CANDIDATE)
        ++*(decision->changes_row ? &counts->deleted : &counts->delete_noops);
    if (!decision->changes_row)
        return;

    view_sizes_count_change(&applier->sizes, applier->plan.batch, &result->shown, &decision->after);
    if (row_is_live(&decision->before))
        applier->changed_in_digits -= number_digits(decision->before.changed_in);
    if (row_is_live(&decision->after))
        applier->changed_in_digits += number_digits(decision->after.changed_in);
    else
        applier->rows_gone++;
}

/* Both hashes are sums, so that threads can add to them in any order. */
static void summarize(struct applier *applier, const struct entry *stored,
                      const struct decision *decision)
{
    const struct definition *definition = applier->shared->writers.txn->definition;
    struct plan_summary *summary = &applier->summary;
    uint64_t hash = decision_hash(decision, definition);

    summary->bytes += decision_line_size(decision, definition);
    summary->fingerprint += decision_fingerprint(decision, hash);
    if (decision->action == ACTION_INSERT && applier->shared->new_keys)
        key_sample_offer(applier->shared->new_keys, hash, decision->key);
    if (!applier->shared->wants_digest)
        return;

    /* Ignore trailing empty fields, so that padding a row does not change the digest. */
    struct slice row = stored->row.text;
    while (row.size && row.data[row.size - 1] == ',')
        row.size--;
    if (decision->action == ACTION_LATE)
        hash = hash_slice(stored->sequence, hash);
    summary->digest += hash_slice(row, hash + row_is_live(&stored->row));
}

static NOINLINE void note_spelling(struct applier *applier, const struct row *row,
                                   struct decision *decision)
{
    struct slice spelling = {applier->spelling, decision->key.size};

    slice_put(applier->spelling, decision->key);
    uuid_key_spell_as_row(&applier->uuids, row->text, applier->spelling, spelling.size);
    if (!slice_equal(spelling, decision->key))
        decision->spelling = spelling;
}

int applier_decide(struct applier *applier, const struct entry *stored, struct merge_result *result)
{
    const struct apply_context *shared = applier->shared;
    const uint64_t batch = applier->plan.batch;
    struct decision *decision = &result->decision;
    bool replaces_row = decision->changes_row || decision->action == ACTION_RESHAPE;

    decision->key = stored->key;
    decision->previous = stored->batch;
    decision->has_sequence = !slice_equal(stored->sequence, result->sequence);
    decision->sequence = stored->sequence;
    decision->before = shared->writes_rows ? stored->row : result->shown;
    if (decision->changes_row)
        decision->after.changed_in = batch;
    decision->leaves_row = decision->changes_row && row_is_live(&decision->after);
    decision->has_after =
        decision->leaves_row && (row_is_live(&decision->before) || shared->keeps_new_rows);
    if (applier->uuids.count)
        note_spelling(applier, decision->leaves_row ? &decision->after : &result->shown, decision);
    count_result(applier, result);
    if (decision->action != ACTION_RESHAPE)
        summarize(applier, stored, decision);

    int err = 0;
    if (!shared->writes_rows)
        decision->has_sequence = false;
    else if (stored->batch && !replaces_row && !decision->has_sequence)
        err = block_writer_touch(&applier->writer, stored, batch);
    else
        err = block_writer_put(&applier->writer, stored,
                               &(struct entry){stored->key, result->sequence, batch,
                                               replaces_row ? decision->after : stored->row});
    if (!err)
        err = plan_writer_add(&applier->plan, decision);
    return err || applier->plan.chunk.size ? err : block_writer_send_if_full(&applier->writer);
}

int applier_flush(struct applier *applier)
{
    int err = block_writer_flush(&applier->writer);

    return err ? err : plan_writer_flush(&applier->plan);
}

static void add_counts(struct counts *sum, const struct counts *more)
{
    sum->inserted += more->inserted;
    sum->updated += more->updated;
    sum->unchanged += more->unchanged;
    sum->deleted += more->deleted;
    sum->delete_noops += more->delete_noops;
    sum->late += more->late;
    sum->duplicates += more->duplicates;
    sum->snapshot_deletes += more->snapshot_deletes;
}

int applier_finish(struct applier *applier)
{
    struct table_txn *txn = applier->shared->writers.txn;
    struct batch_meta *meta = &txn->batch.meta;

    pthread_mutex_lock(&applier->shared->writers.lock);
    add_counts(&meta->counts, &applier->counts);
    meta->counts.table_rows += applier->counts.inserted - applier->rows_gone;
    txn->soft_deleted += applier->soft_deleted;
    meta->plan.bytes += applier->summary.bytes;
    meta->plan.fingerprint += applier->summary.fingerprint;
    meta->plan.digest += applier->summary.digest;
    meta->state.changed_in_digits += applier->changed_in_digits;
    view_sizes_add(&meta->sizes, &applier->sizes);
    pthread_mutex_unlock(&applier->shared->writers.lock);
    return bulk_writer_send(applier->shared->writers.bulk_writer, &applier->writer.write_batch);
}
