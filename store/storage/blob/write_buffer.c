#include "storage/blob/write_buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"

static const struct serial_field write_buffer_label_fields[] = {
    {MEMBER(write_buffer_label, table)},   {MEMBER(write_buffer_label, is_append)},
    {MEMBER(write_buffer_label, dialect)}, {MEMBER(write_buffer_label, writer)},
    {MEMBER(write_buffer_label, mode)},    {MEMBER(write_buffer_label, uid)},
    {MEMBER(write_buffer_label, gid)},
};
static const struct serial_type write_buffer_label_type = {
    FIELDS(write_buffer_label, write_buffer_label_fields)};

static const struct serial_field write_buffer_record_fields[] = {
    {MEMBER(write_buffer_record, label), SERIAL_STRUCT, &write_buffer_label_type},
    {MEMBER(write_buffer_record, path), SERIAL_SLICE},
    {MEMBER(write_buffer_record, has_blob_file)},
    {MEMBER(write_buffer_record, bytes), SERIAL_SLICE},
};
const struct serial_type write_buffer_record_type = {
    FIELDS(write_buffer_record, write_buffer_record_fields)};

enum {
    WRITEBACK_INTERVAL = 8 << 20,
    SYNC_INTERVAL = 32 << 20,
};

static int write_buffer_make(struct blob_store *blobs, uint64_t id,
                             struct write_buffer **write_buffer)
{
    *write_buffer = memory_new(sizeof **write_buffer);
    if (!*write_buffer)
        return ENOMEM;
    **write_buffer = (struct write_buffer){.blobs = blobs, .id = id, .fd = -1};
    return 0;
}

int write_buffer_new(struct blob_store *blobs, struct write_buffer **write_buffer)
{
    return write_buffer_make(blobs, atomic_fetch_add(&blobs->next_id, 1), write_buffer);
}

void write_buffer_detach(struct write_buffer *write_buffer)
{
    if (!write_buffer)
        return;
    async_sync_end(&write_buffer->async_sync);
    disk_close(&write_buffer->fd);
    buffer_release(&write_buffer->bytes);
    number_list_release(&write_buffer->checksums);
    memory_free(write_buffer);
}

void write_buffer_destroy(struct write_buffer *write_buffer)
{
    if (write_buffer && write_buffer->fd >= 0 &&
        !(write_buffer->has_record && write_buffer->record_has_blob_file))
        blob_file_unlink(write_buffer->blobs, write_buffer->id);
    write_buffer_detach(write_buffer);
}

static int move_to_blob_file(struct write_buffer *write_buffer)
{
    int err = blob_file_open(write_buffer->blobs, write_buffer->id, O_RDWR | O_CREAT | O_TRUNC,
                             &write_buffer->fd);

    if (err)
        return err;
    err = disk_write(write_buffer->fd, write_buffer->bytes.data, write_buffer->bytes.size, 0);
    if (err) {
        disk_close(&write_buffer->fd);
        blob_file_unlink(write_buffer->blobs, write_buffer->id);
        return err;
    }
    buffer_release(&write_buffer->bytes);
    return 0;
}

/* Prepares for a change to the bytes from `offset` on, after which there are `size` of them. */
static int prepare_change(struct write_buffer *write_buffer, uint64_t offset, uint64_t size)
{
    /* A hole takes no space but must be read later, so refuse one larger than the free space. */
    if (size > write_buffer->size + WRITEBACK_INTERVAL &&
        size - write_buffer->size > disk_room(write_buffer->blobs->directory, UINT64_MAX))
        return error_plain(ENOSPC);

    write_buffer->is_synced = false;
    write_buffer->checksums.count = min(write_buffer->checksums.count, offset / BLOB_FILE_FRAME);
    if (write_buffer->fd >= 0)
        return 0;
    if (size > WRITE_BUFFER_MEMORY_MAX)
        return move_to_blob_file(write_buffer);
    if (memory_grow(&write_buffer->bytes.data, &write_buffer->bytes.capacity, size + 1, 1))
        return ENOMEM;
    if (size > write_buffer->size)
        memset(write_buffer->bytes.data + write_buffer->size, 0, size - write_buffer->size);
    write_buffer->bytes.size = size;
    return 0;
}

