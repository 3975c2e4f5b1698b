/* Making, counting and deleting sources. Reading them is in content.c. */
#include "storage/blob/source.h"

#include <errno.h>

#include "base/compress.h"
#include "base/lock.h"

static const struct serial_field source_record_fields[] = {
    {MEMBER(source_record, users)},
    {MEMBER(source_record, size)},
};
const struct serial_type source_record_type = {FIELDS(source_record, source_record_fields)};

static const struct serial_field extent_fields[] = {
    {MEMBER(extent, size)},
    {MEMBER(extent, is_compressed)},
    {MEMBER(extent, blob_file)},
    {MEMBER(extent, offset)},
    {MEMBER(extent, stored_size)},
    {MEMBER(extent, checksum)},
    {MEMBER(extent, bytes), SERIAL_SLICE},
    {MEMBER(extent, other_source)},
};
const struct serial_type extent_type = {FIELDS(extent, extent_fields), .is_open_ended = true,
                                        .tagged_only = 1};

enum {
    INLINE_EXTENT_MAX = 64 << 10,
    WORTH_COMPRESSING = 512,
};

int source_get(struct kv *kv, uint64_t source, struct source_record *record)
{
    struct kv_key kv_key;
    int err =
        kv_get_struct(kv, kv_key_of(&kv_key, KEYSPACE_SOURCE, source), &source_record_type, record);

    return err == ENOENT ? kv_damaged(kv_key_slice(&kv_key), "is missing") : err;
}

static int put_record(struct kv *kv, uint64_t source, const struct source_record *record)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_of(&kv_key, KEYSPACE_SOURCE, source), &source_record_type,
                         record);
}

static int get_or_make(struct kv *kv, struct blob_store *blobs, uint64_t *source,
                       struct source_record *record)
{
    if (*source)
        return source_get(kv, *source, record);
    *source = atomic_fetch_add(&blobs->next_id, 1);
    *record = (struct source_record){0};
    return 0;
}

int source_put_extent(struct kv *kv, uint64_t source, uint64_t end, const struct extent *extent)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_in(&kv_key, KEYSPACE_EXTENT, source, end), &extent_type,
                         extent);
}

int source_add_bytes(struct kv *kv, struct blob_store *blobs, uint64_t *source, struct slice bytes)
{
    struct source_record record;
    struct buffer frame = {0};

    if (bytes.size == 0)
        return 0;
    int err = get_or_make(kv, blobs, source, &record);
    while (!err && bytes.size) {
        struct slice part = {bytes.data, min(bytes.size, INLINE_EXTENT_MAX)};
        struct extent extent = {part.size, part.size >= WORTH_COMPRESSING, .bytes = part};

        record.size += part.size;
        bytes = slice_after(bytes, part.size);
        if (extent.is_compressed) {
            err = compress_zstd(part, COMPRESS_QUICK, &frame);
            extent.bytes = buffer_slice(&frame);
        }
        if (!err)
            err = source_put_extent(kv, *source, record.size, &extent);
    }
    buffer_release(&frame);
    return err ? err : put_record(kv, *source, &record);
}

static int add_blob_file(struct kv *kv, struct blob_store *blobs, uint64_t *source,
                         const struct write_buffer *write_buffer)
{
    struct source_record record;
    int err = get_or_make(kv, blobs, source, &record);

    assert(write_buffer->is_synced &&
           write_buffer->checksums.count * BLOB_FILE_FRAME >= write_buffer->size);
    if (!err)
        err = blob_file_put(
            kv, write_buffer->id,
            &(struct blob_file){BLOB_FILE_RAW, *source, record.size, write_buffer->size});
    for (uint64_t offset = 0; !err && offset < write_buffer->size; offset += BLOB_FILE_FRAME) {
        struct extent extent = {
            .size = min(BLOB_FILE_FRAME, write_buffer->size - offset),
            .blob_file = write_buffer->id,
            .offset = offset,
            .checksum = write_buffer->checksums.items[offset / BLOB_FILE_FRAME],
        };

        extent.stored_size = extent.size;
        record.size += extent.size;
        err = source_put_extent(kv, *source, record.size, &extent);
    }
    return err ? err : put_record(kv, *source, &record);
}

int source_add_write_buffer(struct kv *kv, struct blob_store *blobs, uint64_t *source,
                            struct write_buffer *write_buffer)
{
    int err = write_buffer_delete_record(kv, write_buffer);

    if (err)
        return err;
    if (write_buffer->fd < 0)
        return source_add_bytes(kv, blobs, source, buffer_slice(&write_buffer->bytes));
    return write_buffer->size ? add_blob_file(kv, blobs, source, write_buffer)
                              : blob_file_mark_dead(kv, write_buffer->id);
}

