/*
 * Remembers the files that were stored but not delivered, as under a temporary name, by a writer
 * whose exit status could not be seen. A later rename that delivers such a file must pass that on
 * to the guards.
 *
 * No stored record has room for the flag, so it lasts only while the store is open, and only for
 * the table's newest HIDDEN_EXITS_MAX such files.
 */
#ifndef FILES_HIDDEN_EXIT_H
#define FILES_HIDDEN_EXIT_H

#include "storage/table/inode.h"

/* Records whether the exit status of the file's last writer was hidden. */
void hidden_exit_set(struct table *table, uint64_t id, bool is_hidden);

/* Always false once the file has been applied or is waiting in review/. */
bool hidden_exit_has(struct table *table, const struct inode *inode);

#endif
