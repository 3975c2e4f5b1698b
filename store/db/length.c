/*
 * LMDB would open a truncated file, and raise SIGBUS later. Yet a whole file may be short too:
 * pages that one transaction takes and frees again are counted, and never written. So a short file
 * is whole only if every page that it lacks is on the free list.
 */
#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/error.h"
#include "db/env.h"

enum {
    FREE_LIST = 0 /* LMDB's own database: each value is a count, and then that many pages */
};

static pthread_mutex_t guard_lock = PTHREAD_MUTEX_INITIALIZER;
static sigjmp_buf past_the_end;

int env_file_size(const struct db *db, uint64_t *size)
{
    struct stat status;

    if (fstatat(db->directory, DB_FILE, &status, 0))
        return errno == ENOENT ? error_set(EUCLEAN, "the store is damaged: " DB_FILE " is missing")
                               : error_system("cannot open " DB_FILE);
    *size = (uint64_t)status.st_size;
    return 0;
}

static void escape(int signal)
{
    (void)signal;
    siglongjmp(past_the_end, 1);
}

static uint64_t count_free_from(MDB_txn *txn, uint64_t first)
{
    MDB_cursor *cursor;
    MDB_val key;
    MDB_val pages;
    uint64_t count = 0;

    if (mdb_cursor_open(txn, FREE_LIST, &cursor))
        return 0;
    while (mdb_cursor_get(cursor, &key, &pages, MDB_NEXT) == 0) {
        const char *numbers = pages.mv_data;
        size_t listed;
        size_t page;

        memcpy(&listed, numbers, sizeof listed);
        for (size_t i = 1; i <= listed && (i + 1) * sizeof page <= pages.mv_size; i++) {
            memcpy(&page, numbers + i * sizeof page, sizeof page);
            count += page >= first;
        }
    }
    mdb_cursor_close(cursor);
    return count;
}

/* The free list may itself be in the part that is missing. */
static bool are_free(MDB_txn *txn, uint64_t first, uint64_t count)
{
    struct sigaction before;
    volatile bool are_free = false;

    pthread_mutex_lock(&guard_lock);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = escape}, &before);
    if (sigsetjmp(past_the_end, true) == 0)
        are_free = count_free_from(txn, first) == count;
    sigaction(SIGBUS, &before, NULL);
    pthread_mutex_unlock(&guard_lock);
    return are_free;
}

int env_check_length(struct db *db)
{
    MDB_txn *txn = NULL;
    MDB_envinfo info;
    MDB_stat pages;
    uint64_t size = 0;

    /* Another process may be committing. */
    do {
        mdb_txn_abort(txn);
        int err = env_error(db, mdb_txn_begin(db->env, NULL, MDB_RDONLY, &txn));
        if (err)
            return err;
        mdb_env_info(db->env, &info);
    } while (info.me_last_txnid != mdb_txn_id(txn));
    mdb_env_stat(db->env, &pages);

    int err = env_file_size(db, &size);
    uint64_t counted = (uint64_t)info.me_last_pgno + 1;
    uint64_t present = size / pages.ms_psize;
    if (!err && present < counted && !are_free(txn, present, counted - present))
        err = error_set(EUCLEAN,
                        "the store is damaged: " DB_FILE " is cut short, to %" PRIu64
                        " of its %" PRIu64 " bytes",
                        size, counted * pages.ms_psize);
    mdb_txn_abort(txn);
    return err;
}
