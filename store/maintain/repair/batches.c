#include "maintain/repair/batches.h"

#include <inttypes.h>

#include "maintain/verify.h"
#include "storage/table/catalog.h"

struct batch_mender {
    struct repair *repair;
    struct table *table;
    struct batch_damage *damage;
    uint64_t first_kept;
    struct batch batch;
    uint64_t audit_bytes;
    struct definition *definition;
    uint64_t definition_id;
    struct number_list hashes; /* of the checkpoints of lost batches */
    uint64_t newest;
    uint64_t last_stand_in;
};

static int store_batch(struct kv *kv, void *context)
{
    const struct batch_mender *mender = context;

    return batch_store(&mender->batch, kv, mender->table->id);
}

static int verify(struct batch_mender *mender)
{
    const struct table *table = mender->table;
    const uint64_t wanted = mender->batch.meta.state.definition;

    if (wanted != mender->definition_id) {
        definition_release(mender->definition);
        mender->definition = NULL;
        mender->definition_id = 0;

        const int err = definition_load(table->db, table->id, wanted, &mender->definition);
        if (err)
            return err;
        mender->definition_id = wanted;
    }
    return verify_plan(table->db, table->id, &mender->batch, mender->definition);
}

static int delete_details(const struct table *table, uint64_t number, bool with_later)
{
    static const enum keyspace spaces[] = {KEYSPACE_PLAN, KEYSPACE_REJECTS, KEYSPACE_KEY_LIST_CHUNK,
                                           KEYSPACE_KEY_LIST, KEYSPACE_GARBAGE};
    int err = 0;

    for (size_t i = 0; i < (with_later ? COUNT_OF(spaces) : 2) && !err; i++) {
        struct kv_key start;
        const size_t of_table = kv_key_of(&start, spaces[i], table->id)->size;

        kv_key_add(&start, number);
        err = kv_delete_from(table->db, &start, with_later ? of_table : start.size);
    }
    return err;
}

/* It keeps the state and the time of the batch before, which is in hand. */
static void stand_in(struct batch_mender *mender, uint64_t number)
{
    struct batch *batch = &mender->batch;

    batch->meta = (struct batch_meta){number, batch->meta.time, STATUS_FAILED, BATCH_COMMAND,
                                      .state = batch->meta.state};
    batch->file = slice_of("repair");
    batch->user = batch->checkpoint_path = (struct slice){0};
    batch->message = slice_of("the record of this batch was lost");
    mender->damage->last_lost = mender->last_stand_in = number;
    repair_lose(mender->repair, mender->table, "batch %" PRIu64 "'s line of audit.csv", number);
}

/* A plan's size and fingerprint cover only the lines of plan.csv, and a reshape has none. */
static bool may_lack_decisions(const struct batch_mender *mender)
{
    struct kv_key prefix;

    return mender->batch.meta.status == STATUS_APPLIED &&
           gaps_touch(mender->repair->gaps, kv_key_in(&prefix, KEYSPACE_PLAN, mender->table->id,
                                                      mender->batch.meta.number));
}

/* Sets `is_changed` if the record must be stored again. */
static int mend_details(struct batch_mender *mender, bool *is_changed)
{
    struct batch_meta *meta = &mender->batch.meta;
    const bool is_kept = meta->number >= mender->first_kept;

    if (repair_lacks_source(mender->repair, meta->range.converted) ||
        (!meta->range.edits && repair_lacks_source(mender->repair, meta->range.source))) {
        if (is_kept)
            repair_lose(mender->repair, mender->table, "the source of batch %" PRIu64 ", %s",
                        meta->number, slice_escape(mender->batch.file).string);
        if (is_kept && batch_is_applied_delivery(meta))
            mender->damage->last_lost = meta->number;
        meta->range = (struct input_range){.parts = meta->range.parts};
        *is_changed = true;
    }

    /* A file that an undo delivered again is read by the records from its first delivery on. */
    if (is_kept && batch_is_applied_delivery(meta) && mender->last_stand_in &&
        batch_read_as(meta) - 1 <= mender->last_stand_in)
        mender->damage->last_lost = meta->number;

    const int err = !is_kept ? 0 : may_lack_decisions(mender) ? EUCLEAN : verify(mender);
    if (err != EUCLEAN)
        return err;
    if (meta->status == STATUS_APPLIED)
        return number_list_add(&mender->damage->plans, meta->number);
    repair_lose(mender->repair, mender->table,
                "the plan and rejects of batch %" PRIu64 ", which was not applied", meta->number);
    meta->plan.bytes = meta->sizes.rejects = 0;
    *is_changed = true;
    return delete_details(mender->table, meta->number, false);
}

