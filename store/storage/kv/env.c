/* Opening LMDB safely, and its errors. */
#include "storage/kv/env.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/memory.h"
#include "storage/kv/file_locks.h"
#include "storage/kv/pages.h"

#define ADDRESS_BITS UINT64_C(0xFFFF) /* of a checksum */
#define MAP_SIZE_MIN ((size_t)1 << 26)

enum {
    MAP_SIZE_UNIT = 1 << 20,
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
        return error_set(ENOSPC, "the store has filled the address space that it could map; "
                                 "raise any ulimit -v and open it again, or compact it");
    case MDB_MAP_RESIZED:
        return error_set(ENOMEM, "the store has outgrown the address space that this process "
                                 "could map; raise any ulimit -v and try again");
    case MDB_TXN_FULL:
    case MDB_BAD_TXN:
    case MDB_BAD_RSLOT:
    case MDB_BAD_VALSIZE:
        /* These are about a transaction or the library, and say nothing of what is stored. */
        return error_set(EIO, "cannot use the store: %s", mdb_strerror(result));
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

/* How much more the process may map. Without /proc, it is taken to have mapped nothing yet. */
static uint64_t address_space_left(void)
{
    struct rlimit limit;
    char pages[32] = "";
    int fd;

    if (getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    if (disk_open(AT_FDCWD, "/proc/self/statm", O_RDONLY, &fd) == 0 &&
        read(fd, pages, sizeof pages - 1) < 0)
        pages[0] = '\0';
    disk_close(&fd);

    uint64_t mapped = strtoull(pages, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
    return larger(limit.rlim_cur, mapped) - mapped;
}

/*
 * The map is never resized, so it must have room for all that the store will grow to. Under a limit
 * on address space it gets half of what the file leaves, since loads and threads need the rest.
 */
static size_t choose_map_size(const struct db *db, enum db_mode mode)
{
    struct stat status;
    uint64_t used = fstat(db->fd, &status) ? 0 : (uint64_t)status.st_size;
    uint64_t growth = mode == DB_READ ? 0 : (larger(address_space_left(), used) - used) / 2;

    return smaller(used + growth + MAP_SIZE_UNIT, MAP_SIZE_MAX);
}

/* Some machines, and sanitizers, allow less than was chosen. LMDB maps at least what is in use. */
static int open_env(struct db *db, const char *path, enum db_mode mode, unsigned flags)
{
    flags |= MDB_NOTLS | (db->reads_ahead ? MDB_NORDAHEAD : 0);
    for (size_t size = choose_map_size(db, mode);; size /= 2) {
        int result = mdb_env_create(&db->env);

        if (result)
            return env_error(db, result);
        mdb_env_set_mapsize(db->env, size / MAP_SIZE_UNIT * MAP_SIZE_UNIT);
        result = mdb_env_open(db->env, path, flags, 0600);
        if (!result)
            return 0;
        mdb_env_close(db->env);
        db->env = NULL;
        if (result == ENOMEM && size <= MAP_SIZE_MIN)
            return error_set(ENOMEM, "out of memory or address space to map " DB_FILE
                                     "; raise any ulimit -v");
        if ((result != ENOMEM && result != EINVAL) || size <= MAP_SIZE_MIN)
            return env_error(db, result);
    }
}

static int open_to_write(struct db *db, const char *path, enum db_mode mode)
{
    struct reader_table_place place;

    int err = reader_table_make(&db->readers, &place, path, db->fd);
    if (err)
        return err;
    err = open_env(db, place.path, mode, 0);
    reader_table_remove_place(&place);
    return err ? err : env_error(db, reader_table_take_slot(&db->readers, db->env));
}

static int open_to_read(struct db *db, const char *path, enum db_mode mode, bool joins)
{
    MDB_envinfo info;

    int err = open_env(db, path, mode, MDB_RDONLY | (joins ? 0 : MDB_NOLOCK));
    if (err || mode != DB_FROZEN)
        return err;
    mdb_env_info(db->env, &info);
    return locks_observe(db->fd, info.me_last_txnid);
}

/* LMDB would take a missing or empty file for a new database. */
static int open_file(struct db *db, enum db_mode mode)
{
    int err = disk_open(db->directory, DB_FILE, db->is_writable ? O_RDWR : O_RDONLY, &db->fd);

    if (err == ENOENT)
        return error_set(EUCLEAN, "the store is damaged: " DB_FILE " is missing");
    if (!err && mode != DB_FROZEN)
        err = locks_take_file(db->fd, db->is_writable);
    return err || mode == DB_CREATE ? err : pages_check_head(db->fd);
}

/* Begins a transaction whose pages are sound, or else leaves it NULL. */
static int begin_checked(struct db *db, bool is_thorough, MDB_txn **txn)
{
    int err = EAGAIN;

    for (int tries = 0; err == EAGAIN && tries < TRIES_MAX; tries++) {
        *txn = NULL;
        err = env_error(db, mdb_txn_begin(db->env, NULL, MDB_RDONLY, txn));
        if (err)
            return err;
        err = pages_check_trees(db->fd, mdb_txn_id(*txn), is_thorough);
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
    /*
     * Another process sees a commit while its last write is still on its way to the disk, and must
     * not show it before it is durable. A disk that fails the sync can still be read.
     */
    if (mode == DB_FROZEN && locks_has_writer(db->fd))
        disk_sync(db->fd);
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
    bool joins = false;

    if (!db)
        return ENOMEM;
    db->directory = directory;
    db->format = format;
    db->is_writable = mode == DB_CREATE || mode == DB_WRITE || mode == DB_REWRITE;
    db->reads_ahead = mode == DB_CREATE || mode == DB_WRITE;
    db->waiting_end = &db->waiting;
    pthread_mutex_init(&db->lock, NULL);

    int err = open_file(db, mode);
    if (!err)
        err = locks_check_earlier_release(directory, db->fd, mode == DB_FROZEN, &joins);
    if (!err)
        err = db->is_writable ? open_to_write(db, path, mode) : open_to_read(db, path, mode, joins);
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
    reader_table_release(&db->readers);
    if (db->env)
        mdb_env_close(db->env);
    disk_close(&db->fd);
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
