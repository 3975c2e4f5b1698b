#include "gc/gc.h"

#include <errno.h>
#include <sys/file.h>

#include "base/disk.h"
#include "base/memory.h"
#include "storage/blob/source.h"
#include "storage/block/manifest.h"
#include "storage/table/inode.h"
#include "storage/table/version.h"

/* How much one job deletes, so that batches are not kept waiting. */
enum {
    BLOCKS_IN_A_JOB = 4096,
    RECORDS_IN_A_JOB = 512,
};

/* Works through a list of numbers, some in each job. */
struct sweep {
    struct table *table;
    struct number_list numbers;
    size_t done;
    size_t done_after; /* the job in hand, if it becomes durable */
    uint64_t end;
};

static int run_sweep(struct sweep *sweep, enum space space, db_job_fn *job)
{
    struct table *table = sweep->table;
    struct address prefix;

    int err = db_list_numbers(table->db, address_of(&prefix, space, table->id), &sweep->numbers);
    while (!err && sweep->done < sweep->numbers.count && !table->store->reclaimer.is_stopping) {
        err = db_write_urgently(table->db, job, sweep);
        sweep->done = sweep->done_after;
    }
    number_list_release(&sweep->numbers);
    return err;
}

static int delete_garbage(void *context)
{
    struct sweep *sweep = context;
    struct table *table = sweep->table;
    size_t allowance = BLOCKS_IN_A_JOB;
    int err = 0;

    for (sweep->done_after = sweep->done; !err && sweep->done_after < sweep->numbers.count;
         sweep->done_after++) {
        uint64_t batch = sweep->numbers.items[sweep->done_after];

        err = index_reclaim(table->db, table->id, batch, version_blocks_kept(table, batch),
                            &allowance);
        if (allowance == 0)
            break;
    }
    return err;
}

static int delete_batch(struct table *table, uint64_t number)
{
    struct batch_facts facts;
    struct address prefix;

    int err = batch_load_facts(&facts, table->db, table->id, number);
    if (!err)
        err = source_stop_using(&table->store->depot, facts.cargo.source);
    if (!err)
        err = db_delete_all(table->db, address_in(&prefix, SPACE_PLAN, table->id, number));
    return err ? err
               : db_delete_all(table->db, address_in(&prefix, SPACE_REJECTS, table->id, number));
}

static int delete_expired(void *context)
{
    struct sweep *sweep = context;
    uint64_t number;

    int err = catalog_get_reclaimed(sweep->table, &number);
    for (uint64_t end = smaller(sweep->end, number + RECORDS_IN_A_JOB); !err && number < end;
         number++)
        err = delete_batch(sweep->table, number);
    return err ? err : catalog_set_reclaimed(sweep->table, number);
}

/* Deletes the plans and rejects of the batches before `end`, and lets their sources go. */
static int reclaim_batches(struct table *table, uint64_t end)
{
    for (;;) {
        uint64_t next;
        int err = catalog_get_reclaimed(table, &next);

        if (err || next >= end)
            return err;
        if (table->store->reclaimer.is_stopping)
            return error_plain(ECANCELED);
        err = db_write_urgently(table->db, delete_expired,
                                &(struct sweep){.table = table, .end = end});
        if (err)
            return err;
    }
}

static int delete_nodes(void *context)
{
    struct sweep *sweep = context;
    struct table *table = sweep->table;
    size_t end = smaller(sweep->numbers.count, sweep->done + RECORDS_IN_A_JOB);
    int err = 0;

    for (sweep->done_after = sweep->done; !err && sweep->done_after < end; sweep->done_after++) {
        struct address address;
        struct node node;

        err = node_get(table, sweep->numbers.items[sweep->done_after], &node);
        if (!err)
            err = source_stop_using(&table->store->depot, node.facts.source);
        if (!err)
            err = db_delete(table->db, address_in(&address, SPACE_NODE, table->id, node.id));
    }
    return err;
}

