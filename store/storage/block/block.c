#include "storage/block/block.h"

#include <errno.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/memory.h"
#include "storage/block/delta.h"
#include "storage/block/row_codec.h"

enum {
    TARGET_SIZE_MIN = BLOCK_SIZE * 3 / 4,
    RATIO_MARGIN = 32, /* allows for the next block compressing 1/32 worse */
};

/* How much of each of the builder's buffers an entry takes. */
struct block_mark {
    uint32_t entry_size;
    uint32_t row_size;
    uint32_t fields;
};

void row_add_padded(struct buffer *out, const struct row *row, size_t columns)
{
    buffer_add_slice(out, row->text);
    if (columns > row->fields)
        buffer_add_repeated(out, ',', columns - row->fields);
    buffer_add_char(out, '\n');
}

void row_add_line(struct buffer *out, const struct row *row, size_t columns)
{
    if (columns == 1 && row->text.size == 0)
        buffer_add_string(out, "\"\"");
    row_add_padded(out, row, columns);
}

bool block_rewind(struct block *block)
{
    block->rows = unpack_of(buffer_slice(&block->bytes));
    block->head = unpack_slice(&block->rows);
    block->entries = unpack_of(block->head);
    block->default_batch = 0;
    if (block->head.size > 2 && !block->head.data[0] && !block->head.data[1]) {
        unpack_bytes(&block->entries, 2);
        block->default_batch = unpack_number(&block->entries);
    }
    block->head.size = (size_t)(block->entries.at - block->head.data);
    return !block->rows.failed && !block->entries.failed;
}

struct slice block_pack_head(char room[static BLOCK_HEAD_MAX], uint64_t default_batch)
{
    room[0] = room[1] = 0;
    return (struct slice){
        room, default_batch ? (size_t)(pack_number_at(room + 2, default_batch) - room) : 0};
}

int block_record_open(const struct kv *kv, enum block_type type, struct slice *record,
                      enum block_codec *codec)
{
    if (kv_encoding(kv) == SERIAL_POSITIONAL) {
        *codec = type == BLOCK_WHOLE && record->size && !record->data[0] ? BLOCK_LZ4 : BLOCK_PLAIN;
        *record = slice_after(*record, *codec == BLOCK_LZ4);
        return 0;
    }
    if (record->size < 2 || record->data[0] != (char)type ||
        (unsigned char)record->data[1] > BLOCK_PACKED)
        return error_set(EUCLEAN, "the store is damaged: a block has the wrong type or codec");
    *codec = (enum block_codec)record->data[1];
    *record = slice_after(*record, 2);
    return 0;
}

void block_record_add(const struct kv *kv, struct buffer *write_batch, const struct kv_key *kv_key,
                      enum block_type type, enum block_codec codec, struct slice body)
{
    struct slice parts[] = {{(char[]){(char)type, (char)codec}, 2}, body};

    if (kv_encoding(kv) == SERIAL_POSITIONAL)
        parts[0] = (struct slice){"", codec == BLOCK_LZ4};
    write_batch_add(write_batch, kv_key, parts, COUNT_OF(parts));
}

int block_decode(enum block_codec codec, struct slice body, struct buffer *bytes)
{
    struct unpack in = unpack_of(body);

    if (codec == BLOCK_PLAIN) {
        buffer_set(bytes, body);
        return buffer_status(bytes);
    }
    if (codec == BLOCK_LZ4) {
        const uint64_t size = unpack_number(&in);

        return decompress_lz4(unpack_rest(&in), size, bytes);
    }

    const int err = decompress_zstd(unpack_slice(&in), bytes);
    if (err)
        return err;
    return codec == BLOCK_PACKED ? row_codec_unpack(unpack_rest(&in), bytes)
                                 : decompress_zstd_append(unpack_rest(&in), bytes);
}

struct loader {
    const struct kv *kv;
    enum block_type type;
    struct buffer *bytes;
};

static int unpack_record(void *context, struct slice record)
{
    const struct loader *loader = context;
    enum block_codec codec;
    const int err = block_record_open(loader->kv, loader->type, &record, &codec);

    return err ? err : block_decode(codec, record, loader->bytes);
}

