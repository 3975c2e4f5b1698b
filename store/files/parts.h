/* Delivers the data files under a directory as one batch, whose source is a tar archive of them. */
#ifndef FILES_PARTS_H
#define FILES_PARTS_H

#include "storage/table/catalog.h"

/* For the marker that has just been made in a directory. The caller holds no `write_lock`. */
int parts_deliver_marked(struct table *table, uint64_t directory, const struct caller *caller);

/* Whether renaming a directory to `path` moves it as a whole, and may deliver it. */
bool parts_are_marked(struct table *table, const struct inode *directory, const char *path);

/*
 * For such a rename. Clears `*is_moved` if there is nothing new to deliver, and the caller is to
 * move it. The caller holds the directory's `write_lock`.
 */
int parts_deliver_renamed(struct table *table, const struct inode *directory, const char *from,
                          const char *to, const struct caller *caller, bool *is_moved);

#endif
