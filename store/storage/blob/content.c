/* Reading sources and write buffers. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/compress.h"
#include "base/disk.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "storage/blob/source.h"

enum {
    RETRIES_MAX = 3
};

void source_reader_init(struct source_reader *reader, struct kv *kv, struct blob_store *blobs)
{
    *reader = (struct source_reader){.kv = kv, .blobs = blobs, .fd = -1};
}

static void release_own(struct source_reader *reader)
{
    buffer_release(&reader->bytes);
    buffer_release(&reader->stored);
    disk_close(&reader->fd);
    reader->source = 0;
}

void source_reader_release(struct source_reader *reader)
{
    release_own(reader);
    while (reader->base_reader) {
        struct source_reader *next = reader->base_reader;

        reader->base_reader = next->base_reader;
        release_own(next);
        memory_free(next);
    }
}

struct found_extent {
    struct extent extent;
    uint64_t end;
    struct source_reader *reader;
};

static struct buffer *stored_bytes(struct source_reader *reader, const struct extent *extent)
{
    return extent->is_compressed ? &reader->stored : &reader->bytes;
}

static int take_extent(void *context, struct slice rest, struct slice value)
{
    struct found_extent *found = context;
    int err = serial_unpack(value, kv_encoding(found->reader->kv), &extent_type, &found->extent);

    if (err)
        return err;
    found->end = kv_key_take(&rest);

    struct buffer *stored = stored_bytes(found->reader, &found->extent);
    buffer_set(stored, found->extent.bytes);
    return stored->failed ? buffer_status(stored) : KV_STOP;
}

static int read_from_blob_file(struct source_reader *reader, const struct extent *extent)
{
    struct buffer *stored = stored_bytes(reader, extent);
    int err = 0;

    if (reader->fd < 0 || reader->blob_file != extent->blob_file) {
        disk_close(&reader->fd);
        reader->blob_file = extent->blob_file;
        err = blob_file_open(reader->blobs, extent->blob_file, O_RDONLY, &reader->fd);
    }
    if (!err && !buffer_reserve(stored, extent->stored_size))
        err = error_plain(ENOMEM);
    if (!err)
        err = disk_read(reader->fd, stored->data, extent->stored_size, extent->offset);
    if (!err && reader->evicts)
        disk_evict(reader->fd, 0, extent->offset + extent->stored_size);
    if (!err) {
        stored->size = extent->stored_size;
        if (hash_slice(buffer_slice(stored), 0) != extent->checksum)
            err = error_set(EUCLEAN, "the bytes from %" PRIu64 " fail their checksum",
                            extent->offset);
    }
    if (err == EUCLEAN)
        error_prefix(err, "the store is damaged: " BLOB_FILE_DIRECTORY "/%" PRIu64 ": ",
                     extent->blob_file);
    return err;
}

static int find_extent(struct found_extent *found, uint64_t source, uint64_t offset,
                       struct kv_key *start)
{
    size_t prefix = kv_key_of(start, KEYSPACE_EXTENT, source)->size;

    kv_key_add(start, offset + 1);
    found->end = 0;
    int err = kv_scan(found->reader->kv, start, prefix, take_extent, found);
    if (!err && (!found->end || found->end - found->extent.size > offset))
        err = kv_damaged(kv_key_slice(start), "is missing");
    return err;
}

static int load_extent(struct source_reader *reader, uint64_t source, uint64_t offset)
{
    struct found_extent found = {.reader = reader};
    struct kv_key start;

    int err = find_extent(&found, source, offset, &start);
    const uint64_t end = found.end;
    const uint64_t shift = found.extent.other_source ? end - found.extent.size : 0;
    if (!err && found.extent.other_source)
        err = find_extent(&found, found.extent.other_source, offset - shift, &start);
    if (!err && found.extent.blob_file)
        err = read_from_blob_file(reader, &found.extent);
    if (!err && found.extent.is_compressed)
        err = decompress_zstd(buffer_slice(&reader->stored), &reader->bytes);
    if (!err && !found.extent.base && reader->bytes.size != found.extent.size)
        err = kv_damaged(kv_key_slice(&start), "has the wrong size");
    reader->source = err ? 0 : source;
    reader->start = shift + found.end - found.extent.size;
    reader->end = min(reader->start + found.extent.size, end);
    reader->base = found.extent.base;
    reader->delta = source_delta_start(buffer_slice(&reader->bytes));
    return err;
}

static int make_base_reader(struct source_reader *reader)
{
    if (reader->base_reader)
        return 0;
    reader->base_reader = memory_new(sizeof *reader->base_reader);
    if (!reader->base_reader)
        return ENOMEM;
    source_reader_init(reader->base_reader, reader->kv, reader->blobs);
    reader->base_reader->evicts = reader->evicts;
    return 0;
}

/* Follows the chain of bases until one has the byte at `offset` itself. */
static int peek(struct source_reader *reader, uint64_t source, uint64_t offset, struct slice *bytes)
{
    uint64_t limit = UINT64_MAX;

    for (size_t depth = 0;; depth++) {
        const bool is_loaded =
            source && reader->source == source && offset >= reader->start && offset < reader->end;
        struct source_delta_step step = {0};
        struct kv_key kv_key;

        int err = is_loaded ? 0 : load_extent(reader, source, offset);
        if (err == ENOENT)
            return error_set(EUCLEAN,
                             "the store is damaged: " BLOB_FILE_DIRECTORY "/%" PRIu64 " is missing",
                             reader->blob_file);
        if (err)
            return err;
        if (!reader->base)
            step.literal = slice_after(buffer_slice(&reader->bytes), offset - reader->start);
        else if (depth == SOURCE_DEPTH_MAX ||
                 !source_delta_seek(&reader->delta, offset - reader->start, &step))
            return kv_damaged(
                kv_key_slice(kv_key_in(&kv_key, KEYSPACE_EXTENT, source, reader->end)),
                "is malformed");
        limit = min(limit, reader->end - offset);
        if (step.literal.size) {
            *bytes = (struct slice){step.literal.data, min(step.literal.size, limit)};
            return 0;
        }

        err = make_base_reader(reader);
        if (err)
            return err;
        limit = min(limit, step.size);
        source = reader->base;
        offset = step.from;
        reader = reader->base_reader;
    }
}

