#include "maintain/erase/write_batches.h"

#include "maintain/erase/edit_batch.h"
#include "storage/table/catalog.h"

enum {
    BATCHES_IN_AN_UPDATE = 4096,
    BYTES_IN_AN_UPDATE = 16 << 20,
};

struct batch_writer {
    struct erasure *erasure;
    const struct member *member;
    const struct shrinkages *shrinkages;
    struct slice message;
    struct batch batch;    /* the last that was written */
    struct csv_stats rows; /* what that one's state has lost */
    struct view_sizes added;
};

/* A message about another file may name a stored key, as that of a refused type does. */
static bool names_erased(const struct erasure *erasure, struct slice message)
{
    slice_take_item(&message, '"');
    while (message.size) {
        const struct slice quoted = slice_take_item(&message, '"');

        if (slice_set_has(&erasure->texts, slice_trim(quoted)))
            return true;
        for (struct slice rest = quoted; rest.size;)
            if (slice_set_has(&erasure->texts, slice_trim(slice_take_item(&rest, ','))))
                return true;
    }
    return false;
}

static int shrink(struct kv *kv, struct batch_writer *writer)
{
    struct batch_meta *meta = &writer->batch.meta;
    const struct shrinkage *shrinkage =
        &writer->shrinkages->items[meta->number - writer->shrinkages->first];
    const bool is_touched = erasure_edits(writer->erasure, meta) || shrinkage->plan.bytes ||
                            (meta->kind == BATCH_DELIVERY && !meta->range.source);
    struct view_sizes lost = {0};

    const int err = meta->kind == BATCH_DELIVERY
                        ? edit_batch(kv, writer->erasure, writer->member, &writer->batch, &lost)
                        : 0;
    if (is_touched || names_erased(writer->erasure, writer->batch.message))
        batch_mask_message(&writer->batch);
    meta->plan.bytes -= shrinkage->plan.bytes;
    meta->plan.fingerprint -= shrinkage->plan.fingerprint;
    view_sizes_subtract(&meta->sizes, &lost);
    view_sizes_subtract(&meta->sizes, &shrinkage->own);
    if (meta->status == STATUS_APPLIED) {
        view_sizes_add(&writer->added, &lost);
        view_sizes_add(&writer->added, &shrinkage->now);
    }
    view_sizes_subtract(&meta->state.added, &writer->added);
    csv_stats_add(&writer->rows, shrinkage->rows);
    csv_stats_subtract(&meta->state.rows, writer->rows);
    if (meta->number == version_number(writer->member->version))
        meta->state.changed_in_digits -= writer->shrinkages->changed_in_digits;
    return err;
}

static int write_some(struct kv *kv, void *context)
{
    struct batch_writer *writer = context;
    const struct table *table = writer->member->table;
    const struct batch_meta *meta = &writer->batch.meta;
    uint64_t bytes = 0;
    int err = 0;

    for (const uint64_t last =
             min(meta->number + BATCHES_IN_AN_UPDATE, version_number(writer->member->version));
         meta->number < last && bytes < BYTES_IN_AN_UPDATE && !err;) {
        err = batch_load(&writer->batch, table->db, table->id, meta->number + 1);
        if (!err && meta->number >= writer->shrinkages->first)
            err = shrink(kv, writer);
        if (!err)
            err = batch_store(&writer->batch, kv, table->id);
        bytes += meta->range.converted_size + meta->sizes.rejects;
        progress_add(&writer->erasure->job.progress, 1);
    }
    return err;
}

static int conclude(struct kv *kv, void *context)
{
    struct batch_writer *writer = context;
    struct table *table = writer->member->table;
    struct batch_meta *newest = &writer->batch.meta;
    struct table_record record;

    /* Compaction is to pair the new sources. */
    int err = table_record_get(kv, table, &record);
    record.compacted = min(record.compacted, writer->shrinkages->first - 1);
    if (!err)
        err = table_record_put(kv, table, &record);
    if (writer->member->known_keys)
        newest->state.erased = newest->number + 1;
    return err || !writer->message.size
               ? err
               : job_add_batch(kv, table->id, newest, "erase", writer->message);
}

int batches_write(struct erasure *erasure, const struct member *member,
                  const struct shrinkages *shrinkages, struct slice message)
{
    struct batch_writer writer = {erasure, member, shrinkages, message};
    int err = 0;

    progress_start(&erasure->job.progress, "rewriting files", version_number(member->version));
    while (!err && writer.batch.meta.number < version_number(member->version))
        err = kv_update(erasure->copier.db, write_some, &writer);
    if (!err)
        err = kv_update(erasure->copier.db, conclude, &writer);
    batch_release(&writer.batch);
    return err;
}
