#include "storage/block/block_compaction.h"

#include <errno.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/thresholds.h"
#include "storage/block/block.h"
#include "storage/block/row_codec.h"

enum {
    /* zstd is slower to read, so it must save an eighth, and at least so many bytes. */
    ZSTD_SAVES_SHARE = 8,
    ZSTD_SAVES_MIN = 128,
};

struct compaction {
    struct block block;
    struct buffer entries; /* a zstd frame */
    struct buffer zstd;    /* the rows in each codec; `packed` may be empty */
    struct buffer packed;
    struct buffer body;
};

static int pack_rows(struct block *block, struct buffer *packed)
{
    struct slice *rows = NULL;
    size_t count = 0;
    size_t capacity = 0;
    size_t columns = SIZE_MAX;
    int err = 0;

    for (struct entry entry; !err && block_next(block, &entry);) {
        if (!row_is_live(&entry.row))
            continue;
        err = memory_grow(&rows, &capacity, count + 1, sizeof *rows);
        if (!err)
            rows[count++] = entry.row.text;
        columns = min(columns, entry.row.fields);
    }
    if (!err && count > 1)
        err = row_codec_pack(rows, count, columns, packed);
    memory_free(rows);
    return err == ERANGE ? 0 : err;
}

/* The packed rows are about to be the only copy, so they are used only if they unpack. */
static int drop_unless_exact(struct buffer *packed, struct slice rows, struct buffer *room)
{
    const int err = row_codec_unpack(buffer_slice(packed), room);

    if (err || !slice_equal(buffer_slice(room), rows))
        packed->size = 0;
    room->size = 0;
    return err == EUCLEAN ? 0 : err;
}

/* Entries and rows have little in common, so each is compressed by itself. */
static int encode(struct compaction *work, enum block_codec *codec)
{
    const struct slice rows = block_rows(&work->block);
    const struct slice entries = {work->block.bytes.data, work->block.bytes.size - rows.size};

    int err = compress_zstd(entries, COMPRESS_QUICK, &work->entries);
    if (!err)
        err = compress_zstd(rows, COMPRESS_QUICK, &work->zstd);
    if (!err)
        err = pack_rows(&work->block, &work->packed);
    if (work->zstd.size + max(work->packed.size / ZSTD_SAVES_SHARE, ZSTD_SAVES_MIN) <
        work->packed.size)
        work->packed.size = 0;
    if (!err && work->packed.size)
        err = drop_unless_exact(&work->packed, rows, &work->body);

    *codec = work->packed.size ? BLOCK_PACKED : BLOCK_ZSTD;
    pack_slice(&work->body, buffer_slice(&work->entries));
    buffer_add_slice(&work->body, buffer_slice(work->packed.size ? &work->packed : &work->zstd));
    return err ? err : buffer_status(&work->body);
}

int block_compact(const struct kv *kv, struct buffer *write_batch, const struct kv_key *kv_key,
                  struct slice record)
{
    struct compaction work = {0};
    struct slice body = record;
    enum block_codec codec = BLOCK_ZSTD;

    int err = record.size && record.data[0] == BLOCK_WHOLE
                  ? block_record_open(kv, BLOCK_WHOLE, &body, &codec)
                  : 0;
    if (!err && codec <= BLOCK_LZ4) {
        err = block_decode(codec, body, &work.block.bytes);
        if (!err && block_rewind(&work.block))
            err = encode(&work, &codec);
    }
    if (!err && work.body.size) {
        trace_path(codec == BLOCK_PACKED ? "packed rows" : "zstd rows");
        block_record_add(kv, write_batch, kv_key, BLOCK_WHOLE, codec, buffer_slice(&work.body));
    } else {
        write_batch_add(write_batch, kv_key, &record, 1);
    }
    block_release(&work.block);
    buffer_release(&work.entries);
    buffer_release(&work.zstd);
    buffer_release(&work.packed);
    buffer_release(&work.body);
    return err ? err : buffer_status(write_batch);
}
