/* A descriptor held open with O_APPEND delivers its whole records as it goes. */
#ifndef FILES_STREAM_H
#define FILES_STREAM_H

#include "files/handle.h"

/* Starts and stops watching an appender. Stopping waits for a delivery that is under way. */
void stream_watch(struct handle *handle);
void stream_unwatch(struct handle *handle);

void stream_note_write(struct handle *handle);

/* Delivers the whole records that are pending, if the table lets files stream. */
int stream_now(struct handle *handle);

/* A periodic task that starts the deliveries that are due. Returns the delay until its next run. */
uint64_t stream_start_due(void *context);

#endif
