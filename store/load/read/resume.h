/*
 * An append after a last line that has no line end. A close ends a record, so it is usually a new
 * one. But an upload that was cut and is now resumed goes on in the middle of that line.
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
    bool changes_row;   /* the doubt is not whether it continues the line, but what that does */

    /* If it may continue, and is not held: the line's own bytes, and the file's progress before. */
    struct buffer line;
    struct read_position before;
};

/* `inode` is applied, and its last line has no line end. */
int resumption_examine(struct resumption *resumption, struct version *version,
                       const struct inode *inode, const struct write_buffer *append);
void resumption_release(struct resumption *resumption);

/* For an append that starts a new record: adds a line end, unless the append starts with one. */
int resumption_add_line_end(const struct table *table, const struct inode *inode,
                            const struct write_buffer *append, struct buffer *out);

#endif
