#include "queue.h"

#include "base/clock.h"
#include "base/memory.h"

enum {
    WAITING_BYTES_MAX = 16 << 20
};

struct message {
    STAILQ_ENTRY(message) link;
    size_t size;
    char data[];
};

static uint64_t take_messages(void *context)
{
    struct queue *queue = context;

    pthread_mutex_lock(&queue->lock);
    for (struct message *message; (message = STAILQ_FIRST(&queue->waiting));) {
        size_t lost = queue->lost;

        STAILQ_REMOVE_HEAD(&queue->waiting, link);
        queue->waiting_bytes -= message->size;
        queue->lost = 0;
        pthread_mutex_unlock(&queue->lock);
        queue->take(queue->context, (struct slice){message->data, message->size}, lost);
        memory_free(message);
        pthread_mutex_lock(&queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
    return CLOCK_DAY;
}

int queue_start(struct queue *queue, queue_fn *take, void *context)
{
    *queue = (struct queue){take, context, .waiting = STAILQ_HEAD_INITIALIZER(queue->waiting)};
    return periodic_task_start(&queue->task, take_messages, queue);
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
        periodic_task_wake(&queue->task);
    } else {
        queue->lost++;
    }
    pthread_mutex_unlock(&queue->lock);
}

void queue_stop(struct queue *queue)
{
    periodic_task_stop(&queue->task);
    take_messages(queue);
}
