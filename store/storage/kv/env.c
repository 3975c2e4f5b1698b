/* Opens and closes the LMDB environment, and translates its errors. */
#include "storage/kv/env.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"
#include "storage/kv/file_locks.h"
#include "storage/kv/meta_copy.h"
#include "storage/kv/page_format.h"
#include "storage/kv/pages.h"

#define MAP_SIZE_MIN ((size_t)1 << 26)

enum {
    MAP_SIZE_UNIT = 1 << 20,
    TRIES_MAX = 1000,
    NEARLY_FULL = 1 << 20,
};

int env_error(struct kv_env *env, int result)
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
        result = disk_room(env->directory, UINT64_MAX) < NEARLY_FULL ? ENOSPC : EIO;
        break;
    default:
        break;
    }
    if (result < 0)
        return error_set(EUCLEAN, "the store is damaged: " KV_FILE ": %s", mdb_strerror(result));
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
    return max(limit.rlim_cur, mapped) - mapped;
}

/*
 * The map is never resized, so it must have room for all that the store will grow to. Under a limit
 * on address space it gets half of what the file leaves, since loads and threads need the rest.
 */
static size_t choose_map_size(const struct kv_env *env, enum kv_mode mode)
{
    struct stat status;
    uint64_t used = fstat(env->fd, &status) ? 0 : (uint64_t)status.st_size;
    uint64_t growth = mode == KV_READ ? 0 : (max(address_space_left(), used) - used) / 2;

    return min(used + growth + MAP_SIZE_UNIT, MAP_SIZE_MAX);
}

/* Halves the map if the machine or a sanitizer refuses it. LMDB maps at least what is in use. */
static int open_env(struct kv_env *env, const char *path, enum kv_mode mode, unsigned flags)
{
    flags |= MDB_NOTLS | (env->reads_ahead ? MDB_NORDAHEAD : 0);
    for (size_t size = choose_map_size(env, mode);; size /= 2) {
        int result = mdb_env_create(&env->mdb);

        if (result)
            return env_error(env, result);
        mdb_env_set_mapsize(env->mdb, size / MAP_SIZE_UNIT * MAP_SIZE_UNIT);
        result = mdb_env_open(env->mdb, path, flags, 0600);
        if (!result)
            return 0;
        mdb_env_close(env->mdb);
        env->mdb = NULL;
        if (result == ENOMEM && size <= MAP_SIZE_MIN)
            return error_set(ENOMEM, "out of memory or address space to map " KV_FILE
                                     "; raise any ulimit -v");
        if ((result != ENOMEM && result != EINVAL) || size <= MAP_SIZE_MIN)
            return env_error(env, result);
    }
}

static const char *file_for(enum kv_mode mode)
{
    return mode == KV_CREATE_NEW ? KV_FILE_NEW : KV_FILE;
}

static int open_to_write(struct kv_env *env, const char *path, enum kv_mode mode)
{
    struct reader_table_place place;

    int err = reader_table_make(&env->readers, &place, path, file_for(mode), env->fd);
    if (err)
        return err;
    err = open_env(env, place.path, mode, 0);
    reader_table_remove_place(&place);
    return err ? err : env_error(env, reader_table_take_slot(&env->readers, env->mdb));
}

static int open_to_read(struct kv_env *env, const char *path, enum kv_mode mode, bool joins)
{
    MDB_envinfo info;

    int err = open_env(env, path, mode, MDB_RDONLY | (joins ? 0 : MDB_NOLOCK));
    if (err || mode != KV_SNAPSHOT)
        return err;
    mdb_env_info(env->mdb, &info);
    return locks_observe(env->fd, info.me_last_txnid);
}

/* LMDB would take a missing or empty file for a new database. */
static int open_file(struct kv_env *env, enum kv_mode mode)
{
    int err =
        disk_open(env->directory, file_for(mode), env->is_writable ? O_RDWR : O_RDONLY, &env->fd);

    if (err == ENOENT)
        return error_set(EUCLEAN, "the store is damaged: " KV_FILE " is missing");
    if (!err && mode != KV_SNAPSHOT)
        err = locks_take_file(env->fd, env->is_writable);
    return err || mode == KV_CREATE || mode == KV_CREATE_NEW ? err : pages_check_head(env->fd);
}

/* Begins a read transaction and verifies its pages. On failure `*txn` is NULL. */
static int begin_checked(struct kv_env *env, bool is_thorough, MDB_txn **txn)
{
    int err = EAGAIN;

    for (int tries = 0; err == EAGAIN && tries < TRIES_MAX; tries++) {
        *txn = NULL;
        err = env_error(env, mdb_txn_begin(env->mdb, NULL, MDB_RDONLY, txn));
        if (err)
            return err;
        err = pages_check_trees(env->fd, mdb_txn_id(*txn), is_thorough);
        if (err) {
            mdb_txn_abort(*txn);
            *txn = NULL;
        }
    }
    return err;
}

