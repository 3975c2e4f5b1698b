/* Opening LMDB safely, and its errors. */
#include "db/env.h"

#include <errno.h>
#include <fcntl.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "db/pages.h"

#define ADDRESS_BITS UINT64_C(0xFFFF) /* of a checksum */
#define MAP_SIZE_MIN ((size_t)1 << 26)

enum {
    READERS_MAX = 2048,
    TRIES_MAX = 1000,
    NEARLY_FULL = 1 << 20,
};

uint64_t env_checksum(struct text address, struct text record)
{
    uint64_t seed = hash_text(address, 0);

    return (hash_text(record, seed) & ~ADDRESS_BITS) | (seed & ADDRESS_BITS);
}

bool env_is_address_of(struct text address, struct text value)
{
    uint64_t checksum;

    if (value.size < CHECKSUM_SIZE)
        return false;
    memcpy(&checksum, value.data + value.size - CHECKSUM_SIZE, sizeof checksum);
    return ((checksum ^ hash_text(address, 0)) & ADDRESS_BITS) == 0;
}

int env_error(struct db *db, int result)
{
    switch (result) {
    case 0:
        return 0;
    case MDB_MAP_FULL:
        return error_set(ENOSPC, "the store has filled the address space that it could map");
    case MDB_PANIC:
        return error_set(EIO, "a write to the store's disk failed; mend the disk and mount again");
    case MDB_READERS_FULL:
        return error_set(EAGAIN, "the store has too many readers; try again");
    case EIO: /* which is also how LMDB reports a short write */
        result = disk_room(db->directory, UINT64_MAX) < NEARLY_FULL ? ENOSPC : EIO;
        break;
    default:
        break;
    }
    if (result < 0)
        return error_set(EUCLEAN, "the store is damaged: " DB_FILE ": %s", mdb_strerror(result));
    return error_prefix(error_plain(result), "cannot use the store: ");
}

/* The map is never resized, so it is as large as the process is allowed. */
static int open_env(struct db *db, const char *path)
{
    unsigned flags =
        MDB_NOTLS | (db->is_writable ? 0 : MDB_RDONLY) | (db->reads_ahead ? MDB_NORDAHEAD : 0);

    for (size_t size = MAP_SIZE_MAX;; size /= 2) {
        int result = mdb_env_create(&db->env);

        if (result)
            return result;
        mdb_env_set_mapsize(db->env, size);
        mdb_env_set_maxreaders(db->env, READERS_MAX);
        result = mdb_env_open(db->env, path, flags, 0600);
        if (!result)
            return 0;
        mdb_env_close(db->env);
        db->env = NULL;
        if ((result != ENOMEM && result != EINVAL) || size <= MAP_SIZE_MIN)
            return result;
    }
}

/* LMDB would take a missing or empty file for a new database. */
static int check_file(const struct db *db)
{
    int fd;
    int err = disk_open(db->directory, DB_FILE, O_RDONLY, &fd);

    if (err == ENOENT)
        return error_set(EUCLEAN, "the store is damaged: " DB_FILE " is missing");
    if (!err)
        err = pages_check_head(fd);
    disk_close(&fd);
    return err;
}

/* Begins a transaction whose pages are sound, or else leaves it NULL. */
static int begin_checked(struct db *db, bool is_thorough, MDB_txn **txn)
{
    int fd;
    int err = EAGAIN;

    mdb_env_get_fd(db->env, &fd);
    for (int tries = 0; err == EAGAIN && tries < TRIES_MAX; tries++) {
        *txn = NULL;
        err = env_error(db, mdb_txn_begin(db->env, NULL, MDB_RDONLY, txn));
        if (err)
            return err;
        err = pages_check_trees(fd, mdb_txn_id(*txn), is_thorough);
        if (err) {
            mdb_txn_abort(*txn);
            *txn = NULL;
        }
    }
    return err;
}

static int open_database(struct db *db, enum db_mode mode)
{
    MDB_txn *txn;
    int err = begin_checked(db, false, &txn);

    if (err)
        return err;
    err = env_error(db, mdb_dbi_open(txn, NULL, 0, &db->dbi));
    if (mode == DB_FROZEN)
        db->frozen = txn;
    else
        mdb_txn_abort(txn);
    return err;
}

int db_check_pages(struct db *db)
{
    MDB_txn *txn;
    int err = begin_checked(db, true, &txn);

    if (!err)
        mdb_txn_abort(txn);
    return err;
}

int db_open(struct db **opened, const char *path, int directory, enum db_mode mode,
            enum db_format format)
{
    struct db *db = memory_zeroed(1, sizeof *db);

    if (!db)
        return ENOMEM;
    db->directory = directory;
    db->format = format;
    db->is_writable = mode == DB_CREATE || mode == DB_WRITE || mode == DB_REWRITE;
    db->reads_ahead = mode == DB_CREATE || mode == DB_WRITE;
    db->waiting_end = &db->waiting;
    pthread_mutex_init(&db->lock, NULL);

    int err = mode == DB_CREATE ? 0 : check_file(db);
    if (!err)
        err = env_error(db, open_env(db, path));
    if (!err)
        err = open_database(db, mode);
    if (err) {
        db_close(db);
        return err;
    }
    db_refill_reserve(db);
    *opened = db;
    return 0;
}

void db_close(struct db *db)
{
    if (!db)
        return;
    if (db->frozen)
        mdb_txn_abort(db->frozen);
    if (db->env)
        mdb_env_close(db->env);
    pthread_mutex_destroy(&db->lock);
    memory_free(db);
}

enum db_format db_format(const struct db *db)
{
    return db->format;
}

bool db_is_in_doubt(struct db *db)
{
    MDB_txn *txn;
    int result = mdb_txn_begin(db->env, NULL, MDB_RDONLY, &txn);

    if (!result)
        mdb_txn_abort(txn);
    return result != 0;
}

int db_copy(struct db *db, int fd)
{
    int result = mdb_env_copyfd2(db->env, fd, MDB_CP_COMPACT);

    return result > 0 ? error_prefix(error_plain(result), "cannot write the copy: ")
                      : env_error(db, result);
}
