/*
 * A store's directory:
 *
 *   format        "upsertfs store, format N" and a line end; written last, once the rest exists
 *   lock          locked by the one process that has the store open; holds the mountpoint
 *   removal.lock  shared by checks and backups; no blob file is removed while one of them has it
 *   data.mdb      LMDB's records; storage/kv/file_locks.h tells how processes share it
 *   sources/      the bytes of large files
 *   reserve       space set aside for getting out of a full disk
 *
 * The store's owner is the owner of "format". Files that root makes in it are given to that user.
 */
#ifndef STORAGE_STORE_DIR_H
#define STORAGE_STORE_DIR_H

#include "base/disk.h"
#include "storage/table/catalog.h"

/* Opens the directory, its locks and its database, making them all if `options.create` allows. */
int store_dir_open(struct store *store, const char *path);
void store_dir_close(struct store *store);

/* The owner of the store that is in a directory, or is being made there. */
struct disk_owner store_dir_owner(int directory);

/*
 * Makes a private directory, or takes an empty one, for a new store. If this process is root, the
 * store will be `owner`'s, unless its filesystem has no owners.
 */
int store_dir_make(const char *path, enum kv_format format, struct disk_owner owner,
                   int *directory);

/* Puts the format file in place, which makes it a store. Its other files must be durable first. */
int store_dir_write_format(int directory);

#endif
