/*
 * With the option settle, a close does not commit a file's write buffer. That happens once the file
 * has been unchanged for a while, whether or not it is open, or sooner by a rename or a marker.
 */
#ifndef FILES_SETTLE_H
#define FILES_SETTLE_H

#include "files/open_file.h"
#include "storage/table/role.h"

/* How long the file at `path` must be unchanged; 0 if it is committed at its close. */
uint64_t settle_period(struct table *table, const char *path);

/* Starts the file's wait, or starts it again. The caller holds `write_lock` exclusively. */
void settle_after(struct open_file *file, uint64_t period);

/* The caller of the functions below holds no `write_lock`. */

/* Call it when a file has been delivered at once, and so ahead of those that are waiting. */
void settle_note_overtaking(struct table *table);

/* A marker counts soon after it is opened, since a file server may never close it. */
void settle_open_marker(struct open_file *marker, const struct writer_info *writer);

/* Commits a file if it is waiting, and returns the outcome. */
int settle_now(struct table *table, uint64_t id);

/* The same, but only for a marker. One that has counted already does not count again. */
int settle_if_marker(struct open_file *file);

/* The same for any file, but a failure is logged and not returned. */
void settle_in_background(struct open_file *file);

/* Stores the waiting files under a directory that are not delivered one by one, such as parts. */
int settle_directory(struct table *table, struct file_place directory);

/* marker_deliver, which then covers the files that are waiting to settle too. */
int settle_deliver_marker(struct table *table, enum role role, struct file_place place,
                          const struct caller *caller);

/* The same for a file that has been finished, if it is a marker. */
int settle_deliver_marked(struct open_file *file, const struct caller *caller);

/* A periodic task that commits the files that are due. Returns the delay until its next run. */
uint64_t settle_due_files(void *context);

/* For a store that is closing. What would have been delivered is held, as it may be incomplete. */
void settle_stop(struct store *store);

#endif
