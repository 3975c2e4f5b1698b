/*
 * A store's directory:
 *
 *   format        see format_file.h; written last, once the rest exists
 *   lock          locked by the one process that has the store open; holds the mountpoint
 *   removal.lock  shared by checks and backups; no blob file is removed while one of them has it
 *   data.mdb      LMDB's records; storage/kv/file_locks.h tells how processes share it
 *     data.meta      see storage/kv/meta_copy.h
 *     sources/      the bytes of large files
 *   reserve       space set aside for getting out of a full disk
 *   data.mdb.new  its replacement, while the copier is writing that
 *
 * The store's owner is the owner of "format". Files that root makes in it are given to that user.
 */
#ifndef STORAGE_STORE_DIR_H
#define STORAGE_STORE_DIR_H

#include "storage/format_file.h"
#include "storage/table/catalog.h"

/* Opens the directory, its locks and its database, making them all if `options.create` allows. */
int store_dir_open(struct store *store, const char *path);
void store_dir_close(struct store *store);

/* The owner of the store that is in a directory, or is being made there. */
struct disk_owner store_dir_owner(int directory);

/*
 * Makes a private directory, or takes an empty one, for a new store. If this process is root, the
 * store will be `owner`'s, unless its filesystem has no owners. format_file_commit finishes it.
 */
int store_dir_make(const char *path, struct kv_format format, struct disk_owner owner,
                   int *directory);

/*
 * Call it before replacing data.mdb. EBUSY if a check or a backup is running, since it would keep
 * the old file, where no later writer sees its lock. New ones wait until the store is closed.
 */
int store_dir_exclude_observers(struct store *store);

#endif
