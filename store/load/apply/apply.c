#include "load/apply/apply.h"

#include "base/hash.h"
#include "storage/table/history_cursor.h"

void applier_init(struct applier *applier, struct applying *shared)
{
    const struct pending *pending = shared->editing.pending;

    *applier = (struct applier){
        .shared = shared,
        .plan = {pending->table->id, pending_number(pending), .parcel = &applier->editor.parcel},
    };
    editor_init(&applier->editor, &shared->editing);
    uuid_key_init(&applier->uuids, pending->definition, pending->layout);
}

void applier_release(struct applier *applier)
{
    plan_writer_release(&applier->plan);
    editor_release(&applier->editor);
}

static void count_verdict(struct applier *applier, const struct verdict *verdict)
{
    const struct decision *decision = &verdict->decision;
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
    else if (verdict->is_absence)
        counts->snapshot_deletes++;
    else if (decision->action == ACTION_DELETE_CANDIDATE)
        ++*(decision->changes_row ? &counts->deleted : &counts->delete_noops);
    if (!decision->changes_row)
        return;

    volume_count_change(&applier->volume, applier->plan.batch, &verdict->shown, &decision->after);
    if (row_is_live(&decision->before))
        applier->since_digits -= number_digits(decision->before.since);
    if (row_is_live(&decision->after))
        applier->since_digits += number_digits(decision->after.since);
    else
        applier->rows_gone++;
}

/* Both hashes are sums, so that threads can add to them in any order. */
static void summarize(struct applier *applier, const struct entry *stored,
                      const struct decision *decision)
{
    const struct definition *definition = applier->shared->editing.pending->definition;
    struct plan_summary *summary = &applier->summary;
    /* An append-only table's keys are not shown, and move on with every batch. */
    struct text key = definition->schema->key.count ? decision->key : (struct text){0};
    uint64_t hash =
        hash_text(key, (decision->line * 8 + decision->action) ^ decision->duplicates << 44);

    summary->bytes += decision_line_size(decision, definition);
    summary->print += decision->reason.size ? hash_text(decision->reason, hash) : hash;
    if (!applier->shared->wants_digest)
        return;

    /* Padding is no part of the row. */
    struct text row = stored->row.text;
    while (row.size && row.data[row.size - 1] == ',')
        row.size--;
    if (decision->action == ACTION_LATE)
        hash = hash_text(stored->sequence, hash);
    summary->digest += hash_text(row, hash + row_is_live(&stored->row));
}

static OUT_OF_LINE void note_spelling(struct applier *applier, const struct row *row,
                                      struct decision *decision)
{
    struct text spelling = {applier->spelling, decision->key.size};

    text_put(applier->spelling, decision->key);
    uuid_key_spell_as_row(&applier->uuids, row->text, applier->spelling, spelling.size);
    if (!text_equal(spelling, decision->key))
        decision->spelling = spelling;
}

int applier_decide(struct applier *applier, const struct entry *stored, struct verdict *verdict)
{
    const struct applying *shared = applier->shared;
    const uint64_t batch = applier->plan.batch;
    struct decision *decision = &verdict->decision;
    bool replaces_row = decision->changes_row || decision->action == ACTION_RESHAPE;

    decision->key = stored->key;
    decision->previous = stored->batch;
    decision->has_sequence = !text_equal(stored->sequence, verdict->sequence);
    decision->sequence = stored->sequence;
    decision->before = stored->row;
    if (decision->changes_row)
        decision->after.since = batch;
    decision->leaves_row = decision->changes_row && row_is_live(&decision->after);
    decision->has_after =
        decision->leaves_row && (row_is_live(&decision->before) || shared->keeps_new_rows);
    if (applier->uuids.count)
        note_spelling(applier, decision->leaves_row ? &decision->after : &verdict->shown, decision);
    count_verdict(applier, verdict);
    if (decision->action != ACTION_RESHAPE)
        summarize(applier, stored, decision);

    int err = 0;
    if (!shared->writes_rows)
        decision->changes_row = decision->leaves_row = decision->has_sequence =
            decision->has_after = false;
    else if (stored->batch && !replaces_row && !decision->has_sequence)
        err = editor_touch(&applier->editor, stored, batch);
    else
        err = editor_put(&applier->editor, stored,
                         &(struct entry){stored->key, verdict->sequence, batch,
                                         replaces_row ? decision->after : stored->row});
    if (!err)
        err = plan_writer_add(&applier->plan, decision);
    return err || applier->plan.chunk.size ? err : editor_send_if_full(&applier->editor);
}

int applier_flush(struct applier *applier)
{
    int err = editor_flush(&applier->editor);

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
    struct pending *pending = applier->shared->editing.pending;
    struct batch_facts *facts = &pending->batch.facts;

    pthread_mutex_lock(&applier->shared->editing.lock);
    add_counts(&facts->counts, &applier->counts);
    facts->counts.table_rows += applier->counts.inserted - applier->rows_gone;
    pending->soft_deleted += applier->soft_deleted;
    facts->plan.bytes += applier->summary.bytes;
    facts->plan.print += applier->summary.print;
    facts->plan.digest += applier->summary.digest;
    facts->state.since_digits += applier->since_digits;
    volume_add(&facts->volume, &applier->volume);
    pthread_mutex_unlock(&applier->shared->editing.lock);
    return courier_send(applier->shared->editing.courier, &applier->editor.parcel);
}