/* Adds the next frame's checksum. `written`, which lies at `offset`, may save reading it back. */
static int add_checksum(struct write_buffer *write_buffer, struct slice written, uint64_t offset)
{
    uint64_t start = write_buffer->checksums.count * BLOB_FILE_FRAME;
    struct slice frame = {NULL, min(BLOB_FILE_FRAME, write_buffer->size - start)};
    char *copy = NULL;
    int err = 0;

    if (start >= offset && start + frame.size <= offset + written.size) {
        frame.data = written.data + (start - offset);
    } else {
        frame.data = copy = memory_new(frame.size);
        err = copy ? disk_read(write_buffer->fd, copy, frame.size, start) : ENOMEM;
    }
    if (!err)
        err = number_list_add(&write_buffer->checksums, hash_slice(frame, 0));
    memory_free(copy);
    return err;
}

static int write_to_blob_file(struct write_buffer *write_buffer, struct slice bytes,
                              uint64_t offset)
{
    uint64_t end = offset + bytes.size;
    int err = disk_write(write_buffer->fd, bytes.data, bytes.size, offset);

    if (err)
        return err;
    write_buffer->size = max(write_buffer->size, end);

    /* Shorter at first, or a file of a few megabytes would do all of its writing in its close. */
    const uint64_t interval = end <= WRITEBACK_INTERVAL ? BLOB_FILE_FRAME : WRITEBACK_INTERVAL;
    if (end / interval > offset / interval)
        disk_start_writeback(write_buffer->fd, offset / interval * interval, interval);
    if (end / SYNC_INTERVAL > offset / SYNC_INTERVAL)
        async_sync_wake(&write_buffer->async_sync, write_buffer->fd);
    if (write_buffer->checksums.count == offset / BLOB_FILE_FRAME)
        while (!err && write_buffer->checksums.count < end / BLOB_FILE_FRAME)
            err = add_checksum(write_buffer, bytes, offset);
    return err;
}

int write_buffer_write(struct write_buffer *write_buffer, struct slice bytes, uint64_t offset)
{
    if (bytes.size == 0)
        return 0;

    int err = prepare_change(write_buffer, min(offset, write_buffer->size),
                             max(write_buffer->size, offset + bytes.size));
    if (err)
        return err;
    if (write_buffer->fd >= 0)
        return write_to_blob_file(write_buffer, bytes, offset);
    assert(write_buffer->bytes.data);
    memcpy(write_buffer->bytes.data + offset, bytes.data, bytes.size);
    write_buffer->size = write_buffer->bytes.size;
    return 0;
}

int write_buffer_add(struct write_buffer *write_buffer, struct slice bytes)
{
    return write_buffer_write(write_buffer, bytes, write_buffer->size);
}

int write_buffer_resize(struct write_buffer *write_buffer, uint64_t size)
{
    int err = prepare_change(write_buffer, min(size, write_buffer->size), size);

    if (!err && write_buffer->fd >= 0)
        err = disk_resize(write_buffer->fd, size);
    if (!err)
        write_buffer->size = size;
    return err;
}

int write_buffer_read(const struct write_buffer *write_buffer, void *into, size_t size,
                      uint64_t offset)
{
    if (write_buffer->fd >= 0)
        return disk_read(write_buffer->fd, into, size, offset);
    if (size)
        memcpy(into, write_buffer->bytes.data + offset, size);
    return 0;
}

static int sync_blob_file(struct write_buffer *write_buffer)
{
    if (write_buffer->fd < 0 || write_buffer->is_synced)
        return 0;
    if (write_buffer->sync_error)
        return error_prefix(error_plain(write_buffer->sync_error), "cannot sync the store: ");

    int err = async_sync_end(&write_buffer->async_sync);
    if (!err)
        err = disk_sync(write_buffer->fd);
    write_buffer->sync_error = err;
    if (!err && !write_buffer->is_name_synced)
        err = disk_sync(write_buffer->blobs->directory);
    write_buffer->is_synced = write_buffer->is_name_synced = !err;
    return err;
}

struct persist_args {
    uint64_t id;
    struct write_buffer_record record;
};

