#include "storage/table/rejects.h"

#include <errno.h>

#include "base/compress.h"
#include "base/error.h"
#include "format/csv/writer.h"

enum {
    CHUNK_SIZE = 64 << 10,
    PARCEL_SIZE = 1 << 20,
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
    int err = squeeze(buffer_text(&rejects->chunk), SQUEEZE_QUICK, frame);
    if (!err)
        err =
            scratch_add(&rejects->frames, (struct text){(char *)&frame->size, sizeof frame->size});
    if (!err)
        err = scratch_add(&rejects->frames, buffer_text(frame));
    rejects->chunk.size = 0;
    return err;
}

int rejects_add(struct rejects *rejects, const struct reject *reject)
{
    struct buffer *line = &rejects->room;

    line->size = 0;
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
    pack_text(&rejects->chunk, buffer_text(line));
    if (line->failed || rejects->chunk.failed)
        return error_plain(ENOMEM);

    rejects->count++;
    rejects->bytes += line->size;
    return rejects->chunk.size < CHUNK_SIZE ? 0 : end_chunk(rejects);
}

static int read_frame(struct rejects *rejects, uint64_t *offset, struct text *frame)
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

int rejects_store(struct rejects *rejects, struct db *db, uint64_t table, uint64_t batch)
{
    struct buffer parcel = {0};
    struct address address;
    uint64_t offset = 0;
    int err = end_chunk(rejects);

    for (uint64_t chunk = 0; !err && offset < scratch_size(&rejects->frames); chunk++) {
        struct text frame = {0};

        err = read_frame(rejects, &offset, &frame);
        if (err)
            break;
        address_add(address_in(&address, SPACE_REJECTS, table, batch), chunk);
        db_parcel_add(&parcel, &address, &frame, 1);
        if (parcel.size >= PARCEL_SIZE)
            err = db_parcel_send(db, &parcel);
    }
    if (!err)
        err = db_parcel_send(db, &parcel);
    buffer_release(&parcel);
    return err;
}

int rejects_render(struct db *db, uint64_t table, uint64_t batch, uint64_t chunk,
                   struct text prefix, struct buffer *out)
{
    struct buffer frame = {0};
    struct buffer lines = {0};
    struct address address;

    address_add(address_in(&address, SPACE_REJECTS, table, batch), chunk);
    int err = db_get(db, &address, &frame);
    if (!err)
        err = unsqueeze(buffer_text(&frame), &lines);
    for (struct unpack in = unpack_of(buffer_text(&lines)); !err && unpack_has_more(&in);) {
        buffer_add_text(out, prefix);
        buffer_add_text(out, unpack_text(&in));
    }
    buffer_release(&frame);
    buffer_release(&lines);
    return err;
}
