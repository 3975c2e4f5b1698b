#include "load/apply.h"

#include <errno.h>

#include "base/hash.h"
#include "base/memory.h"
#include "db/index.h"
#include "db/past.h"

enum {
    /* A new block leaves room for a row or two, so that the first insert does not split it. */
    BLOCK_FILL = BLOCK_SIZE - 384,
};

void applier_init(struct applier *applier, struct applying *shared)
{
    const struct pending *pending = shared->pending;

    *applier = (struct applier){
        .shared = shared,
        .plan = {pending->table->id, pending_number(pending), &applier->parcel},
    };
}

void applier_release(struct applier *applier)
{
    buffer_release(&applier->parcel);
    plan_writer_release(&applier->plan);
    block_builder_release(&applier->builder);
}

/* Takes over the key of what is added. */
static int add_edit(struct applier *applier, struct block_ref added)
{
    struct pending *pending = applier->shared->pending;

    pthread_mutex_lock(&applier->shared->lock);
    int err = memory_grow(&pending->edits, &pending->edit_capacity, pending->edit_count + 1,
                          sizeof *pending->edits);
    if (!err)
        pending->edits[pending->edit_count++] = (struct tree_edit){applier->position, added};
    pthread_mutex_unlock(&applier->shared->lock);
    if (err)
        memory_free((char *)added.first_key.data);
    return err;
}

static int send_if_full(struct applier *applier)
{
    const struct table *table = applier->shared->pending->table;
    /* Within a job nothing is gained by gathering records. */
    size_t limit = db_is_in_job() ? 0 : table->store->budget.buffer_size;

    return applier->parcel.size > limit ? db_parcel_send(table->db, &applier->parcel) : 0;
}

static int cut_block(struct applier *applier, size_t limit)
{
    uint64_t table = applier->shared->pending->table->id;
    struct block_ref block = {
        .id = atomic_fetch_add(&applier->shared->next_block, 1),
        .first_key = block_builder_first_key(&applier->builder),
    };

    block.first_key.data = memory_copy(block.first_key.data, block.first_key.size);
    if (!block.first_key.data)
        return ENOMEM;
    block.tally = block_builder_cut(&applier->builder, limit, table, block.id, &applier->parcel);
    index_add(&applier->parcel, table, &block);

    int err = add_edit(applier, block);
    return err ? err : send_if_full(applier);
}

/* Two blocks' worth is held back, so that what is left at the end can be halved. */
static int add_entry(struct applier *applier, const struct entry *entry)
{
    int err = block_builder_add(&applier->builder, entry);

    while (!err && applier->is_replacing &&
           block_builder_size(&applier->builder) > (size_t)2 * BLOCK_FILL)
        err = cut_block(applier, BLOCK_FILL);
    return err;
}

static int empty_builder(struct applier *applier)
{
    const struct tree *tree = applier->shared->pending->base->tree;
    /* Keys that only ever grow would leave every halved block half empty. */
    bool is_at_end = applier->position + 1 >= tree_count(tree);
    int err = 0;

    while (!err && applier->builder.count) {
        size_t size = block_builder_size(&applier->builder);
        size_t limit = is_at_end ? BLOCK_FILL : smaller(size * 9 / 16, BLOCK_FILL);

        err = cut_block(applier, size <= BLOCK_SIZE ? BLOCK_SIZE : limit);
    }
    return err;
}

static int replace_block(struct applier *applier)
{
    if (applier->is_replacing)
        return 0;
    applier->is_replacing = true;
    return add_edit(applier, (struct block_ref){0});
}

int applier_enter(struct applier *applier, size_t position, bool is_forced)
{
    if (!applier->shared->writes_rows)
        return 0;

    int err = position == applier->position + 1 ? 0 : empty_builder(applier);
    applier->position = position;
    applier->is_replacing = false;
    applier->entries_before = applier->builder.count;
    return !err && is_forced ? replace_block(applier) : err;
}

int applier_keep(struct applier *applier, const struct entry *stored)
{
    return applier->shared->writes_rows ? add_entry(applier, stored) : 0;
}

int applier_leave(struct applier *applier)
{
    if (!applier->shared->writes_rows || applier->is_replacing)
        return 0;

    /* The block stays, so what the builder had before it belongs to the one before. */
    block_builder_truncate(&applier->builder, applier->entries_before);
    applier->position--;
    int err = empty_builder(applier);
    applier->position++;
    return err;
}

static void count_verdict(struct applier *applier, const struct verdict *verdict)
{
    const struct decision *decision = &verdict->decision;
    struct counts *counts = &applier->counts;

    counts->duplicates += decision->duplicates;
    counts->inserted += decision->action == ACTION_INSERT;
    counts->updated += decision->action == ACTION_UPDATE;
    counts->unchanged += decision->action == ACTION_UNCHANGED;
    counts->late += decision->action == ACTION_LATE;
    if (verdict->is_absence)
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
    const struct definition *definition = applier->shared->pending->definition;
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

int applier_decide(struct applier *applier, const struct entry *stored, struct verdict *verdict)
{
    const struct applying *shared = applier->shared;
    struct decision *decision = &verdict->decision;
    struct entry entry = {stored->key, verdict->sequence, applier->plan.batch, stored->row};

    decision->key = stored->key;
    decision->previous = stored->batch;
    decision->has_sequence = !text_equal(stored->sequence, verdict->sequence);
    decision->sequence = stored->sequence;
    decision->before = stored->row;
    if (decision->changes_row)
        decision->after.since = applier->plan.batch;
    if (decision->changes_row || decision->action == ACTION_RESHAPE)
        entry.row = decision->after;
    decision->has_after = decision->changes_row && row_is_live(&decision->after) &&
                          (decision->action != ACTION_INSERT || shared->keeps_inserted_rows);
    count_verdict(applier, verdict);
    if (decision->action != ACTION_RESHAPE)
        summarize(applier, stored, decision);

    int err = 0;
    if (shared->writes_rows) {
        err = replace_block(applier);
        if (!err)
            err = add_entry(applier, &entry);
    } else {
        decision->changes_row = decision->has_sequence = decision->has_after = false;
    }
    if (!err)
        err = plan_writer_add(&applier->plan, decision);
    return err || applier->plan.chunk.size ? err : send_if_full(applier);
}

int applier_flush(struct applier *applier)
{
    int err = empty_builder(applier);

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
    struct pending *pending = applier->shared->pending;
    struct batch_facts *facts = &pending->batch.facts;

    pthread_mutex_lock(&applier->shared->lock);
    add_counts(&facts->counts, &applier->counts);
    facts->counts.table_rows += applier->counts.inserted - applier->rows_gone;
    facts->plan.bytes += applier->summary.bytes;
    facts->plan.print += applier->summary.print;
    facts->plan.digest += applier->summary.digest;
    facts->state.since_digits += applier->since_digits;
    volume_add(&facts->volume, &applier->volume);
    pthread_mutex_unlock(&applier->shared->lock);
    return db_parcel_send(pending->table->db, &applier->parcel);
}