int source_add_source(struct kv *kv, struct blob_store *blobs, uint64_t *source, uint64_t other,
                      uint64_t size)
{
    struct source_record record;

    int err = get_or_make(kv, blobs, source, &record);
    if (err)
        return err;
    record.size += size;
    err =
        source_put_extent(kv, *source, record.size, &(struct extent){size, .other_source = other});
    if (!err)
        err = source_use(kv, other);
    return err ? err : put_record(kv, *source, &record);
}

int source_mark_unused(struct kv *kv, uint64_t source)
{
    struct kv_key kv_key;

    return kv_put(kv, kv_key_of(&kv_key, KEYSPACE_UNUSED, source), (struct slice){0});
}

int source_use(struct kv *kv, uint64_t source)
{
    struct source_record record;

    if (!source)
        return 0;
    int err = source_get(kv, source, &record);
    if (err)
        return err;
    record.users++;
    return put_record(kv, source, &record);
}

int source_stop_using(struct kv *kv, uint64_t source)
{
    struct source_record record;

    if (!source)
        return 0;
    int err = source_get(kv, source, &record);
    if (!err && --record.users == 0)
        err = source_mark_unused(kv, source);
    return err ? err : put_record(kv, source, &record);
}

int source_pin(struct blob_store *blobs, uint64_t source)
{
    if (!source)
        return 0;
    mutex_lock(&blobs->lock, RANK_BLOB_STORE);
    int err = number_list_add(&blobs->pinned, source);
    mutex_unlock(&blobs->lock);
    return err;
}

/* The index of a pin on the source, or the number of pins if it has none. */
static size_t find_pin(const struct blob_store *blobs, uint64_t source)
{
    size_t at = 0;

    while (at < blobs->pinned.count && blobs->pinned.items[at] != source)
        at++;
    return at;
}

void source_unpin(struct blob_store *blobs, uint64_t source)
{
    struct number_list *pinned = &blobs->pinned;

    mutex_lock(&blobs->lock, RANK_BLOB_STORE);
    size_t at = find_pin(blobs, source);
    if (at < pinned->count)
        pinned->items[at] = pinned->items[--pinned->count];
    mutex_unlock(&blobs->lock);
}

struct listing {
    enum serial_encoding encoding;
    struct number_list *others;
    struct number_list blob_files;
};

static int list_extent(void *context, struct slice rest, struct slice value)
{
    struct listing *listing = context;
    struct number_list *blob_files = &listing->blob_files;
    struct extent extent;
    int err = serial_unpack(value, listing->encoding, &extent_type, &extent);

    (void)rest;
    if (!err && extent.other_source)
        return number_list_add(listing->others, extent.other_source);
    if (err || !extent.blob_file ||
        (blob_files->count && blob_files->items[blob_files->count - 1] == extent.blob_file))
        return err;
    return number_list_add(blob_files, extent.blob_file);
}

int source_list_others(struct kv *kv, uint64_t source, struct number_list *others)
{
    struct listing listing = {kv_encoding(kv), others};
    struct kv_key kv_key;

    const int err =
        kv_scan_all(kv, kv_key_of(&kv_key, KEYSPACE_EXTENT, source), list_extent, &listing);
    number_list_release(&listing.blob_files);
    return err;
}

static int delete_records(struct kv *kv, void *context)
{
    uint64_t source = *(const uint64_t *)context;
    struct number_list others = {0};
    struct listing listing = {kv_encoding(kv), &others};
    struct source_record record;
    struct kv_key kv_key;

    int err = source_get(kv, source, &record);
    if (!err)
        err = kv_delete(kv, kv_key_of(&kv_key, KEYSPACE_UNUSED, source));
    /* An update may have dropped the source's last user and then added another. */
    if (err || record.users)
        return err;

    kv_key_of(&kv_key, KEYSPACE_EXTENT, source);
    err = kv_scan_all(kv, &kv_key, list_extent, &listing);
    for (size_t i = 0; i < listing.blob_files.count && !err; i++)
        err = blob_file_mark_dead(kv, listing.blob_files.items[i]);
    for (size_t i = 0; i < others.count && !err; i++)
        err = source_stop_using(kv, others.items[i]);
    number_list_release(&listing.blob_files);
    number_list_release(&others);
    if (!err)
        err = kv_delete_all(kv, &kv_key);
    return err ? err : kv_delete(kv, kv_key_of(&kv_key, KEYSPACE_SOURCE, source));
}

int source_delete(struct kv *kv, struct blob_store *blobs, uint64_t source)
{
    mutex_lock(&blobs->lock, RANK_BLOB_STORE);
    bool is_pinned = find_pin(blobs, source) < blobs->pinned.count;
    mutex_unlock(&blobs->lock);
    return is_pinned ? 0 : kv_update_with_reserve(kv, delete_records, &source);
}
