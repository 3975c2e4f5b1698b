/*
 * Remembers the files that were only stored, as under a temporary name, by a writer whose exit
 * status could not be seen. The rename that delivers such a file has to tell the guards of that.
 *
 * No stored record has room for the fact. It lasts while the store is open, and only for the
 * table's newest HIDDEN_EXITS_MAX such files.
 */
#ifndef FILES_HIDDEN_EXIT_H
#define FILES_HIDDEN_EXIT_H

#include "storage/table/inode.h"

/* Says what is true of the writer of the file's last bytes. */
void hidden_exit_set(struct table *table, uint64_t id, bool is_hidden);

/* False for a file that a batch has judged since. */
bool hidden_exit_has(struct table *table, const struct inode *inode);

#endif
