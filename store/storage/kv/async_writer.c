#include "storage/kv/async_writer.h"

void courier_init(struct courier *courier, struct db *db, size_t least, size_t most)
{
    *courier = (struct courier){
        .db = db,
        .least = least,
        .most = larger(least, most),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .filled = PTHREAD_COND_INITIALIZER,
        .emptied = PTHREAD_COND_INITIALIZER,
    };
}

static void *run_courier(void *context)
{
    struct courier *courier = context;
    struct buffer taken = {0};

    pthread_mutex_lock(&courier->lock);
    while (!courier->is_ending && !courier->error.code) {
        if (courier->queued.size < courier->least) {
            pthread_cond_wait(&courier->filled, &courier->lock);
            continue;
        }

        struct buffer spare = taken;
        taken = courier->queued;
        courier->queued = spare;
        pthread_cond_broadcast(&courier->emptied);
        pthread_mutex_unlock(&courier->lock);
        int err = db_parcel_send(courier->db, &taken);
        pthread_mutex_lock(&courier->lock);
        if (err)
            error_save(&courier->error, err);
    }
    pthread_cond_broadcast(&courier->emptied);
    pthread_mutex_unlock(&courier->lock);
    buffer_release(&taken);
    return NULL;
}

/* Called with the lock. If no thread can be had, the sender does the work. */
static int dispatch(struct courier *courier)
{
    if (!courier->is_started)
        courier->is_started = pthread_create(&courier->thread, NULL, run_courier, courier) == 0;
    if (!courier->is_started)
        return db_parcel_send(courier->db, &courier->queued);
    pthread_cond_signal(&courier->filled);
    return 0;
}

int courier_send(struct courier *courier, struct buffer *parcel)
{
    if (db_is_in_job() || parcel->failed)
        return db_parcel_send(courier->db, parcel);

    pthread_mutex_lock(&courier->lock);
    while (courier->queued.size >= courier->most && !courier->error.code)
        pthread_cond_wait(&courier->emptied, &courier->lock);

    int err = courier->error.code ? error_restore(&courier->error) : 0;
    if (!err) {
        buffer_add_text(&courier->queued, buffer_text(parcel));
        err = buffer_status(&courier->queued);
    }
    if (!err && courier->queued.size >= courier->least)
        err = dispatch(courier);
    pthread_mutex_unlock(&courier->lock);
    parcel->size = 0;
    return err;
}

int courier_finish(struct courier *courier, int outcome)
{
    int err = outcome;

    pthread_mutex_lock(&courier->lock);
    courier->is_ending = true;
    pthread_cond_signal(&courier->filled);
    pthread_mutex_unlock(&courier->lock);
    if (courier->is_started)
        pthread_join(courier->thread, NULL);

    if (!err)
        err = courier->error.code ? error_restore(&courier->error)
                                  : db_parcel_send(courier->db, &courier->queued);
    buffer_release(&courier->queued);
    pthread_cond_destroy(&courier->emptied);
    pthread_cond_destroy(&courier->filled);
    pthread_mutex_destroy(&courier->lock);
    return err;
}
