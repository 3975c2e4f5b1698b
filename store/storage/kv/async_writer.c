#include "storage/kv/async_writer.h"

#include "base/clock.h"

void async_writer_init(struct async_writer *async_writer, struct kv *kv, size_t least, size_t most)
{
    *async_writer = (struct async_writer){.kv = kv, .least = least, .most = max(least, most)};
}

/* A sender that fills the queue meanwhile wakes the task, which then runs again at once. */
static uint64_t commit_queue(void *context)
{
    struct async_writer *async_writer = context;

    pthread_mutex_lock(&async_writer->lock);
    if (async_writer->queued.size >= async_writer->least && !async_writer->error.code) {
        struct buffer spare = async_writer->taken;

        async_writer->taken = async_writer->queued;
        async_writer->queued = spare;
        pthread_cond_broadcast(&async_writer->emptied);
        pthread_mutex_unlock(&async_writer->lock);
        int err = write_batch_commit(async_writer->kv, &async_writer->taken);
        pthread_mutex_lock(&async_writer->lock);
        error_save(&async_writer->error, err);
    }
    if (async_writer->error.code)
        pthread_cond_broadcast(&async_writer->emptied);
    pthread_mutex_unlock(&async_writer->lock);
    return CLOCK_DAY;
}

/* Called with the lock held. If the thread cannot be started, the sender commits the queue. */
static int dispatch(struct async_writer *async_writer)
{
    if (async_writer->task.is_started)
        periodic_task_wake(&async_writer->task);
    else if (periodic_task_start(&async_writer->task, commit_queue, async_writer))
        return write_batch_commit(async_writer->kv, &async_writer->queued);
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

    periodic_task_stop(&async_writer->task);
    buffer_release(&async_writer->taken);
    if (!err)
        err = async_writer->error.code
                  ? error_restore(&async_writer->error)
                  : write_batch_commit(async_writer->kv, &async_writer->queued);
    buffer_release(&async_writer->queued);
    return err;
}
