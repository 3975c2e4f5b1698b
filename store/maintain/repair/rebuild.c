#include "maintain/repair/rebuild.h"

#include <inttypes.h>

#include "base/error.h"
#include "command/rewrite.h"
#include "load/commit/trial.h"
#include "load/plan.h"
#include "load/read/read.h"
#include "storage/block/manifest.h"
#include "storage/table/role.h"

struct rebuild {
    struct table *table;
    const struct number_list *damaged;
    struct batch batch;
    struct block_index *blocks; /* as the batch before left them */
    uint64_t next_block;
    /* It may pass the recorded one: earlier releases numbered by rows, and not by lines. */
    uint64_t next_ordinal;
    struct table_txn txn;
};

static int store_rejects(const struct rebuild *rebuild, struct file_scan *scan)
{
    const struct table *table = rebuild->table;
    const uint64_t number = rebuild->batch.meta.number;
    struct kv_key prefix;

    if (!number_list_has(rebuild->damaged, number))
        return 0;

    const int err =
        kv_delete_all(table->db, kv_key_in(&prefix, KEYSPACE_REJECTS, table->id, number));
    return err ? err : rejects_store(&scan->rejects, table->db, table->id, number);
}

static int run_delivery(struct rebuild *rebuild)
{
    struct table *table = rebuild->table;
    const struct batch_meta *meta = &rebuild->batch.meta;
    struct original original = {0};
    struct content_reader content;
    struct load_state load = {&(struct delivery){table, .original = &original}};
    struct scan_request request = {
        .kv = table->db,
        .version = rebuild->txn.base,
        .input = content_reader_init(&content, table->db, &table->store->blobs,
                                     input_range_content(&meta->range)),
        .range = meta->range,
        .path = path_below_top(rebuild->batch.file),
        .original = &original,
        .file = rebuild->batch.file,
    };

    request.range.skip = meta->skipped;

    int err = original_load(&original, table->db, request.version, meta);
    original.latest = original.number;
    if (!err)
        err = scan_read(&load.scan, &request);
    if (!err)
        err = plan_make(&load, &rebuild->txn, true, NULL);
    if (!err)
        err = store_rejects(rebuild, load.scan);
    if (!err && !load.scan->binding.schema->key.count)
        rebuild->next_ordinal = scan_next_ordinal(load.scan);
    scan_destroy(load.scan);
    original_release(&original);
    content_reader_release(&content);
    return err;
}

static int run_reshape(struct rebuild *rebuild)
{
    const struct table *table = rebuild->table;
    const struct table_state *state = &rebuild->batch.meta.state;
    struct table_txn *txn = &rebuild->txn;
    struct column_set *columns = NULL;

    definition_release(txn->definition);
    txn->definition = NULL;

    int err = definition_load(table->db, table->id, state->definition, &txn->definition);
    if (!err)
        err = column_set_load(table->db, table->id, state->columns, &columns);
    if (!err)
        err = table_reshape(txn, columns);
    column_set_release(columns);
    return err;
}

static int delete_replaced(struct kv *kv, void *context)
{
    const struct rebuild *rebuild = context;
    const struct table_txn *txn = &rebuild->txn;
    size_t allowance = SIZE_MAX;

    const int err = manifest_retire(kv, txn->table->id, txn_number(txn), rebuild->blocks,
                                    txn->edits, txn->edit_count);
    return err ? err : manifest_reclaim(kv, txn->table->id, txn_number(txn), 0, &allowance);
}

static int take_outcome(struct rebuild *rebuild)
{
    const struct batch_meta *recorded = &rebuild->batch.meta;
    struct table_txn *txn = &rebuild->txn;
    struct block_index *blocks = NULL;

    int err = block_index_edit(rebuild->blocks, txn->edits, txn->edit_count, &blocks);
    if (!err && rebuild->blocks && txn->edit_count)
        err = kv_update(txn->kv, delete_replaced, rebuild);
    block_index_release(rebuild->blocks);
    rebuild->blocks = blocks;
    rebuild->next_block = txn_state(txn)->next_block;

    const struct csv_stats rows = block_index_stats(blocks);
    const struct plan_summary *plan = &txn->batch.meta.plan;
    if (!err &&
        (plan->bytes != recorded->plan.bytes || plan->fingerprint != recorded->plan.fingerprint ||
         !csv_stats_agree(rows, recorded->state.rows)))
        err = error_set(EBADMSG, "it does not do what it did then");
    return err;
}

static int run_batch(struct rebuild *rebuild)
{
    struct table *table = rebuild->table;
    const struct batch_meta *meta = &rebuild->batch.meta;
    struct table_txn *txn = &rebuild->txn;
    struct trial trial = {0};
    struct batch_meta before;
    struct kv_key prefix;

    int err = batch_load_meta(&before, table->db, table->id, meta->number - 1);
    before.state.next_block = rebuild->next_block;
    before.state.next_ordinal = max(before.state.next_ordinal, rebuild->next_ordinal);
    /* A file that is read as it was then brings no column, so the table must have them already. */
    if (meta->kind == BATCH_DELIVERY)
        before.state.columns = meta->state.columns;
    if (!err)
        err = kv_delete_all(table->db, kv_key_in(&prefix, KEYSPACE_PLAN, table->id, meta->number));
    if (!err)
        err = job_make_version(table, &before, rebuild->blocks, &trial.version);
    if (err)
        return err;
    txn_begin_in(txn, &trial, (enum batch_kind)meta->kind, rebuild->batch.file,
                 rebuild->batch.user);
    txn->batch.meta.undo = meta->undo;
    err = meta->kind == BATCH_DELIVERY  ? run_delivery(rebuild)
          : meta->kind == BATCH_RESTORE ? table_restore(txn, meta->restored)
                                        : run_reshape(rebuild);
    if (!err)
        err = take_outcome(rebuild);
    txn_release(txn);
    version_release(trial.version);
    return err;
}

int rebuild_table(struct repair *repair, const struct version *newest,
                  const struct number_list *damaged, struct table_state *state,
                  struct block_index **blocks)
{
    struct table *table = newest->table;
    struct rebuild rebuild = {table, damaged, .next_block = state->next_block};
    int err = 0;

    progress_start(&repair->job.progress, "rebuilding", version_number(newest));
    for (uint64_t number = 1; number <= version_number(newest) && !err; number++) {
        err = batch_load(&rebuild.batch, table->db, table->id, number);
        if (!err && rebuild.batch.meta.status == STATUS_APPLIED)
            err = run_batch(&rebuild);
        if (err == EBADMSG || err == EINVAL || err == EUCLEAN)
            err = error_prefix(EUCLEAN, "batch %" PRIu64 " cannot be run again: ", number);
        progress_add(&repair->job.progress, 1);
    }
    batch_release(&rebuild.batch);
    if (err) {
        block_index_release(rebuild.blocks);
        return err;
    }
    state->next_block = rebuild.next_block;
    state->next_ordinal = max(state->next_ordinal, rebuild.next_ordinal);
    *blocks = rebuild.blocks;
    return 0;
}
