/*
 * Reads a large file on another thread while it is still being written, so that little is left to
 * do at its close. It is only a head start: if the table or the bytes have changed by then, the
 * work is thrown away and the delivery reads the file itself.
 */
#ifndef LOAD_READ_SPECULATION_H
#define LOAD_READ_SPECULATION_H

#include "load/read/scan.h"
#include "storage/blob/write_buffer.h"

struct ahead;

/*
 * For a draft that is in its spool, and is to be the whole of the file at `path` under staging/.
 * Gives NULL if reading ahead is not possible, or not worth it. The draft must outlive it.
 */
struct ahead *ahead_start(struct table *table, const struct draft *draft, struct text path);

/* The draft has grown to `size`, and nothing before that has changed. */
void ahead_advance(struct ahead *ahead, uint64_t size);

/* The draft is complete. This and the next two take NULL too. */
void ahead_finish(struct ahead *ahead, uint64_t size);

/* Waits for the thread, and gives up its intake if that went well and fits the request. */
struct intake *ahead_take(struct ahead *ahead, const struct intake_request *request);

void ahead_destroy(struct ahead *ahead);

#endif
