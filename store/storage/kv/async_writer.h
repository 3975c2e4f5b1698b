/*
 * Commits a load's write batches on a background thread, so that their producers wait for the disk
 * only when the queue is full. The thread starts only once enough is queued for a commit.
 */
#ifndef STORAGE_KV_ASYNC_WRITER_H
#define STORAGE_KV_ASYNC_WRITER_H

#include "base/error.h"
#include "base/periodic_task.h"
#include "storage/kv/kv.h"

/* It must not move in memory, because its thread points to it. */
struct async_writer {
    struct kv *kv;
    size_t least; /* queued bytes that start a commit */
    size_t most;  /* queued bytes at which senders wait */
    struct periodic_task task;
    struct buffer taken; /* what the task is committing */

    pthread_mutex_t lock;
    pthread_cond_t emptied;
    struct buffer queued;
    struct error error;
};

void async_writer_init(struct async_writer *async_writer, struct kv *kv, size_t least, size_t most);

/*
 * Queues a write batch's records and empties it; inside an update they are written at once. Any
 * thread may call it. An error may come from an earlier write batch, and stops all later writes.
 */
int async_writer_send(struct async_writer *async_writer, struct buffer *write_batch);

/*
 * Releases the writer; no thread may still be sending. If `outcome` is 0, it first makes all that
 * was sent durable. Otherwise it drops what is queued and returns `outcome`.
 */
int async_writer_finish(struct async_writer *async_writer, int outcome);

#endif
