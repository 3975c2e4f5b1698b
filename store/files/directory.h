/* Finding, listing, making and removing a table's files. Most of it is declared in api/store.h. */
#ifndef FILES_DIRECTORY_H
#define FILES_DIRECTORY_H

#include "storage/table/inode.h"

/* A new inode for `place`, which takes its directory's group if that is setgid. */
int file_init_inode(struct table *table, struct file_place place, mode_t mode,
                    const struct caller *caller, struct inode *inode);

/* ENOTEMPTY if a directory has any file, stored or being made. */
int file_check_empty(struct kv *kv, struct table *table, uint64_t directory);

#endif
