#include "storage/kv/async_writer.h"

void async_writer_init(struct async_writer *async_writer, struct kv *kv, size_t least, size_t most)
{
    *async_writer = (struct async_writer){
        .kv = kv,
        .least = least,
        .most = max(least, most),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .filled = PTHREAD_COND_INITIALIZER,
        .emptied = PTHREAD_COND_INITIALIZER,
    };
}

static void *run_async_writer(void *context)
{
    struct async_writer *async_writer = context;
    struct buffer taken = {0};

    pthread_mutex_lock(&async_writer->lock);
    while (!async_writer->is_ending && !async_writer->error.code) {
        if (async_writer->queued.size < async_writer->least) {
            pthread_cond_wait(&async_writer->filled, &async_writer->lock);
            continue;
        }

        struct buffer spare = taken;
        taken = async_writer->queued;
        async_writer->queued = spare;
        pthread_cond_broadcast(&async_writer->emptied);
        pthread_mutex_unlock(&async_writer->lock);
        int err = write_batch_commit(async_writer->kv, &taken);
        pthread_mutex_lock(&async_writer->lock);
        if (err)
            error_save(&async_writer->error, err);
    }
    pthread_cond_broadcast(&async_writer->emptied);
    pthread_mutex_unlock(&async_writer->lock);
    buffer_release(&taken);
    return NULL;
}

/* Called with the lock held. If the thread cannot be started, the sender commits the queue. */
static int dispatch(struct async_writer *async_writer)
{
    if (!async_writer->is_started)
        async_writer->is_started =
            pthread_create(&async_writer->thread, NULL, run_async_writer, async_writer) == 0;
    if (!async_writer->is_started)
        return write_batch_commit(async_writer->kv, &async_writer->queued);
    pthread_cond_signal(&async_writer->filled);
    return 0;
}

int async_writer_send(struct async_writer *async_writer, struct buffer *write_batch)
{
    if (kv_is_update(async_writer->kv) || write_batch->failed)
        return write_batch_commit(async_writer->kv, write_batch);

    pthread_mutex_lock(&async_writer->lock);
    while (async_writer->queued.size >= async_writer->most && !async_writer->error.code)
        pthread_cond_wait(&async_writer->emptied, &async_writer->lock);

    int err = async_writer->error.code ? error_restore(&async_writer->error) : 0;
    if (!err) {
        buffer_add_slice(&async_writer->queued, buffer_slice(write_batch));
        err = buffer_status(&async_writer->queued);
    }
    if (!err && async_writer->queued.size >= async_writer->least)
        err = dispatch(async_writer);
    pthread_mutex_unlock(&async_writer->lock);
    write_batch->size = 0;
    return err;
}

int async_writer_finish(struct async_writer *async_writer, int outcome)
{
    int err = outcome;

    pthread_mutex_lock(&async_writer->lock);
    async_writer->is_ending = true;
    pthread_cond_signal(&async_writer->filled);
    pthread_mutex_unlock(&async_writer->lock);
    if (async_writer->is_started)
        pthread_join(async_writer->thread, NULL);

    if (!err)
        err = async_writer->error.code
                  ? error_restore(&async_writer->error)
                  : write_batch_commit(async_writer->kv, &async_writer->queued);
    buffer_release(&async_writer->queued);
    pthread_cond_destroy(&async_writer->emptied);
    pthread_cond_destroy(&async_writer->filled);
    pthread_mutex_destroy(&async_writer->lock);
    return err;
}
