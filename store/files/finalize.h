/* What becomes of written bytes when they are complete, according to their file's role. */
#ifndef FILES_FINALIZE_H
#define FILES_FINALIZE_H

#include "files/open_file.h"

/*
 * Commits the writers' write buffer, and then any appends that were waiting for it. The caller
 * holds the file's `write_lock` exclusively. The write buffer is consumed, even on failure.
 */
int finalize_write_buffer(struct open_file *file);

/* Commits an appender's write buffer, and takes it over. The caller must not hold `write_lock`. */
int finalize_append(struct open_file *file, struct write_buffer *write_buffer,
                    const struct writer_info *writer_info);

/* Makes a write buffer survive a crash, as a file in review/. */
int finalize_persist(struct open_file *file, struct write_buffer *write_buffer, bool is_append,
                     const struct caller *caller);

/*
 * Replaces the writer's write buffer with one that also holds the stored bytes before it, so that
 * those can be changed. At most `limit` stored bytes are copied. If `limit` does not reach past
 * them, the buffer's own bytes are dropped.
 */
int finalize_copy_stored_bytes(struct open_file *file, uint64_t limit);

#endif
