/*
 * A source is the bytes of a file. It is append-only, so a batch can refer to a range of it. Its
 * record says how many files and batches use it, and its size. When none does, it gets
 * an empty record in KEYSPACE_UNUSED, and is deleted once no reader has it pinned.
 *
 * Its bytes are stored as extents, each keyed by its end offset. An extent may instead stand for
 * the first bytes of another source, which it then uses: a directory's archive is made so, with no
 * copy.
 *
 * Compaction may store a source as a delta of a later one, its base: see source_delta.h. A base has
 * one dependant, and may itself become a delta, so they form chains with the newest at the end. A
 * dependant is no user, but a source that has one cannot be deleted yet.
 */
#ifndef STORAGE_BLOB_SOURCE_H
#define STORAGE_BLOB_SOURCE_H

#include "format/input.h"
#include "storage/blob/source_delta.h"
#include "storage/blob/write_buffer.h"

enum {
    SOURCE_DEPTH_MAX = 15 /* how many sources may depend on one, and so be lost with it */
};

struct extent {
    uint64_t size;
    uint64_t is_compressed;
    uint64_t blob_file; /* 0: it has `bytes`, and the next three are 0 */
    uint64_t offset;
    uint64_t stored_size;
    uint64_t checksum;
    struct slice bytes;
    uint64_t other_source; /* if set, only `size` is too */
    uint64_t base;         /* if set, the stored bytes are a delta of that source */
};

struct source_record {
    uint64_t users;
    uint64_t size;
    uint64_t base;
    uint64_t dependant;
    uint64_t depth;  /* how many sources have come to depend on it, directly or not */
    uint64_t sketch; /* of its first bytes, or 0: see gc/source_pairing.c */
};

/* If there is no such source, source_find gives ENOENT and source_get EUCLEAN. */
int source_find(struct kv *kv, uint64_t source, struct source_record *record);
int source_get(struct kv *kv, uint64_t source, struct source_record *record);

/*
 * Call these inside an update. Adding to source 0 makes a new source, which the same update must
 * then use. A write buffer must have been through write_buffer_sync; its record is deleted.
 */
int source_add_bytes(struct kv *kv, struct blob_store *blobs, uint64_t *source, struct slice bytes);
int source_add_write_buffer(struct kv *kv, struct blob_store *blobs, uint64_t *source,
                            struct write_buffer *write_buffer);
int source_add_source(struct kv *kv, struct blob_store *blobs, uint64_t *source, uint64_t other,
                      uint64_t size);
int source_put_extent(struct kv *kv, uint64_t source, uint64_t end, const struct extent *extent);

/*
 * Inside an update: deletes the extents that end in (from, to], and marks their blob files dead.
 * No blob file may have other extents too.
 */
int source_delete_extents(struct kv *kv, uint64_t source, uint64_t from, uint64_t to);

/* Inside an update. It does nothing if the source is gone. */
int source_set_sketch(struct kv *kv, uint64_t source, uint64_t sketch);

/* Inside an update: notes that a source now has this base, or with 0 that it has none. */
int source_set_base(struct kv *kv, uint64_t source, uint64_t base);

/* Inside an update: these add and remove one user of a source. Both do nothing for source 0. */
int source_use(struct kv *kv, uint64_t source);
int source_stop_using(struct kv *kv, uint64_t source);

/* Inside an update: for a new source that only a later update will use. Pin it until then. */
int source_mark_unused(struct kv *kv, uint64_t source);

/* Adds to `others` the sources that this one uses. */
int source_list_others(struct kv *kv, uint64_t source, struct number_list *others);

/* Deletes an unused source unless it is pinned or a base, and marks its blob files dead. */
int source_delete(struct kv *kv, struct blob_store *blobs, uint64_t source);

/* Keeps a source from deletion. That may race, so check afterwards that it is still in use. */
int source_pin(struct blob_store *blobs, uint64_t source);
void source_unpin(struct blob_store *blobs, uint64_t source);

/* Reads sources, verifying each extent and caching the last one. One thread at a time. */
struct source_reader {
    struct kv *kv;
    struct blob_store *blobs;
    uint64_t source;
    uint64_t start; /* the extent's range in the source */
    uint64_t end;
    struct buffer bytes;
    struct buffer stored;
    uint64_t blob_file;
    int fd;
    bool evicts; /* what it has read leaves the page cache, to make room for what is made of it */

    /* If `bytes` is a delta. */
    uint64_t base;
    struct source_delta_cursor delta;
    struct source_reader *base_reader;
};

void source_reader_init(struct source_reader *reader, struct kv *kv, struct blob_store *blobs);
void source_reader_release(struct source_reader *reader);

/* Gives one or more bytes from `offset` on. They are valid until the next call. */
int source_peek(struct source_reader *reader, uint64_t source, uint64_t offset,
                struct slice *bytes);
int source_read(struct source_reader *reader, uint64_t source, void *into, size_t size,
                uint64_t offset);

/* Whether two sources begin with the same `size` bytes. */
int source_compare(struct kv *kv, struct blob_store *blobs, uint64_t one, uint64_t other,
                   uint64_t size, bool *is_same);

/* The bytes of `head`, then a range of `write_buffer` or, if that is NULL, of `source`. */
struct content {
    struct slice head;
    const struct write_buffer *write_buffer;
    uint64_t source;
    uint64_t from;
    uint64_t to;
};

static inline struct content content_of_write_buffer(const struct write_buffer *write_buffer)
{
    return (struct content){.write_buffer = write_buffer, .to = write_buffer->size};
}

/* Reads content. The byte_input points to it, so it must not move. */
struct content_reader {
    struct content whole;
    struct content left;
    struct source_reader sources;
};

struct byte_input content_reader_init(struct content_reader *reader, struct kv *kv,
                                      struct blob_store *blobs, struct content content);
void content_reader_release(struct content_reader *reader);

/* These append content that has no head: all of it, or at most its first `limit` bytes. */
int content_copy(struct blob_store *blobs, struct content content, struct write_buffer *to);
int content_load(struct kv *kv, struct blob_store *blobs, struct content content, size_t limit,
                 struct buffer *to);

extern const struct serial_type source_record_type;
extern const struct serial_type extent_type;

#endif
