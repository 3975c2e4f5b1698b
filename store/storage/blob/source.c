/* Making, counting and deleting sources. Reading them is in content.c. */
#include "storage/blob/source.h"

#include <errno.h>

#include "base/compress.h"
#include "base/lock.h"

static const struct serial_field source_record_fields[] = {
    {MEMBER(source_record, users)}, {MEMBER(source_record, size)},
    {MEMBER(source_record, base)},  {MEMBER(source_record, dependant)},
    {MEMBER(source_record, depth)}, {MEMBER(source_record, sketch)},
};
const struct serial_type source_record_type = {FIELDS(source_record, source_record_fields),
                                               .tagged_only = 4};

static const struct serial_field extent_fields[] = {
    {MEMBER(extent, size)},
    {MEMBER(extent, is_compressed)},
    {MEMBER(extent, blob_file)},
    {MEMBER(extent, offset)},
    {MEMBER(extent, stored_size)},
    {MEMBER(extent, checksum)},
    {MEMBER(extent, bytes), SERIAL_SLICE},
    {MEMBER(extent, other_source)},
    {MEMBER(extent, base)},
};
const struct serial_type extent_type = {FIELDS(extent, extent_fields), .is_open_ended = true,
                                        .tagged_only = 2};

enum {
    INLINE_EXTENT_MAX = 64 << 10,
    WORTH_COMPRESSING = 512,
};

int source_find(struct kv *kv, uint64_t source, struct source_record *record)
{
    struct kv_key kv_key;

    return kv_get_struct(kv, kv_key_of(&kv_key, KEYSPACE_SOURCE, source), &source_record_type,
                         record);
}

int source_get(struct kv *kv, uint64_t source, struct source_record *record)
{
    struct kv_key kv_key;
    const int err = source_find(kv, source, record);

    return err == ENOENT
               ? kv_damaged(kv_key_slice(kv_key_of(&kv_key, KEYSPACE_SOURCE, source)), "is missing")
               : err;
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
    uint64_t to;
    struct number_list *others;
    struct number_list blob_files;
    struct number_list ends;
};

static int list_extent(void *context, struct slice rest, struct slice value)
{
    struct listing *listing = context;
    struct number_list *blob_files = &listing->blob_files;
    const uint64_t end = kv_key_take(&rest);
    struct extent extent;

    if (end > listing->to)
        return KV_STOP;
    int err = serial_unpack(value, listing->encoding, &extent_type, &extent);
    if (!err)
        err = number_list_add(&listing->ends, end);
    if (!err && extent.other_source)
        return number_list_add(listing->others, extent.other_source);
    if (err || !extent.blob_file ||
        (blob_files->count && blob_files->items[blob_files->count - 1] == extent.blob_file))
        return err;
    return number_list_add(blob_files, extent.blob_file);
}

static int list_extents(struct kv *kv, uint64_t source, uint64_t from, struct listing *listing)
{
    struct kv_key start;
    const size_t prefix = kv_key_of(&start, KEYSPACE_EXTENT, source)->size;

    kv_key_add(&start, from + 1);
    return kv_scan(kv, &start, prefix, list_extent, listing);
}

static void listing_release(struct listing *listing)
{
    number_list_release(&listing->blob_files);
    number_list_release(&listing->ends);
}

int source_list_others(struct kv *kv, uint64_t source, struct number_list *others)
{
    struct listing listing = {kv_encoding(kv), UINT64_MAX, others};
    const int err = list_extents(kv, source, 0, &listing);

    listing_release(&listing);
    return err;
}

int source_delete_extents(struct kv *kv, uint64_t source, uint64_t from, uint64_t to)
{
    struct number_list others = {0};
    struct listing listing = {kv_encoding(kv), to, &others};
    struct kv_key kv_key;

    int err = list_extents(kv, source, from, &listing);
    for (size_t i = 0; i < listing.blob_files.count && !err; i++)
        err = blob_file_mark_dead(kv, listing.blob_files.items[i]);
    for (size_t i = 0; i < others.count && !err; i++)
        err = source_stop_using(kv, others.items[i]);
    for (size_t i = 0; i < listing.ends.count && !err; i++)
        err = kv_delete(kv, kv_key_in(&kv_key, KEYSPACE_EXTENT, source, listing.ends.items[i]));
    listing_release(&listing);
    number_list_release(&others);
    return err;
}

static int set_dependant(struct kv *kv, uint64_t base, uint64_t dependant, uint64_t depth)
{
    struct source_record record;

    if (!base)
        return 0;
    const int err = source_get(kv, base, &record);
    record.dependant = dependant;
    record.depth = depth;
    return err ? err : put_record(kv, base, &record);
}

int source_set_base(struct kv *kv, uint64_t source, uint64_t base)
{
    struct source_record record;

    int err = source_get(kv, source, &record);
    if (!err)
        err = set_dependant(kv, record.base, 0, 0);
    if (!err)
        err = set_dependant(kv, base, source, record.depth + 1);
    record.base = base;
    return err ? err : put_record(kv, source, &record);
}

int source_set_sketch(struct kv *kv, uint64_t source, uint64_t sketch)
{
    struct source_record record;
    const int err = source_find(kv, source, &record);

    if (err)
        return err == ENOENT ? 0 : err;
    record.sketch = sketch;
    return put_record(kv, source, &record);
}

static int delete_records(struct kv *kv, void *context)
{
    const uint64_t source = *(const uint64_t *)context;
    struct source_record record;
    struct kv_key kv_key;

    int err = source_get(kv, source, &record);
    if (err || (record.dependant && !record.users))
        return err;
    err = kv_delete(kv, kv_key_of(&kv_key, KEYSPACE_UNUSED, source));
    /* An update may have dropped the source's last user and then added another. */
    if (err || record.users)
        return err;

    err = source_delete_extents(kv, source, 0, UINT64_MAX);
    if (!err)
        err = set_dependant(kv, record.base, 0, 0);
    return err ? err : kv_delete(kv, kv_key_of(&kv_key, KEYSPACE_SOURCE, source));
}

int source_delete(struct kv *kv, struct blob_store *blobs, uint64_t source)
{
    mutex_lock(&blobs->lock, RANK_BLOB_STORE);
    bool is_pinned = find_pin(blobs, source) < blobs->pinned.count;
    mutex_unlock(&blobs->lock);
    return is_pinned ? 0 : kv_update_with_reserve(kv, delete_records, &source);
}
