/* A message queue with its own consumer thread, so that senders never wait for the consumer. */
#ifndef TOOLS_CLI_QUEUE_H
#define TOOLS_CLI_QUEUE_H

#include "base/slice.h"

struct queue;

/* The message has a NUL after it. `lost` counts those that were dropped since the last call. */
typedef void queue_fn(void *context, struct slice message, size_t lost);

int queue_new(struct queue **made, queue_fn *take, void *context);

/* Copies a message, or drops it if too many bytes are waiting. From any thread. */
void queue_add(struct queue *queue, struct slice text);

/* Returns when every message has been taken. Accepts NULL. */
void queue_destroy(struct queue *queue);

#endif