static int load(struct kv *kv, uint64_t table, uint64_t id, enum block_type type,
                struct buffer *bytes)
{
    struct kv_key kv_key;

    return kv_peek(kv, kv_key_in(&kv_key, KEYSPACE_BLOCK, table, id), unpack_record,
                   &(struct loader){kv, type, bytes});
}

int block_load(struct block *block, struct kv *kv, uint64_t table, const struct block_ref *ref)
{
    struct kv_key kv_key;
    bool is_whole = true;

    block->entries = block->rows = (struct unpack){0};
    block->bytes.size = block->delta.size = 0;
    kv_key_in(&kv_key, KEYSPACE_BLOCK, table, ref->id);

    int err = ref->base ? load(kv, table, ref->base, BLOCK_WHOLE, &block->base)
                        : load(kv, table, ref->id, BLOCK_WHOLE, &block->bytes);
    if (!err && ref->base)
        err = load(kv, table, ref->id, BLOCK_DELTA, &block->delta);
    if (!err && ref->base) {
        is_whole =
            delta_apply(buffer_slice(&block->delta), buffer_slice(&block->base), &block->bytes);
        err = buffer_status(&block->bytes);
    }
    return err || (is_whole && block_rewind(block))
               ? err
               : kv_damaged(kv_key_slice(&kv_key), "is malformed");
}

void block_prefetch(struct kv *kv, uint64_t table, const struct block_ref *ref)
{
    struct kv_key kv_key;

    kv_prefetch(kv, kv_key_in(&kv_key, KEYSPACE_BLOCK, table, ref->id));
    if (ref->base)
        kv_prefetch(kv, kv_key_in(&kv_key, KEYSPACE_BLOCK, table, ref->base));
}

void block_release(struct block *block)
{
    buffer_release(&block->bytes);
    buffer_release(&block->delta);
    buffer_release(&block->base);
    *block = (struct block){0};
}

static size_t entry_size_bound(const struct entry *entry)
{
    return entry->key.size + entry->sequence.size + entry->row.hidden.size +
           (size_t)8 * PACK_NUMBER_MAX;
}

static ALWAYS_INLINE char *pack_entry_at(char *restrict at, const struct entry *restrict entry,
                                         uint64_t default_batch)
{
    const struct row *row = &entry->row;
    const struct slice key = entry->key;
    const bool key_is_prefix =
        default_batch && row_is_live(row) && key.size <= row->text.size &&
        (key.data == row->text.data || slice_equal(key, (struct slice){row->text.data, key.size}));

    at = key_is_prefix ? pack_number_at(pack_number_at(at, 0), key.size) : pack_slice_at(at, key);
    at = pack_slice_at(at, entry->sequence);
    at = pack_number_at(at, entry->batch == default_batch ? 0 : entry->batch);
    at = pack_number_at(at, row->changed_in);
    at = pack_number_at(at, row->fields * 2 + (row->hidden.size != 0));
    if (row_is_live(row))
        at = pack_number_at(at, row->text.size);
    return row->hidden.size ? pack_slice_at(at, row->hidden) : at;
}

void block_pack_entry(struct buffer *out, const struct entry *entry, uint64_t default_batch)
{
    char *at = buffer_reserve(out, entry_size_bound(entry));

    if (at)
        out->size += (size_t)(pack_entry_at(at, entry, default_batch) - at);
}

int block_builder_add(struct block_builder *builder, const struct entry *entry)
{
    const size_t row_size = row_is_live(&entry->row) ? entry->row.text.size + 1 : 0;
    char *entry_at = buffer_reserve(&builder->entries, entry_size_bound(entry));
    char *row_at = buffer_reserve(&builder->rows, row_size);

    if (!entry_at || !row_at ||
        (builder->count == builder->capacity &&
         memory_grow(&builder->marks, &builder->capacity, builder->count + 1,
                     sizeof *builder->marks)))
        return error_plain(ENOMEM);

    const size_t entry_size =
        (size_t)(pack_entry_at(entry_at, entry, builder->default_batch) - entry_at);
    builder->marks[builder->count++] =
        (struct block_mark){(uint32_t)entry_size, (uint32_t)row_size, (uint32_t)entry->row.fields};
    builder->entries.size += entry_size;
    builder->rows.size += row_size;
    if (row_size)
        *slice_put(row_at, entry->row.text) = '\n';
    return 0;
}

