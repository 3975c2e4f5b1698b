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
 * The write buffer must have its bytes in its blob file, be the whole of the file at `path` under
 * staging/, and outlive the speculation. Returns NULL if speculating is impossible, or if too many
 * files are being read this way already.
 */
struct speculation *speculation_start(struct table *table, const struct write_buffer *write_buffer,
                                      struct slice path);

/* The write buffer has grown to `size`, and nothing before that has changed. */
void speculation_advance(struct speculation *speculation, uint64_t size);

/* The write buffer is complete. This function and the next two accept NULL. */
void speculation_finish(struct speculation *speculation, uint64_t size);

/* Waits for the thread. The caller gets its scan if that succeeded and fits, or else NULL. */
struct file_scan *speculation_take(struct speculation *speculation,
                                   const struct scan_request *request);

void speculation_destroy(struct speculation *speculation);

#endif
