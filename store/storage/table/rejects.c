#include "storage/table/rejects.h"

#include <errno.h>

#include "base/compress.h"
#include "base/error.h"
#include "format/csv/writer.h"

enum {
    CHUNK_SIZE = 64 << 10,
    WRITE_BATCH_SIZE = 1 << 20,
};

void rejects_init(struct rejects *rejects, int scratch_directory)
{
    *rejects = (struct rejects){0};
    scratch_init(&rejects->frames, scratch_directory);
}

void rejects_release(struct rejects *rejects)
{
    scratch_release(&rejects->frames);
    buffer_release(&rejects->chunk);
    buffer_release(&rejects->room);
    rejects->count = rejects->bytes = 0;
}

static int end_chunk(struct rejects *rejects)
{
    struct buffer *frame = &rejects->room;

    if (rejects->chunk.size == 0)
        return 0;
    int err = compress_zstd(buffer_slice(&rejects->chunk), COMPRESS_QUICK, frame);
    if (!err)
        err =
            scratch_add(&rejects->frames, (struct slice){(char *)&frame->size, sizeof frame->size});
    if (!err)
        err = scratch_add(&rejects->frames, buffer_slice(frame));
    rejects->chunk.size = 0;
    return err;
}

int rejects_add_stored(struct rejects *rejects, struct slice text)
{
    pack_slice(&rejects->chunk, text);
    if (rejects->chunk.failed)
        return error_plain(ENOMEM);
    rejects->count++;
    rejects->bytes += text.size;
    return rejects->chunk.size < CHUNK_SIZE ? 0 : end_chunk(rejects);
}

int rejects_add(struct rejects *rejects, struct slice lead, const struct reject *reject)
{
    struct buffer *line = &rejects->room;

    buffer_set(line, lead);
    buffer_add_number(line, reject->line);
    buffer_add_char(line, ',');
    csv_add_field(line, reject->column);
    buffer_add_char(line, ',');
    buffer_add_string(line, reject->error);
    buffer_add_char(line, ',');
    csv_add_field(line, reject->message);
    buffer_add_char(line, ',');
    csv_add_field(line, reject->record);
    buffer_add_char(line, '\n');
    return line->failed ? buffer_status(line) : rejects_add_stored(rejects, buffer_slice(line));
}

static int read_frame(struct rejects *rejects, uint64_t *offset, struct slice *frame)
{
    int err = scratch_read(&rejects->frames, &frame->size, sizeof frame->size, *offset);

    if (err)
        return err;
    rejects->room.size = 0;
    char *into = buffer_reserve(&rejects->room, frame->size);
    if (!into)
        return error_plain(ENOMEM);
    frame->data = into;
    *offset += sizeof frame->size + frame->size;
    return scratch_read(&rejects->frames, into, frame->size, *offset - frame->size);
}

int rejects_store(struct rejects *rejects, struct kv *kv, uint64_t table, uint64_t batch)
{
    struct buffer write_batch = {0};
    struct kv_key kv_key;
    uint64_t offset = 0;
    int err = end_chunk(rejects);

    for (uint64_t chunk = 0; !err && offset < scratch_size(&rejects->frames); chunk++) {
        struct slice frame = {0};

        err = read_frame(rejects, &offset, &frame);
        if (err)
            break;
        kv_key_add(kv_key_in(&kv_key, KEYSPACE_REJECTS, table, batch), chunk);
        write_batch_add(&write_batch, &kv_key, &frame, 1);
        if (write_batch.size >= WRITE_BATCH_SIZE)
            err = write_batch_commit(kv, &write_batch);
    }
    if (!err)
        err = write_batch_commit(kv, &write_batch);
    buffer_release(&write_batch);
    return err;
}

static int load_chunk(struct kv *kv, uint64_t table, uint64_t batch, uint64_t chunk,
                      struct buffer *lines)
{
    struct buffer frame = {0};
    struct kv_key kv_key;

    kv_key_add(kv_key_in(&kv_key, KEYSPACE_REJECTS, table, batch), chunk);
    int err = kv_get(kv, &kv_key, &frame);
    if (!err)
        err = decompress_zstd(buffer_slice(&frame), lines);
    buffer_release(&frame);
    return err;
}

int rejects_render(struct kv *kv, uint64_t table, uint64_t batch, uint64_t chunk,
                   struct slice prefix, struct buffer *out)
{
    struct buffer lines = {0};

    int err = load_chunk(kv, table, batch, chunk, &lines);
    for (struct unpack in = unpack_of(buffer_slice(&lines)); !err && unpack_has_more(&in);) {
        buffer_add_slice(out, prefix);
        buffer_add_slice(out, unpack_slice(&in));
    }
    buffer_release(&lines);
    return err;
}

int reject_reader_next(struct reject_reader *reader, struct stored_reject *reject)
{
    *reject = (struct stored_reject){0};
    if (!unpack_has_more(&reader->rest)) {
        const int err = load_chunk(reader->kv, reader->table, reader->batch->number,
                                   reader->chunk++, &reader->lines);

        if (err)
            return err == ENOENT ? 0 : err;
        reader->rest = unpack_of(buffer_slice(&reader->lines));
    }

    struct slice line = reject->text = unpack_slice(&reader->rest);
    if (reader->batch->range.parts)
        reject->part = csv_take_field(&line);
    slice_to_number(csv_take_field(&line), &reject->line);
    reject->column = csv_take_field(&line);
    reject->error = csv_take_field(&line);
    reject->message = csv_take_field(&line);
    return 0;
}

void reject_reader_release(struct reject_reader *reader)
{
    buffer_release(&reader->lines);
}

void reject_pack(struct buffer *out, const struct reject *reject)
{
    pack_number(out, reject->line);
    pack_slice(out, reject->column);
    pack_slice(out, (struct slice){reject->error, strlen(reject->error) + 1});
    pack_slice(out, reject->message);
    pack_slice(out, reject->record);
}

struct reject reject_unpack(struct unpack *in)
{
    struct reject reject = {.line = unpack_number(in)};

    reject.column = unpack_slice(in);
    reject.error = unpack_slice(in).data;
    reject.message = unpack_slice(in);
    reject.record = unpack_slice(in);
    return reject;
}
