#include "queue.h"

#include <errno.h>
#include <pthread.h>
#include <sys/queue.h>

#include "base/error.h"
#include "base/memory.h"

enum {
    WAITING_BYTES_MAX = 16 << 20
};

struct message {
    STAILQ_ENTRY(message) link;
    size_t size;
    char data[];
};

struct queue {
    queue_fn *take;
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, message) waiting;
    size_t waiting_bytes;
    size_t lost;
    bool is_closed;
};

/* Waits for the next message. NULL after the last. */
static struct message *next_message(struct queue *queue, size_t *lost)
{
    pthread_mutex_lock(&queue->lock);
    while (STAILQ_EMPTY(&queue->waiting) && !queue->is_closed)
        pthread_cond_wait(&queue->changed, &queue->lock);

    struct message *message = STAILQ_FIRST(&queue->waiting);
    if (message) {
        STAILQ_REMOVE_HEAD(&queue->waiting, link);
        queue->waiting_bytes -= message->size;
    }
    *lost = queue->lost;
    queue->lost = 0;
    pthread_mutex_unlock(&queue->lock);
    return message;
}

static void *take_messages(void *argument)
{
    struct queue *queue = argument;

    for (;;) {
        size_t lost = 0;
        struct message *message = next_message(queue, &lost);

        if (!message)
            return NULL;
        queue->take(queue->context, (struct slice){message->data, message->size}, lost);
        memory_free(message);
    }
}

int queue_new(struct queue **made, queue_fn *take, void *context)
{
    struct queue *queue = memory_new(sizeof *queue);

    if (!queue)
        return ENOMEM;
    *queue = (struct queue){
        .take = take,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .waiting = STAILQ_HEAD_INITIALIZER(queue->waiting),
    };

    int code = pthread_create(&queue->thread, NULL, take_messages, queue);
    if (code) {
        memory_free(queue);
        return error_prefix(error_plain(code), "cannot start a thread: ");
    }
    *made = queue;
    return 0;
}

void queue_add(struct queue *queue, struct slice text)
{
    struct message *message = NULL;

    pthread_mutex_lock(&queue->lock);
    if (queue->waiting_bytes + text.size <= WAITING_BYTES_MAX)
        message = memory_zeroed(1, sizeof *message + text.size + 1);
    if (message) {
        message->size = text.size;
        memcpy(message->data, text.data, text.size);
        STAILQ_INSERT_TAIL(&queue->waiting, message, link);
        queue->waiting_bytes += text.size;
        pthread_cond_signal(&queue->changed);
    } else {
        queue->lost++;
    }
    pthread_mutex_unlock(&queue->lock);
}

void queue_destroy(struct queue *queue)
{
    if (!queue)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->is_closed = true;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
    memory_free(queue);
}
