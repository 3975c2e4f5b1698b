/*
 * Bytes that are being written: in memory while they are few, else in a spool. A draft ends as part
 * of a source, or is thrown away. One that has been kept has a record, which outlives a crash:
 *
 *   numbers  a struct draft_label
 *   text     the path
 *   number   1 if its bytes are in the spool of its number
 *   text     else, its bytes
 */
#ifndef STORAGE_BLOB_WRITE_BUFFER_H
#define STORAGE_BLOB_WRITE_BUFFER_H

#include "base/async_sync.h"
#include "storage/blob/blob_file.h"

enum {
    DRAFT_MEMORY_MAX = 256 << 10
};

/* What is needed to put a draft in review/ after a crash. */
struct draft_label {
    uint64_t table;
    uint64_t is_append;
    uint64_t dialect; /* of the file that it was to be appended to */
    uint64_t writer;  /* a uid */
    uint64_t mode;
    uint64_t uid;
    uint64_t gid;
};

struct draft {
    struct depot *depot;
    uint64_t id;
    uint64_t size;
    struct buffer bytes;
    int fd;                       /* -1 while the bytes are in memory */
    struct number_list checksums; /* of the spool's first frames */
    struct flusher *flusher;      /* or NULL */
    int sync_error;               /* the bytes may be lost, though a second sync would succeed */
    bool is_synced;
    bool is_name_synced;
    bool has_record;
    bool record_has_spool;
};

int draft_new(struct depot *depot, struct draft **draft);

/* Takes NULL too. The spool goes as well, unless a record or a source has it. */
void draft_destroy(struct draft *draft);

/* Frees a draft that a durable job has added to a source, and whose spool is now the source's. */
void draft_hand_over(struct draft *draft);

/* A gap reads as zeros. */
int draft_write(struct draft *draft, struct text bytes, uint64_t offset);
int draft_add(struct draft *draft, struct text bytes);
int draft_resize(struct draft *draft, uint64_t size);
int draft_read(const struct draft *draft, void *into, size_t size, uint64_t offset);

/* Makes the bytes and their label survive a crash. */
int draft_keep(struct draft *draft, const struct draft_label *label, const char *path);

/*
 * Does the slow part of adding it to a source, so call this before that job: checksums and syncs.
 */
int draft_seal(struct draft *draft);

/* Seals it now, unless it is so large that the sync is better left to go on in the background. */
int draft_start_sealing(struct draft *draft);

/* For a job: deletes any record. Once that is durable, the caller clears `has_record`. */
int draft_forget(struct draft *draft);

/* Deletes any record, as a job of its own, and destroys the draft. */
void draft_discard(struct draft *draft);

/* Brings back a draft that was kept before a crash. */
int draft_recover(struct depot *depot, uint64_t id, struct draft **draft, struct draft_label *label,
                  struct buffer *path);

#endif
