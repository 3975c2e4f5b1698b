/*
 * Bytes that are being written: in memory while they are few, else in a blob file. A write buffer
 * ends as part of a source, or is thrown away. One that has been kept has a record, which outlives
 * a crash:
 *
 *   numbers  a struct write_buffer_label
 *   text     the path
 *   number   1 if its bytes are in the blob file of its number
 *   text     else, its bytes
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

struct write_buffer {
    struct blob_store *blobs;
    uint64_t id;
    uint64_t size;
    struct buffer bytes;
    int fd;                        /* -1 while the bytes are in memory */
    struct number_list checksums;  /* of the blob file's first frames */
    struct async_sync *async_sync; /* or NULL */
    int sync_error;                /* the bytes may be lost, though a second sync would succeed */
    bool is_synced;
    bool is_name_synced;
    bool has_record;
    bool record_has_blob_file;
};

int write_buffer_new(struct blob_store *blobs, struct write_buffer **write_buffer);

/* Takes NULL too. The blob file goes as well, unless a record or a source has it. */
void write_buffer_destroy(struct write_buffer *write_buffer);

/* Frees a write buffer that a durable update has added to a source, and whose blob file is now the
 * source's. */
void write_buffer_detach(struct write_buffer *write_buffer);

/* A gap reads as zeros. */
int write_buffer_write(struct write_buffer *write_buffer, struct slice bytes, uint64_t offset);
int write_buffer_add(struct write_buffer *write_buffer, struct slice bytes);
int write_buffer_resize(struct write_buffer *write_buffer, uint64_t size);
int write_buffer_read(const struct write_buffer *write_buffer, void *into, size_t size,
                      uint64_t offset);

/* Makes the bytes and their label survive a crash. */
int write_buffer_persist(struct write_buffer *write_buffer, const struct write_buffer_label *label,
                         const char *path);

/*
 * Does the slow part of adding it to a source, so call this before that update: checksums and
 * syncs.
 */
int write_buffer_sync(struct write_buffer *write_buffer);

/* Seals it now, unless it is so large that the sync is better left to go on in the background. */
int write_buffer_start_sync(struct write_buffer *write_buffer);

/* For a update: deletes any record. Once that is durable, the caller clears `has_record`. */
int write_buffer_forget(struct write_buffer *write_buffer);

/* Deletes any record, as a update of its own, and destroys the write buffer. */
void write_buffer_discard(struct write_buffer *write_buffer);

/* Brings back a write buffer that was kept before a crash. */
int write_buffer_recover(struct blob_store *blobs, uint64_t id, struct write_buffer **write_buffer,
                         struct write_buffer_label *label, struct buffer *path);

#endif
