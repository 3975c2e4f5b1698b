/* A message queue with its own consumer thread, so that senders never wait for the consumer. */
#ifndef TOOLS_CLI_QUEUE_H
#define TOOLS_CLI_QUEUE_H

#include <sys/queue.h>

#include "base/periodic_task.h"
#include "base/slice.h"

/* The message has a NUL after it. `lost` counts those that were dropped since the last call. */
typedef void queue_fn(void *context, struct slice message, size_t lost);

/* It must not move. */
struct queue {
    queue_fn *take;
    void *context;
    struct periodic_task task;

    pthread_mutex_t lock;
    STAILQ_HEAD(, message) waiting;
    size_t waiting_bytes;
    size_t lost;
};

int queue_start(struct queue *queue, queue_fn *take, void *context);

/* Copies a message, or drops it if too many bytes are waiting. From any thread. */
void queue_add(struct queue *queue, struct slice text);

/* Returns when every message has been taken. The queue may also be a zeroed one. */
void queue_stop(struct queue *queue);

#endif
