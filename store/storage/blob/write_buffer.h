/*
 * The bytes of a file that is being written: in memory while small, else in a blob file. A write
 * buffer becomes part of a source or is discarded. If persisted, it has a record for recovery.
 */
#ifndef STORAGE_BLOB_WRITE_BUFFER_H
#define STORAGE_BLOB_WRITE_BUFFER_H

#include "base/async_sync.h"
#include "storage/blob/blob_file.h"

enum {
    WRITE_BUFFER_MEMORY_MAX = 256 << 10
};

/* What is needed to put a write buffer in review/ after a crash. */
struct write_buffer_label {
    uint64_t table;
    uint64_t is_append;
    uint64_t dialect; /* of the file that it was to be appended to */
    uint64_t writer;  /* a uid */
    uint64_t mode;
    uint64_t uid;
    uint64_t gid;
};

struct write_buffer_record {
    struct write_buffer_label label;
    struct slice path;
    uint64_t has_blob_file; /* the one with its id; otherwise `bytes` has its bytes */
    struct slice bytes;
};

extern const struct serial_type write_buffer_record_type;

struct write_buffer {
    struct blob_store *blobs;
    uint64_t id;
    uint64_t size;
    struct buffer bytes;
    int fd;                        /* -1 while the bytes are in memory */
    struct number_list checksums;  /* of the blob file's leading frames, so far */
    struct async_sync *async_sync; /* or NULL */
    int sync_error;                /* sticky: a second sync would succeed with the bytes lost */
    bool is_synced;
    bool is_name_synced;
    bool has_record;
    bool record_has_blob_file;
};

int write_buffer_new(struct blob_store *blobs, struct write_buffer **write_buffer);

/* Accepts NULL. Also removes the blob file, unless the write buffer's record refers to it. */
void write_buffer_destroy(struct write_buffer *write_buffer);

/* Frees a write buffer but keeps its blob file, which a durable update has given to a source. */
void write_buffer_detach(struct write_buffer *write_buffer);

/* Writing or resizing past the end leaves a gap that reads as zeros. */
int write_buffer_write(struct write_buffer *write_buffer, struct slice bytes, uint64_t offset);
int write_buffer_add(struct write_buffer *write_buffer, struct slice bytes);
int write_buffer_resize(struct write_buffer *write_buffer, uint64_t size);
int write_buffer_read(const struct write_buffer *write_buffer, void *into, size_t size,
                      uint64_t offset);

/* Makes the bytes and their label survive a crash. */
int write_buffer_persist(struct write_buffer *write_buffer, const struct write_buffer_label *label,
                         const char *path);

/* Computes the checksums and syncs. Call it before the update that adds the bytes to a source. */
int write_buffer_sync(struct write_buffer *write_buffer);

/* Like write_buffer_sync, but for a large file it only wakes the background sync. */
int write_buffer_start_sync(struct write_buffer *write_buffer);

/* Inside an update: deletes any record. Once that is durable, the caller clears `has_record`. */
int write_buffer_delete_record(struct kv *kv, struct write_buffer *write_buffer);

/* Deletes any record, in an update of its own, and destroys the write buffer. */
void write_buffer_discard(struct write_buffer *write_buffer);

/* Reopens a write buffer that was persisted before a crash. */
int write_buffer_recover(struct blob_store *blobs, uint64_t id, struct write_buffer **write_buffer,
                         struct write_buffer_label *label, struct buffer *path);

#endif
