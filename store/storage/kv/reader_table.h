/*
 * LMDB's table of readers, for the process that writes. It tells LMDB which transactions are still
 * being read, and so which pages it may not reuse. No other process maps it (see file_locks.h): one
 * of its slots stands for all observers.
 *
 * LMDB looks for the table in the directory of the data file. So it is given a temporary directory
 * with a link to that file, on /dev/shm, where a full disk cannot make a write to the table fail.
 * On a machine that lacks /dev/shm or /proc it is within the store's directory. Either way the
 * table's space is allocated first, and the directory is removed once LMDB has opened it.
 */
#ifndef STORAGE_KV_READER_TABLE_H
#define STORAGE_KV_READER_TABLE_H

#include <limits.h>
#include <lmdb.h>

/* It starts zeroed. */
struct reader_table {
    size_t *words;         /* the whole table, mapped */
    MDB_txn *slot_owner;   /* never active; it only keeps the observers' slot from other use */
    volatile size_t *slot; /* the transaction id that LMDB believes this slot is reading */
};

/* The temporary directory. */
struct reader_table_place {
    char path[PATH_MAX]; /* for mdb_env_open */
    int fd;
};

/* `data_fd` is a descriptor of data.mdb. After a success, call reader_table_remove_place. */
int reader_table_make(struct reader_table *table, struct reader_table_place *place,
                      const char *store_path, const char *data_name, int data_fd);
void reader_table_remove_place(struct reader_table_place *place);

/* Takes the observers' slot. Call it before any other transaction. Returns an LMDB result code. */
int reader_table_take_slot(struct reader_table *table, MDB_env *env);

/* Keeps the pages of `transaction` and later ones from reuse, or none if it is SIZE_MAX. */
static inline void reader_table_keep(struct reader_table *table, size_t transaction)
{
    *table->slot = transaction;
}

/* Call it before mdb_env_close. */
void reader_table_release(struct reader_table *table);

#endif
