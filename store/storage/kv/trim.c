/*
 * Gives LMDB's free pages back to the filesystem, as holes in data.mdb. LMDB lists them by the
 * transaction that freed them. A page is punched only when LMDB itself would overwrite it: once
 * every reader, and the older of the two meta pages, is past that transaction.
 */
#include <errno.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/thresholds.h"
#include "storage/kv/env.h"
#include "storage/kv/file_locks.h"

enum {
    FREE_DBI = 0, /* as mdb_stat -f reads it */
    /* Writing into a hole is slower than overwriting, so everyday churn is left alone. */
    WORTH_TRIMMING = 1 << 20,
    WORTH_TRIMMING_SHARE = 16,
    PAGES_AT_ONCE = 4096, /* since commits wait meanwhile */
};

struct free_pages {
    struct number_list numbers;
    size_t last; /* the transaction that freed the last of them */
};

static int add_list(struct number_list *numbers, MDB_val list)
{
    size_t count;
    int err = 0;

    memcpy(&count, list.mv_data, sizeof count);
    for (size_t i = 1; i <= count && !err; i++) {
        size_t page;

        memcpy(&page, (const size_t *)list.mv_data + i, sizeof page);
        err = number_list_add(numbers, page);
    }
    return err;
}

/* Lists the untrimmed pages that were freed before transaction `end`, until it has `enough`. */
static int list_free(struct kv_env *env, size_t end, size_t enough, struct free_pages *pages)
{
    size_t first = env->trimmed + 1;
    MDB_val key = {sizeof first, &first};
    MDB_val list;
    MDB_cursor *cursor = NULL;
    MDB_txn *txn;
    int err = 0;

    int result = mdb_txn_begin(env->mdb, NULL, MDB_RDONLY, &txn);
    if (result)
        return env_error(env, result);
    result = mdb_cursor_open(txn, FREE_DBI, &cursor);
    for (MDB_cursor_op move = MDB_SET_RANGE; !result && !err && pages->numbers.count < enough;
         move = MDB_NEXT) {
        size_t freed_by = end;

        result = mdb_cursor_get(cursor, &key, &list, move);
        if (!result)
            memcpy(&freed_by, key.mv_data, sizeof freed_by);
        if (freed_by >= end)
            break;
        pages->last = freed_by;
        err = add_list(&pages->numbers, list);
    }
    if (cursor)
        mdb_cursor_close(cursor);
    mdb_txn_abort(txn);
    return err || result == MDB_NOTFOUND ? err : env_error(env, result);
}

static void punch(struct kv_env *env, struct number_list *pages, size_t page_size)
{
    number_list_sort(pages);
    for (size_t first = 0, end = 1; end <= pages->count; end++) {
        if (end < pages->count && pages->items[end] == pages->items[end - 1] + 1)
            continue;
        disk_punch_hole(env->fd, pages->items[first] * page_size, (end - first) * page_size);
        first = end;
    }
}

/* Every reader in this process must have begun at transaction `end` or later. */
static int trim_some(struct kv_env *env, size_t end, size_t page_size, bool *has_more)
{
    struct free_pages pages = {.last = env->trimmed};
    size_t oldest_observed;

    pthread_mutex_lock(&env->commit_lock);
    int err = locks_find_oldest(env->fd, &oldest_observed);
    if (!err)
        err = list_free(env, min(end, oldest_observed), PAGES_AT_ONCE, &pages);
    if (!err) {
        punch(env, &pages.numbers, page_size);
        env->trimmed = pages.last;
    }
    pthread_mutex_unlock(&env->commit_lock);
    *has_more = pages.numbers.count >= PAGES_AT_ONCE;
    number_list_release(&pages.numbers);
    return err;
}

static int change_nothing(struct kv *kv, void *transaction)
{
    struct kv_key kv_key;
    const int err = kv_put(kv, kv_key_of(&kv_key, KEYSPACE_SEGMENT, 0), (struct slice){0});

    *(size_t *)transaction = mdb_txn_id(kv->txn);
    return err ? err : kv_delete(kv, &kv_key);
}

static int is_worth_trimming(struct kv_env *env, MDB_stat *sizes, bool *is_worth)
{
    struct free_pages pages = {0};
    size_t oldest_observed;

    pthread_mutex_lock(&env->commit_lock);
    mdb_env_stat(env->mdb, sizes);

    const size_t used = sizes->ms_branch_pages + sizes->ms_leaf_pages + sizes->ms_overflow_pages;
    const size_t enough =
        min(max(WORTH_TRIMMING / sizes->ms_psize, used / WORTH_TRIMMING_SHARE), thresholds.trim);
    int err = locks_find_oldest(env->fd, &oldest_observed);
    if (!err)
        err = list_free(env, oldest_observed, enough, &pages);
    pthread_mutex_unlock(&env->commit_lock);
    *is_worth = pages.numbers.count >= enough;
    number_list_release(&pages.numbers);
    return err;
}

int kv_trim(struct kv *db)
{
    struct kv_env *env = db->env;
    MDB_stat sizes;
    size_t last = 0;
    bool has_more;

    int err = is_worth_trimming(env, &sizes, &has_more);
    if (err || !has_more)
        return err;
    trace_path("trim");

    /* What the newest commit freed is still part of the older meta page's tree. */
    err = kv_update_with_reserve(db, change_nothing, &last);
    env_wait_for_readers(env);
    while (!err && has_more)
        err = trim_some(env, last, sizes.ms_psize, &has_more);
    return err;
}
