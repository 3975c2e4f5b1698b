/*
 * Commits the write batches of a batch on a thread of its own, so that those who fill them need not
 * wait for the disk until much is queued. That thread starts only if there is enough for it to do.
 */
#ifndef STORAGE_KV_ASYNC_WRITER_H
#define STORAGE_KV_ASYNC_WRITER_H

#include <pthread.h>

#include "base/error.h"
#include "storage/kv/kv.h"

/* It must not move. */
struct async_writer {
    struct kv *kv;
    size_t least; /* bytes that are worth a commit */
    size_t most;  /* that may be queued while as many are being committed */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t filled;
    pthread_cond_t emptied;
    struct buffer queued;
    bool is_started;
    bool is_ending;
    struct error error;
};

void async_writer_init(struct async_writer *async_writer, struct kv *kv, size_t least, size_t most);

/*
 * Any thread. Takes a write batch's records, and empties it; within a update they are written at
 * once. An error may be that of an earlier write batch, after which none is written.
 */
int async_writer_send(struct async_writer *async_writer, struct buffer *write_batch);

/*
 * Releases the asynchronous writer, when nobody is sending. If `outcome` is 0, it first makes all
 * that was sent durable; otherwise that is what it returns. Nothing is written afterwards.
 */
int async_writer_finish(struct async_writer *async_writer, int outcome);

#endif
