/*
 * Reads a large file on another thread while it is still being written, so that little is left to
 * do at its close. It is only a head start: if the table or the bytes have changed by then, the
 * work is thrown away and the delivery reads the file itself.
 */
#ifndef LOAD_READ_SPECULATION_H
#define LOAD_READ_SPECULATION_H

#include "load/read/scan.h"
#include "storage/blob/write_buffer.h"

struct speculation;

/*
 * For a write buffer that is in its blob file, and is to be the whole of the file at `path` under
 * staging/. Gives NULL if reading ahead is not possible, or not worth it. The write buffer must
 * outlive it.
 */
struct speculation *speculation_start(struct table *table, const struct write_buffer *write_buffer,
                                      struct slice path);

/* The write buffer has grown to `size`, and nothing before that has changed. */
void speculation_advance(struct speculation *speculation, uint64_t size);

/* The write buffer is complete. This and the next two take NULL too. */
void speculation_finish(struct speculation *speculation, uint64_t size);

/* Waits for the thread, and gives up its scan if that went well and fits the request. */
struct file_scan *speculation_take(struct speculation *speculation,
                                   const struct scan_request *request);

void speculation_destroy(struct speculation *speculation);

#endif