static int mend_batch(struct batch_mender *mender, uint64_t number, uint64_t reclaimed)
{
    struct batch_meta *meta = &mender->batch.meta;
    const struct table *table = mender->table;
    struct buffer line = {0};
    struct kv_key kv_key;

    int err = kv_find(table->db, kv_key_in(&kv_key, KEYSPACE_BATCH, table->id, number));
    bool is_changed = err == ENOENT;
    if (is_changed)
        stand_in(mender, number);
    err = is_changed ? delete_details(table, number, false)
          : err      ? err
                     : batch_load(&mender->batch, table->db, table->id, number);
    if (!err && number >= reclaimed)
        err = mend_details(mender, &is_changed);
    batch_add_audit_line(&mender->batch, &line);
    mender->audit_bytes += line.size;
    is_changed |= meta->state.audit_bytes != mender->audit_bytes;
    meta->state.audit_bytes = mender->audit_bytes;
    if (!err)
        err = buffer_status(&line);
    buffer_release(&line);
    return err || !is_changed ? err : kv_update(table->db, store_batch, mender);
}

static int list_later_checkpoint(void *context, struct slice rest, struct slice value)
{
    struct batch_mender *mender = context;
    uint64_t numbers[3];
    int err = 0;

    (void)value;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = kv_key_take(&rest);
    for (size_t i = 0; i < COUNT_OF(numbers) && numbers[2] > mender->newest && !err; i++)
        err = number_list_add(&mender->hashes, numbers[i]);
    return err;
}

/* Such a checkpoint would have a log's rows skipped that the table no longer has. */
static int delete_later_checkpoints(struct kv *kv, void *context)
{
    struct batch_mender *mender = context;
    struct kv_key kv_key;

    int err = kv_scan_all(kv, kv_key_of(&kv_key, KEYSPACE_CHECKPOINT, mender->table->id),
                          list_later_checkpoint, mender);
    for (size_t i = 0; i < mender->hashes.count && !err; i += 3) {
        kv_key_add(
            kv_key_in(&kv_key, KEYSPACE_CHECKPOINT, mender->table->id, mender->hashes.items[i]),
            mender->hashes.items[i + 1]);
        kv_key_add(&kv_key, mender->hashes.items[i + 2]);
        err = kv_delete(kv, &kv_key);
    }
    return err;
}

static int find_newest(struct batch_mender *mender, struct batch_meta *newest)
{
    const struct table *table = mender->table;
    struct kv_key kv_key;
    const size_t of_table = kv_key_of(&kv_key, KEYSPACE_BATCH, table->id)->size;

    int err = kv_last_number(table->db, &kv_key, &mender->newest);
    kv_key_add(&kv_key, mender->newest + 1);
    if (!err && gaps_reach(mender->repair->gaps, &kv_key, of_table)) {
        repair_lose(mender->repair, table,
                    "any batches after %" PRIu64 "; the table is as that one left it",
                    mender->newest);
        mender->damage->may_lack_newest = true;
        err = kv_update(table->db, delete_later_checkpoints, mender);
    }
    if (!err)
        err = delete_details(table, mender->newest + 1, true);
    return err ? err : batch_load_meta(newest, table->db, table->id, mender->newest);
}

/* A plan may use any chunk of any key list, so one that is lost takes them all. */
static int drop_damaged_lists(const struct repair *repair, const struct table *table)
{
    struct kv_key prefix;

    if (!repair_has_gap(repair, KEYSPACE_KEY_LIST, table->id) &&
        !repair_has_gap(repair, KEYSPACE_KEY_LIST_CHUNK, table->id))
        return 0;

    const int err =
        kv_delete_all(table->db, kv_key_of(&prefix, KEYSPACE_KEY_LIST_CHUNK, table->id));
    return err ? err : kv_delete_all(table->db, kv_key_of(&prefix, KEYSPACE_KEY_LIST, table->id));
}

int batches_mend(struct repair *repair, struct table *table, struct batch_meta *newest,
                 struct batch_damage *damage)
{
    struct batch_mender mender = {repair, table, damage};
    uint64_t reclaimed = 0;

    int err = find_newest(&mender, newest);
    if (!err)
        err = catalog_get_reclaimed(table->db, table, &reclaimed);
    if (!err)
        err = drop_damaged_lists(repair, table);
    if (!err)
        err = batch_load(&mender.batch, table->db, table->id, 0);
    mender.first_kept = err ? 0 : newest->state.first_batch;
    progress_start(&repair->job.progress, "checking batches", mender.newest);
    for (uint64_t number = 1; number <= mender.newest && !err; number++) {
        err = mend_batch(&mender, number, reclaimed);
        progress_add(&repair->job.progress, 1);
    }
    *newest = mender.batch.meta;
    /* The lost batches had let these expire. */
    damage->last_lost = max(damage->last_lost,
                            reclaimed > mender.first_kept ? min(reclaimed - 1, mender.newest) : 0);
    batch_release(&mender.batch);
    definition_release(mender.definition);
    number_list_release(&mender.hashes);
    return err;
}

int batches_examine_again(struct table *table, struct batch_damage *damage)
{
    struct batch_mender mender = {.table = table};
    struct number_list *plans = &damage->plans;
    size_t kept = 0;
    int err = 0;

    for (size_t i = 0; i < plans->count && !err; i++) {
        err = batch_load(&mender.batch, table->db, table->id, plans->items[i]);
        if (!err)
            err = verify(&mender);
        if (err == EUCLEAN)
            plans->items[kept++] = plans->items[i];
        err = err == EUCLEAN ? 0 : err;
    }
    plans->count = kept;
    batch_release(&mender.batch);
    definition_release(mender.definition);
    return err;
}