void block_builder_release(struct block_builder *builder)
{
    buffer_release(&builder->entries);
    buffer_release(&builder->rows);
    buffer_release(&builder->whole);
    buffer_release(&builder->packed);
    memory_free(builder->marks);
    *builder = (struct block_builder){0};
}

struct slice block_builder_first_key(const struct block_builder *builder)
{
    struct block block = {.entries = unpack_of(buffer_slice(&builder->entries)),
                          .rows = unpack_of(buffer_slice(&builder->rows))};
    struct entry first = {0};

    block_next(&block, &first);
    return first.key;
}

/* The largest block size that fills whole pages at this compression ratio; 0 if unsuitable. */
static size_t target_size(size_t plain, size_t packed)
{
    size_t cautious = packed + packed / RATIO_MARGIN;
    size_t pages = (BLOCK_SIZE * cautious / plain + BLOCK_RECORD_OVERHEAD) / KV_PAGE;
    size_t size = pages ? (pages * KV_PAGE - BLOCK_RECORD_OVERHEAD) * plain / cautious : 0;

    return size >= TARGET_SIZE_MIN && size < BLOCK_SIZE && packed < plain ? size : 0;
}

static size_t count_pages(size_t body_size)
{
    return (body_size + BLOCK_RECORD_OVERHEAD + KV_PAGE - 1) / KV_PAGE;
}

static void add_record(struct block_builder *builder, const struct kv_key *kv_key,
                       struct buffer *write_batch)
{
    struct slice record = buffer_slice(&builder->whole);
    struct buffer *packed = &builder->packed;
    enum block_codec codec = BLOCK_PLAIN;

    packed->size = 0;
    pack_number(packed, record.size);
    if (count_pages(record.size) > 1 && compress_lz4(record, packed)) {
        builder->target_size = target_size(record.size, packed->size);
        if (count_pages(packed->size) < count_pages(record.size))
            codec = BLOCK_LZ4;
    }
    write_batch->failed |= builder->whole.failed || packed->failed;
    block_record_add(builder->kv, write_batch, kv_key, BLOCK_WHOLE, codec,
                     codec == BLOCK_LZ4 ? buffer_slice(packed) : record);
}

struct csv_stats block_builder_cut(struct block_builder *builder, size_t limit, uint64_t table,
                                   uint64_t id, struct buffer *write_batch)
{
    struct csv_stats stats = {0};
    size_t entries_size = 0;
    size_t count = 0;

    for (; count < builder->count; count++) {
        const struct block_mark *mark = &builder->marks[count];

        if (count && entries_size + stats.bytes + mark->entry_size + mark->row_size > limit)
            break;
        entries_size += mark->entry_size;
        if (mark->fields)
            csv_stats_add(&stats, csv_stats_of_line(mark->row_size - 1, mark->fields));
    }

    char room[BLOCK_HEAD_MAX];
    struct slice head = block_pack_head(room, builder->default_batch);
    struct kv_key kv_key;

    builder->whole.size = 0;
    pack_number(&builder->whole, head.size + entries_size);
    buffer_add_slice(&builder->whole, head);
    buffer_add(&builder->whole, builder->entries.data, entries_size);
    buffer_add(&builder->whole, builder->rows.data, stats.bytes);
    add_record(builder, kv_key_in(&kv_key, KEYSPACE_BLOCK, table, id), write_batch);

    buffer_drop(&builder->entries, entries_size);
    buffer_drop(&builder->rows, stats.bytes);
    builder->count -= count;
    memmove(builder->marks, builder->marks + count, builder->count * sizeof *builder->marks);
    return stats;
}
