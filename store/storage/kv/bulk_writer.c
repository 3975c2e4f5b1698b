#include "storage/kv/bulk_writer.h"

#include <fcntl.h>

#include "base/disk.h"
#include "base/thresholds.h"
#include "storage/kv/env.h"

enum {
    SEGMENT_SIZE = 64 << 20,
    WRITEBACK_INTERVAL = 2 << 20,
};

/* Appends a write batch to the segment as it is, and notes what LMDB is to have of it. */
static int append(struct bulk_part *part, struct slice write_batch)
{
    const size_t worth_a_pointer = thresholds.segment >> 10; /* normally 256 bytes */
    const uint64_t start = part->size;

    int err = disk_write(part->fd, write_batch.data, write_batch.size, start);
    if (err)
        return err;
    part->size += write_batch.size;

    const uint64_t from = start / WRITEBACK_INTERVAL * WRITEBACK_INTERVAL;
    const uint64_t to = part->size / WRITEBACK_INTERVAL * WRITEBACK_INTERVAL;
    if (to > from)
        disk_start_writeback(part->fd, from, to - from);

    for (struct unpack in = unpack_of(write_batch); unpack_has_more(&in);) {
        const char *record = in.at;
        const struct slice key = unpack_slice(&in);
        const struct slice value = unpack_slice(&in);
        const uint64_t offset = start + (uint64_t)(value.data - write_batch.data);

        if (value.size >= worth_a_pointer && pointer_is_allowed(key))
            pointer_add(&part->records, key, (struct pointer){part->segment, offset, value.size});
        else
            buffer_add(&part->records, record, (size_t)(in.at - record));
    }
    return buffer_status(&part->records);
}

static int start_segment(struct kv_env *env, struct bulk_part *part)
{
    const uint64_t id = atomic_fetch_add(&env->next_segment, 1);
    struct buffer earlier = part->records;

    assert(id && "segment_recover comes first");
    int err = disk_create(env->directory, segment_name(id).string, O_WRONLY | O_TRUNC,
                          disk_owner_of(env->directory, KV_FILE), &part->fd);
    if (err)
        return err;
    trace_path("segment");
    part->segment = id;
    part->records = (struct buffer){0};
    err = append(part, buffer_slice(&earlier));
    buffer_release(&earlier);
    return err;
}

static int add(struct bulk_writer *writer, struct slice write_batch)
{
    struct bulk_part *part = &writer->part;
    /* Nobody waits for compaction's two more syncs. */
    const size_t worth_a_file = thresholds.segment / (writer->is_compacting ? 8 : 1);
    const bool needs_segment = !part->segment && kv_encoding(writer->kv) == SERIAL_TAGGED &&
                               part->records.size + write_batch.size >= worth_a_file;

    int err = needs_segment ? start_segment(writer->kv->env, part) : 0;
    if (err || part->segment)
        return err ? err : append(part, write_batch);
    buffer_add_slice(&part->records, write_batch);
    return buffer_status(&part->records);
}

struct commit {
    const struct bulk_writer *writer;
    const struct bulk_part *part;
};

static int put_part(struct kv *kv, void *context)
{
    const struct commit *commit = context;
    const uint64_t replaced = commit->writer->replaced_segment;
    struct segment_record segment = {commit->part->size,
                                     .is_compacted = commit->writer->is_compacting};
    struct unpack in = unpack_of(buffer_slice(&commit->part->records));
    int err = 0;

    while (!err && unpack_has_more(&in)) {
        const struct slice key = unpack_slice(&in);
        const struct slice value = unpack_slice(&in);
        struct pointer old = {0};
        struct pointer new = {0};

        if (pointer_unpack(key, value, &new))
            segment.values += new.size;
        err = replaced ? env_find_pointer(kv, key, &old) : 0;
        if (err || old.segment != replaced)
            continue;
        /* A key comes once in a part, so this never drops a pointer to the part's own segment. */
        err = env_put(kv, key, value);
        segment.live += new.size;
    }
    return err || !commit->part->segment ? err
                                         : env_put_segment(kv, commit->part->segment, &segment);
}

/* Commits a part if `outcome` is 0, and releases it. */
static int finish_part(const struct bulk_writer *writer, struct bulk_part *part, int outcome)
{
    struct kv_env *env = writer->kv->env;
    int err = outcome ? outcome : buffer_status(&part->records);

    if (!err && part->segment)
        err = disk_sync(part->fd);
    if (!err && part->segment)
        err = disk_sync(env->directory);
    if (!err && part->records.size)
        err = kv_update(writer->kv, put_part, &(struct commit){writer, part});
    if (part->segment)
        disk_close(&part->fd);
    /* A commit that is in doubt may point to the file. The next start decides. */
    if (err && part->segment && !kv_is_in_doubt(writer->kv))
        segment_files_unlink(&env->segments, part->segment);
    buffer_release(&part->records);
    return err;
}

int bulk_writer_send(struct bulk_writer *writer, struct buffer *write_batch)
{
    struct bulk_part full = {0};

    if (kv_is_update(writer->kv) || write_batch->failed || !write_batch->size)
        return write_batch_commit(writer->kv, write_batch);

    pthread_mutex_lock(&writer->lock);
    const int err = add(writer, buffer_slice(write_batch));
    if (err || writer->part.size >= SEGMENT_SIZE ||
        writer->part.records.size >= writer->update_size) {
        full = writer->part;
        writer->part = (struct bulk_part){0};
    }
    pthread_mutex_unlock(&writer->lock);
    write_batch->size = 0;
    return finish_part(writer, &full, err);
}

int bulk_writer_finish(struct bulk_writer *writer, int outcome)
{
    return finish_part(writer, &writer->part, outcome);
}
