#include "storage/table/key_list.h"

#include <errno.h>

#include "base/byte_planes.h"
#include "base/compress.h"
#include "base/error.h"
#include "base/thresholds.h"

enum {
    CHUNK_KEYS = 2048,
    CHUNK_BYTES = 32 << 10,
};

static const struct serial_field key_list_record_fields[] = {
    {MEMBER(key_list_record, count)},
    {MEMBER(key_list_record, users)},
    {MEMBER(key_list_record, last_user)},
};
static const struct serial_type key_list_record_type = {
    FIELDS(key_list_record, key_list_record_fields)};

int key_list_get(struct kv *kv, uint64_t table, uint64_t id, struct key_list_record *record)
{
    struct kv_key kv_key;

    return kv_get_struct(kv, kv_key_in(&kv_key, KEYSPACE_KEY_LIST, table, id),
                         &key_list_record_type, record);
}

int key_list_put(struct kv *kv, uint64_t table, uint64_t id, const struct key_list_record *record)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_in(&kv_key, KEYSPACE_KEY_LIST, table, id),
                         &key_list_record_type, record);
}

int key_list_find_all(struct kv *kv, uint64_t table, struct number_list *ids)
{
    struct kv_key prefix;

    return kv_list_numbers(kv, kv_key_of(&prefix, KEYSPACE_KEY_LIST, table), ids);
}

int key_list_reclaim(struct kv *db, uint64_t table, uint64_t end)
{
    struct number_list ids = {0};
    struct kv_key prefix;

    int err = key_list_find_all(db, table, &ids);
    for (size_t i = 0; i < ids.count && ids.items[i] < end && !err; i++) {
        struct key_list_record record;

        err = key_list_get(db, table, ids.items[i], &record);
        if (err || record.last_user >= end)
            continue;
        err = kv_delete_all(db, kv_key_in(&prefix, KEYSPACE_KEY_LIST_CHUNK, table, ids.items[i]));
        if (!err)
            err = kv_delete_all(db, kv_key_in(&prefix, KEYSPACE_KEY_LIST, table, ids.items[i]));
    }
    number_list_release(&ids);
    return err;
}

static void chunk_release(struct key_list_chunk *chunk)
{
    number_list_release(&chunk->shared);
    number_list_release(&chunk->sizes);
    number_list_release(&chunk->lines);
    buffer_release(&chunk->bytes);
}

int key_list_writer_add(struct key_list_writer *writer, struct slice key, uint64_t line)
{
    struct key_list_chunk *chunk = &writer->chunk;
    const size_t shared = prefixed_key_set(&writer->key, key);

    buffer_add_slice(&chunk->bytes, slice_after(key, shared));
    if (chunk->bytes.failed || number_list_add(&chunk->shared, shared) ||
        number_list_add(&chunk->sizes, key.size - shared) ||
        number_list_add(&chunk->lines, zigzag_between(writer->line, line)))
        return error_plain(ENOMEM);
    writer->line = line;
    return chunk->lines.count < CHUNK_KEYS &&
                   chunk->bytes.size < min(CHUNK_BYTES, thresholds.block / 16)
               ? 0
               : key_list_writer_flush(writer);
}

int key_list_writer_flush(struct key_list_writer *writer)
{
    struct key_list_chunk *chunk = &writer->chunk;
    struct buffer lists = {0};
    struct buffer frame = {0};
    struct kv_key kv_key;

    if (!chunk->lines.count)
        return 0;
    int err = byte_planes_pack(&chunk->shared, &lists);
    if (!err)
        err = byte_planes_pack(&chunk->sizes, &lists);
    if (!err)
        err = byte_planes_pack(&chunk->lines, &lists);
    if (!err)
        err = compress_zstd(buffer_slice(&chunk->bytes), COMPRESS_QUICK, &frame);
    kv_key_in(&kv_key, KEYSPACE_KEY_LIST_CHUNK, writer->table, writer->id);
    kv_key_add_bytes(&kv_key, prefixed_key_slice(&writer->key));
    if (!err)
        write_batch_add(writer->write_batch, &kv_key,
                        (struct slice[]){buffer_slice(&lists), buffer_slice(&frame)}, 2);
    chunk->shared.count = chunk->sizes.count = chunk->lines.count = chunk->bytes.size = 0;
    writer->key.size = writer->line = 0;
    buffer_release(&lists);
    buffer_release(&frame);
    return err ? err : buffer_status(writer->write_batch);
}

void key_list_writer_release(struct key_list_writer *writer)
{
    chunk_release(&writer->chunk);
}

static int refuse_chunk(const struct key_list_reader *reader)
{
    struct kv_key kv_key;

    kv_key_in(&kv_key, KEYSPACE_KEY_LIST_CHUNK, reader->table, reader->id);
    return kv_damaged(kv_key_slice(&kv_key), "is malformed");
}

static int take_chunk(void *context, struct slice last_key, struct slice record)
{
    struct key_list_reader *reader = context;
    struct key_list_chunk *chunk = &reader->chunk;
    struct unpack in = unpack_of(record);

    (void)last_key;
    int err = byte_planes_unpack(&in, &chunk->shared);
    if (!err)
        err = byte_planes_unpack(&in, &chunk->sizes);
    if (!err)
        err = byte_planes_unpack(&in, &chunk->lines);
    if (!err)
        err = decompress_zstd(unpack_rest(&in), &chunk->bytes);
    if (!err && (!chunk->lines.count || chunk->shared.count != chunk->lines.count ||
                 chunk->sizes.count != chunk->lines.count))
        err = refuse_chunk(reader);
    reader->bytes = unpack_of(buffer_slice(&chunk->bytes));
    reader->has_ended = err != 0;
    return err ? err : KV_STOP;
}

static int take_key(struct key_list_reader *reader)
{
    const struct key_list_chunk *chunk = &reader->chunk;
    const size_t index = reader->next++;
    const struct slice rest = unpack_bytes(&reader->bytes, chunk->sizes.items[index]);

    reader->line = zigzag_apply(reader->line, chunk->lines.items[index]);
    return rest.size && prefixed_key_extend(&reader->key, chunk->shared.items[index], rest)
               ? 0
               : refuse_chunk(reader);
}

/* Moves to the start of the first chunk whose last key is at least `key`, or is past it. */
static int load_chunk(struct key_list_reader *reader, struct slice key, bool is_past)
{
    struct kv_key start;
    const size_t prefix =
        kv_key_in(&start, KEYSPACE_KEY_LIST_CHUNK, reader->table, reader->id)->size;

    kv_key_add_bytes(&start, key);
    kv_key_add_bytes(&start, (struct slice){"", is_past});
    reader->has_ended = true;
    reader->key.size = reader->line = reader->next = 0;

    const int err = kv_scan(reader->kv, &start, prefix, take_chunk, reader);
    return err || reader->has_ended ? err : take_key(reader);
}

int key_list_reader_next(struct key_list_reader *reader)
{
    if (reader->has_ended)
        return 0;
    reader->steps++;
    return reader->next < reader->chunk.lines.count
               ? take_key(reader)
               : load_chunk(reader, prefixed_key_slice(&reader->key), true);
}

int key_list_reader_seek(struct key_list_reader *reader, struct slice key)
{
    int err = reader->key.size || reader->has_ended ? 0 : load_chunk(reader, key, false);

    while (!err && !reader->has_ended && slice_compare(prefixed_key_slice(&reader->key), key) < 0)
        err = key_list_reader_next(reader);
    return err;
}

void key_list_reader_release(struct key_list_reader *reader)
{
    chunk_release(&reader->chunk);
}
