/*
 * Stores many write batches, in as many updates as that takes. Once they are worth a file, their
 * large values go to segments, if the store's format has those. A record can be read only after
 * bulk_writer_finish.
 */
#ifndef STORAGE_KV_BULK_WRITER_H
#define STORAGE_KV_BULK_WRITER_H

#include <pthread.h>

#include "storage/kv/kv.h"

/* What one update will store. */
struct bulk_part {
    struct buffer records; /* a write batch; with a segment, it has pointers to the large values */
    uint64_t segment;      /* or 0 */
    int fd;
    uint64_t size; /* of the segment */
};

/* Set the members before `lock`, and zero the rest. */
struct bulk_writer {
    struct kv *kv;
    size_t update_size; /* about the most bytes to give LMDB at once */
    bool is_compacting;
    uint64_t replaced_segment; /* if set, a record is dropped unless its key still points there */

    pthread_mutex_t lock;
    struct bulk_part part;
};

/*
 * Takes a write batch's records and empties it; inside an update they are written at once. Any
 * thread may call it, and the one that fills a part commits it.
 */
int bulk_writer_send(struct bulk_writer *writer, struct buffer *write_batch);

/*
 * Releases the writer; no thread may still be sending. If `outcome` is 0, it first makes all that
 * was sent durable. Otherwise it drops what is not committed yet, and returns `outcome`.
 */
int bulk_writer_finish(struct bulk_writer *writer, int outcome);

#endif
