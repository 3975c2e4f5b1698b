#include "storage/kv/reader_table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/error.h"
#include "storage/kv/kv.h"

enum {
    TABLE_SIZE = 132 << 10 /* LMDB fills it with slots of 64 bytes: over 2,048 readers */
};

static int map_new_file(struct reader_table *table, int directory)
{
    int fd;
    int err = disk_open(directory, KV_READERS_FILE, O_RDWR | O_CREAT | O_EXCL, &fd);

    if (err)
        return err;
    err = posix_fallocate(fd, 0, TABLE_SIZE);
    if (err) {
        error_prefix(error_plain(err), "cannot make a temporary " KV_READERS_FILE ": ");
    } else {
        void *words = mmap(NULL, TABLE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

        if (words == MAP_FAILED)
            err = error_system("cannot map a temporary " KV_READERS_FILE);
        else
            table->words = words;
    }
    disk_close(&fd);
    return err;
}

static int make_under(struct reader_table *table, struct reader_table_place *place,
                      const char *parent, const char *link_target)
{
    if (snprintf(place->path, sizeof place->path, "%s/upsertfs-XXXXXX", parent) >= PATH_MAX)
        return error_plain(ENAMETOOLONG);
    if (!mkdtemp(place->path))
        return error_system("cannot make a temporary directory");

    int err = disk_open(AT_FDCWD, place->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, &place->fd);
    if (!err && (symlinkat(link_target, place->fd, KV_FILE) ||
                 faccessat(place->fd, KV_FILE, F_OK, AT_EACCESS)))
        err = error_system("cannot make a temporary link to " KV_FILE);
    if (!err)
        err = map_new_file(table, place->fd);
    if (err)
        reader_table_remove_place(place);
    return err;
}

int reader_table_make(struct reader_table *table, struct reader_table_place *place,
                      const char *store_path, const char *data_name, int data_fd)
{
    char target[32];

    snprintf(target, sizeof target, "/proc/self/fd/%d", data_fd);
    if (make_under(table, place, "/dev/shm", target) == 0)
        return 0;
    snprintf(target, sizeof target, "../%s", data_name);
    return make_under(table, place, store_path, target);
}

void reader_table_remove_place(struct reader_table_place *place)
{
    unlinkat(place->fd, KV_READERS_FILE, 0);
    unlinkat(place->fd, KV_FILE, 0); /* removes only the symbolic link */
    disk_close(&place->fd);
    rmdir(place->path);
}

/*
 * LMDB cannot begin a transaction in the past, and an observer may have begun before this process
 * did, so the transaction id in a slot is set directly. The table's layout is private to LMDB, so
 * the word is found by its behaviour: it is SIZE_MAX while its transaction is reset, and that
 * transaction's id while it is active.
 */
int reader_table_take_slot(struct reader_table *table, MDB_env *env)
{
    const size_t *last = table->words + TABLE_SIZE / sizeof *table->words - 1;

    int result = mdb_txn_begin(env, NULL, MDB_RDONLY, &table->slot_owner);
    if (result)
        return result;
    mdb_txn_reset(table->slot_owner);
    table->slot = table->words;
    while (table->slot < last && *table->slot != SIZE_MAX)
        table->slot++;

    result = mdb_txn_renew(table->slot_owner);
    if (result)
        return result;
    bool is_found = table->slot < last && *table->slot == mdb_txn_id(table->slot_owner);
    mdb_txn_reset(table->slot_owner);
    return is_found ? 0 : MDB_BAD_RSLOT;
}

void reader_table_release(struct reader_table *table)
{
    if (table->slot_owner)
        mdb_txn_abort(table->slot_owner);
    if (table->words)
        munmap(table->words, TABLE_SIZE);
}