static int put_record(struct kv *kv, void *context)
{
    const struct persist_args *args = context;
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_of(&kv_key, KEYSPACE_WRITE_BUFFER, args->id),
                         &write_buffer_record_type, &args->record);
}

int write_buffer_persist(struct write_buffer *write_buffer, const struct write_buffer_label *label,
                         const char *path)
{
    struct persist_args persist_args = {
        write_buffer->id,
        {*label, slice_of(path), write_buffer->fd >= 0, buffer_slice(&write_buffer->bytes)}};
    bool is_persisted =
        write_buffer->has_record &&
        (write_buffer->fd >= 0 ? write_buffer->record_has_blob_file : write_buffer->is_synced);
    int err = sync_blob_file(write_buffer);

    if (err || is_persisted)
        return err;
    err = kv_update(write_buffer->blobs->db, put_record, &persist_args);
    if (err)
        return err;
    write_buffer->has_record = write_buffer->is_synced = true;
    write_buffer->record_has_blob_file = write_buffer->fd >= 0;
    return 0;
}

int write_buffer_sync(struct write_buffer *write_buffer)
{
    int err = 0;

    while (!err && write_buffer->fd >= 0 &&
           write_buffer->checksums.count * BLOB_FILE_FRAME < write_buffer->size)
        err = add_checksum(write_buffer, (struct slice){0}, 0);
    return err ? err : sync_blob_file(write_buffer);
}

int write_buffer_start_sync(struct write_buffer *write_buffer)
{
    if (!write_buffer->async_sync)
        return write_buffer_sync(write_buffer);
    async_sync_wake(&write_buffer->async_sync, write_buffer->fd);
    return 0;
}

int write_buffer_delete_record(struct kv *kv, struct write_buffer *write_buffer)
{
    struct kv_key kv_key;

    return write_buffer && write_buffer->has_record
               ? kv_delete(kv, kv_key_of(&kv_key, KEYSPACE_WRITE_BUFFER, write_buffer->id))
               : 0;
}

static int forget(struct kv *kv, void *write_buffer)
{
    return write_buffer_delete_record(kv, write_buffer);
}

void write_buffer_discard(struct write_buffer *write_buffer)
{
    if (write_buffer && write_buffer->has_record &&
        kv_update_with_reserve(write_buffer->blobs->db, forget, write_buffer) == 0)
        write_buffer->has_record = false;
    write_buffer_destroy(write_buffer);
}

static int recover_bytes(struct write_buffer *write_buffer, struct slice bytes)
{
    struct stat status;

    if (!write_buffer->record_has_blob_file) {
        /* It may have moved to a blob file after it was last persisted. */
        blob_file_unlink(write_buffer->blobs, write_buffer->id);
        return write_buffer_add(write_buffer, bytes);
    }

    /* A backup lacks the file of a write buffer discarded during the copy. Treat it as empty. */
    int err =
        blob_file_open(write_buffer->blobs, write_buffer->id, O_RDWR | O_CREAT, &write_buffer->fd);
    if (err)
        return err;
    if (fstat(write_buffer->fd, &status))
        return error_system("cannot read an unfinished file");
    write_buffer->size = (uint64_t)status.st_size;
    return 0;
}

int write_buffer_recover(struct blob_store *blobs, uint64_t id, struct write_buffer **write_buffer,
                         struct write_buffer_label *label, struct buffer *path)
{
    struct buffer value = {0};
    struct write_buffer_record record;
    struct kv_key kv_key;

    *write_buffer = NULL;
    int err = kv_need(blobs->db, kv_key_of(&kv_key, KEYSPACE_WRITE_BUFFER, id), &value);
    if (!err)
        err =
            kv_unpack(blobs->db, &kv_key, buffer_slice(&value), &write_buffer_record_type, &record);
    if (!err)
        err = write_buffer_make(blobs, id, write_buffer);
    if (!err) {
        *label = record.label;
        buffer_set(path, record.path);
        (*write_buffer)->has_record = true;
        (*write_buffer)->record_has_blob_file = record.has_blob_file;
        err = recover_bytes(*write_buffer, record.bytes);
    }
    buffer_release(&value);
    return err ? err : buffer_status(path);
}
