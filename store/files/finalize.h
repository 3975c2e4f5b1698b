/* What becomes of written bytes when they are complete, according to their file's role. */
#ifndef FILES_FINALIZE_H
#define FILES_FINALIZE_H

#include "files/open_file.h"

/*
 * Commits the writer's write buffer, and then any appends that were waiting for it. The caller
 * holds the file's turn alone. Whatever the result, the write buffer is gone.
 */
int finalize_write_buffer(struct open_file *file, const struct writer_info *writer_info);

/* Commits an appender's bytes, and takes over their write buffer. The caller does not hold the
 * turn. */
int finalize_append(struct open_file *file, struct write_buffer *write_buffer,
                    const struct writer_info *writer_info);

/* Makes a write buffer survive a crash, as a file in review/. */
int finalize_persist(struct open_file *file, struct write_buffer *write_buffer, bool is_append,
                     const struct caller *caller);

/* Puts the stored bytes that come before the writer's write buffer into it, but no more than
 * `limit`. */
int finalize_unshare(struct open_file *file, uint64_t limit);

#endif