static int open_database(struct kv_env *env, enum kv_mode mode)
{
    MDB_txn *txn;
    int err = begin_checked(env, false, &txn);

    if (err)
        return err;
    err = env_error(env, mdb_dbi_open(txn, NULL, 0, &env->dbi));
    if (mode == KV_SNAPSHOT)
        env->db.txn = txn;
    else
        mdb_txn_abort(txn);
    /*
     * An observer can see the writer's commit before it is durable, so it syncs before showing it.
     * A failure is ignored, because a disk that cannot sync can still be read.
     */
    if (mode == KV_SNAPSHOT && locks_has_writer(env->fd))
        disk_sync(env->fd);
    return err;
}

int kv_check_pages(struct kv *kv)
{
    struct kv_env *env = kv->env;
    MDB_txn *txn;
    int err = begin_checked(env, true, &txn);

    if (!err)
        mdb_txn_abort(txn);
    return err;
}

void env_copy_meta(struct kv_env *env)
{
    MDB_envinfo info;

    mdb_env_info(env->mdb, &info);
    meta_copy_write(env->meta_copy_fd, env->fd, env->page_size, info.me_last_txnid);
}

/* A new data.mdb gets its copy when it is first opened under that name. */
static void prepare_to_write(struct kv_env *env, enum kv_mode mode)
{
    MDB_stat status;

    mdb_env_stat(env->mdb, &status);
    env->page_size = status.ms_psize;
    if (mode != KV_CREATE_NEW && env->format.version >= KV_VERSION_TAGGED &&
        !disk_create(env->directory, META_COPY_FILE, O_WRONLY,
                     disk_owner_of(env->directory, KV_FILE), &env->meta_copy_fd))
        env_copy_meta(env);
}

int kv_open(struct kv **opened, const char *path, int directory, enum kv_mode mode,
            struct kv_format format)
{
    struct kv_env *env = memory_zeroed(1, sizeof *env);
    bool joins = false;

    if (!env)
        return ENOMEM;
    env->db.env = env;
    env->directory = env->segments.directory = directory;
    env->meta_copy_fd = -1;
    env->format = format;
    env->is_writable = mode != KV_READ && mode != KV_SNAPSHOT;
    env->reads_ahead = env->is_writable && mode != KV_REWRITE;
    env->waiting_end = &env->waiting;

    int err = open_file(env, mode);
    if (!err)
        err = locks_check_earlier_release(directory, env->fd, mode == KV_SNAPSHOT, &joins);
    if (!err)
        err = env->is_writable ? open_to_write(env, path, mode)
                               : open_to_read(env, path, mode, joins);
    if (!err)
        err = open_database(env, mode);
    if (err) {
        kv_close(&env->db);
        return err;
    }
    if (env->is_writable)
        prepare_to_write(env, mode);
    *opened = &env->db;
    return 0;
}

void kv_close(struct kv *kv)
{
    if (!kv)
        return;

    struct kv_env *env = kv->env;
    if (env->db.txn)
        mdb_txn_abort(env->db.txn);
    segment_files_release(&env->segments);
    reader_table_release(&env->readers);
    if (env->mdb)
        mdb_env_close(env->mdb);
    disk_close(&env->meta_copy_fd);
    disk_close(&env->fd);
    memory_free(env);
}

struct kv_format kv_format(const struct kv *kv)
{
    return kv->env->format;
}

void kv_set_format(struct kv *kv, struct kv_format format)
{
    kv->env->format = format;
}

bool kv_is_in_doubt(struct kv *kv)
{
    struct kv_env *env = kv->env;
    MDB_txn *txn;
    int result = mdb_txn_begin(env->mdb, NULL, MDB_RDONLY, &txn);

    if (!result)
        mdb_txn_abort(txn);
    return result != 0;
}

int kv_replace(int directory)
{
    unlinkat(directory, META_COPY_FILE, 0);
    if (renameat(directory, KV_FILE_NEW, directory, KV_FILE))
        return error_system("cannot replace " KV_FILE);
    return 0;
}

uint64_t kv_count_records(struct kv *db)
{
    MDB_stat status = {0};

    mdb_env_stat(db->env->mdb, &status);
    return status.ms_entries / (kv_encoding(db) == SERIAL_TAGGED ? 2 : 1);
}