static int purge(struct table *table)
{
    static const enum space spaces[] = {
        SPACE_BLOCK, SPACE_INDEX, SPACE_GARBAGE,  SPACE_PLAN,      SPACE_REJECTS,
        SPACE_PATH,  SPACE_NAME,  SPACE_DOCUMENT, SPACE_UNSETTLED, SPACE_BATCH,
    };
    struct address prefix;
    uint64_t last;

    int err = db_last_number(table->db, address_of(&prefix, SPACE_BATCH, table->id), &last);
    if (!err)
        err = reclaim_batches(table, last + 1);
    if (!err)
        err = run_sweep(&(struct sweep){.table = table}, SPACE_NODE, delete_nodes);
    for (size_t i = 0; i < COUNT_OF(spaces) && !err; i++)
        err = table->store->reclaimer.is_stopping
                  ? error_plain(ECANCELED)
                  : db_delete_all(table->db, address_of(&prefix, spaces[i], table->id));
    return err;
}

/* A mere reference does not count: the kernel may cache a dropped table's names for days. */
static bool is_being_read(struct table *table)
{
    mutex_lock(&table->files_lock, RANK_FILES);
    bool has_open_files = table->open_files != NULL;
    mutex_unlock(&table->files_lock);
    return has_open_files || version_any_in_use(table);
}

static int reclaim_table(struct table *table)
{
    int err = run_sweep(&(struct sweep){.table = table}, SPACE_GARBAGE, delete_garbage);

    return err ? err : reclaim_batches(table, version_first_kept(table));
}

/* A spool's name is gone for good before its record is, so that none is ever left unaccounted. */
static int remove_dead_spools(struct store *store)
{
    struct number_list dead = {0};
    struct address address;

    int err = spool_list(&store->depot, SPOOL_DEAD, &dead);
    if (!err && dead.count && flock(store->removal_lock_fd, LOCK_EX | LOCK_NB) == 0) {
        for (size_t i = 0; i < dead.count; i++)
            spool_unlink(&store->depot, dead.items[i]);
        flock(store->removal_lock_fd, LOCK_UN);
        err = disk_sync(store->depot.directory);
        for (size_t i = 0; i < dead.count && !err; i++)
            err = db_delete_all(store->db, address_of(&address, SPACE_SPOOL, dead.items[i]));
    }
    number_list_release(&dead);
    return err;
}

struct unused {
    struct depot *depot;
    const uint64_t *sources;
    size_t count;
};

static int delete_sources(void *context)
{
    const struct unused *unused = context;
    int err = 0;

    for (size_t i = 0; i < unused->count && !err; i++)
        err = source_delete(unused->depot, unused->sources[i]);
    return err;
}

int reclaim_sources(struct store *store)
{
    struct number_list unused = {0};
    struct address prefix;

    mutex_lock(&store->reclaim_lock, RANK_RECLAIM);
    int err = db_list_numbers(store->db, address_of_space(&prefix, SPACE_UNUSED), &unused);
    for (size_t i = 0; i < unused.count && !err; i += RECORDS_IN_A_JOB)
        err = db_write_urgently(store->db, delete_sources,
                                &(struct unused){&store->depot, unused.items + i,
                                                 smaller(unused.count - i, RECORDS_IN_A_JOB)});
    if (!err)
        err = remove_dead_spools(store);
    mutex_unlock(&store->reclaim_lock);
    number_list_release(&unused);
    return err;
}

int reclaim_all(struct store *store)
{
    struct error first = {0};
    struct table *table = catalog_next(store, NULL);

    store->garbage = 0;
    while (table) {
        struct table *next = catalog_next(store, table_retain(table));
        bool is_purged = table->is_dropped && !is_being_read(table);
        int err = is_purged ? purge(table) : table_is_usable(table) ? reclaim_table(table) : 0;

        if (is_purged && !err)
            err = catalog_forget(table);
        else
            table_release(table);
        if (err && !first.code)
            error_save(&first, err);
        table = next;
    }

    int err = reclaim_sources(store);
    db_refill_reserve(store->db);
    return first.code ? error_restore(&first) : err;
}