int source_peek(struct source_reader *reader, uint64_t source, uint64_t offset, struct slice *bytes)
{
    int err = peek(reader, source, offset, bytes);

    /* Compaction may just have replaced a blob file or a base that the reader was told of. */
    for (size_t tries = 0; err == EUCLEAN && tries < RETRIES_MAX; tries++) {
        source_reader_release(reader);
        err = peek(reader, source, offset, bytes);
    }
    return err;
}

int source_read(struct source_reader *reader, uint64_t source, void *into, size_t size,
                uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        struct slice bytes;
        int err = source_peek(reader, source, offset + done, &bytes);

        if (err)
            return err;
        bytes.size = min(bytes.size, size - done);
        memcpy((char *)into + done, bytes.data, bytes.size);
        done += bytes.size;
    }
    return 0;
}

int source_compare(struct kv *kv, struct blob_store *blobs, uint64_t one, uint64_t other,
                   uint64_t size, bool *is_same)
{
    struct source_reader readers[2];
    int err = 0;

    source_reader_init(&readers[0], kv, blobs);
    source_reader_init(&readers[1], kv, blobs);
    *is_same = true;
    for (uint64_t done = 0; done < size && *is_same && !err;) {
        struct slice left = {0};
        struct slice right = {0};

        err = source_peek(&readers[0], one, done, &left);
        if (!err)
            err = source_peek(&readers[1], other, done, &right);
        left.size = right.size = min(min(left.size, right.size), size - done);
        *is_same = !err && slice_equal(left, right);
        done += left.size;
    }
    source_reader_release(&readers[0]);
    source_reader_release(&readers[1]);
    return err;
}

static int read_content(void *context, void *into, size_t room, size_t *got)
{
    struct content_reader *reader = context;
    struct content *left = &reader->left;

    if (left->head.size) {
        *got = min(room, left->head.size);
        memcpy(into, left->head.data, *got);
        left->head = slice_after(left->head, *got);
        return 0;
    }
    *got = min(room, left->to - left->from);
    left->from += *got;
    if (left->write_buffer)
        return write_buffer_read(left->write_buffer, into, *got, left->from - *got);
    return source_read(&reader->sources, left->source, into, *got, left->from - *got);
}

static int seek_content(void *context, uint64_t offset)
{
    struct content_reader *reader = context;
    const struct content *whole = &reader->whole;
    const size_t in_head = min(offset, whole->head.size);

    reader->left.head = slice_after(whole->head, in_head);
    reader->left.from = whole->from + min(offset - in_head, whole->to - whole->from);
    return 0;
}

struct byte_input content_reader_init(struct content_reader *reader, struct kv *kv,
                                      struct blob_store *blobs, struct content content)
{
    reader->left = reader->whole = content;
    source_reader_init(&reader->sources, kv, blobs);
    return (struct byte_input){read_content, reader, seek_content,
                               content.head.size + content.to - content.from};
}

void content_reader_release(struct content_reader *reader)
{
    source_reader_release(&reader->sources);
}

int content_load(struct kv *kv, struct blob_store *blobs, struct content content, size_t limit,
                 struct buffer *to)
{
    struct content_reader reader;
    size_t size = min(limit, content.to - content.from);
    char *into = buffer_reserve(to, size);

    if (!into)
        return error_plain(ENOMEM);
    content_reader_init(&reader, kv, blobs, content);
    int err = read_content(&reader, into, size, &size);
    if (!err)
        to->size += size;
    content_reader_release(&reader);
    return err;
}

int content_copy(struct blob_store *blobs, struct content content, struct write_buffer *to)
{
    struct buffer chunk = {0};
    int err = 0;

    for (; !err && content.from < content.to; content.from += chunk.size) {
        chunk.size = 0;
        err = content_load(blobs->db, blobs, content, BLOB_FILE_FRAME, &chunk);
        if (!err)
            err = write_buffer_add(to, buffer_slice(&chunk));
    }
    buffer_release(&chunk);
    return err;
}
