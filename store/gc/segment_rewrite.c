#include "gc/segment_rewrite.h"

#include <errno.h>

#include "base/thresholds.h"
#include "storage/block/block_compaction.h"
#include "storage/kv/bulk_writer.h"
#include "storage/kv/segment.h"
#include "storage/table/plan.h"

enum {
    GARBAGE_SHARE_MAX = 3,
    WRITE_BATCH_SIZE = 128 << 10,
};

struct output {
    struct bulk_writer writer;
    struct buffer write_batch;
};

struct rewrite {
    struct pace *pace;
    struct output blocks;
    struct output others;
};

static int copy_record(void *context, struct slice key, struct slice record)
{
    struct rewrite *rewrite = context;
    const bool is_block = key.data[0] == KEYSPACE_BLOCK;
    struct output *output = is_block ? &rewrite->blocks : &rewrite->others;
    struct kv_key kv_key;
    int err = 0;

    kv_key.size = 0;
    kv_key_add_bytes(&kv_key, key);
    if (is_block)
        err = block_compact(output->writer.kv, &output->write_batch, &kv_key, record);
    else if (key.data[0] == KEYSPACE_PLAN)
        err = plan_compact_chunk(&output->write_batch, &kv_key, record);
    else
        write_batch_add(&output->write_batch, &kv_key, &record, 1);
    if (!err && output->write_batch.size >= WRITE_BATCH_SIZE)
        err = bulk_writer_send(&output->writer, &output->write_batch);
    return err ? err : pace_yield(rewrite->pace);
}

static int finish(struct output *output, int outcome)
{
    const int err = outcome ? outcome : bulk_writer_send(&output->writer, &output->write_batch);

    buffer_release(&output->write_batch);
    return bulk_writer_finish(&output->writer, err);
}

int segment_rewrite(struct pace *pace, uint64_t id, bool is_thorough)
{
    struct store *store = pace->store;
    const struct output output = {
        {store->db, store->budget.buffer_size, .is_compacting = true, .replaced_segment = id}};
    struct rewrite rewrite = {pace, output, output};
    struct segment_record segment;

    int err = segment_get(store->db, id, &segment);
    if (err)
        return err == ENOENT ? 0 : err;

    const uint64_t garbage_max = is_thorough ? 0 : segment.values / GARBAGE_SHARE_MAX;
    if (segment.is_compacted && segment.values - segment.live <= garbage_max)
        return 0;
    trace_path("segment rewrite");
    err = segment_visit_live(store->db, id, copy_record, &rewrite);
    err = finish(&rewrite.others, finish(&rewrite.blocks, err));
    periodic_task_wake(&store->collector);
    return err;
}
