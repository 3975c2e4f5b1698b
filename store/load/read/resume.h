/*
 * Handles an append to a file whose last line has no line end. Closing a file ends its last record,
 * so the append usually starts a new one. But an upload that was cut short and is now resumed
 * continues in the middle of that line.
 */
#ifndef LOAD_READ_RESUME_H
#define LOAD_READ_RESUME_H

#include "storage/blob/source.h"
#include "storage/table/inode.h"
#include "storage/table/version.h"

/* Start one as {0}. */
struct resumption {
    bool may_continue;  /* the append's first line and the file's last make one record */
    char why_held[256]; /* if that is in doubt, or cannot be applied; else "" */
    bool changes_row;   /* held because continuing the line would change an applied row or key */

    /* If it may continue and is not held: the last line's bytes, and the position before it. */
    struct buffer line;
    struct read_position before;
};

/* `inode` is applied, and its last line has no line end. */
int resumption_examine(struct resumption *resumption, struct kv *kv, struct version *version,
                       const struct inode *inode, const struct write_buffer *append);
void resumption_release(struct resumption *resumption);

/* For an append that starts a new record: adds a line end, unless the append starts with one. */
int resumption_add_line_end(struct kv *kv, const struct table *table, const struct inode *inode,
                            const struct write_buffer *append, struct buffer *out);

#endif
