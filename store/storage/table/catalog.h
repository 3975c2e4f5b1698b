/*
 * The open store and its tables, as the engine's own parts see them.
 *
 * Their locks are taken through base/lock.h, which lists the order and asserts it.
 */
#ifndef STORAGE_TABLE_CATALOG_H
#define STORAGE_TABLE_CATALOG_H

#include <limits.h>

#include "base/budget.h"
#include "base/lock.h"
#include "base/periodic_task.h"
#include "storage/blob/blob_file.h"
#include "store.h"

enum {
    HIDDEN_EXITS_MAX = 256
};

struct table {
    struct store *store;
    struct kv *kv;
    uint64_t id;
    uint64_t created;
    atomic_size_t references; /* a dropped table with none is deleted in the background */
    atomic_bool is_dropped;
    _Atomic uint64_t next_file;
    _Atomic uint64_t followed; /* it is known to need none of its leader's batches up to this */
    struct error *damage;      /* why it could not be opened, or NULL */

    /* Under the store's lock. */
    struct table *next;
    char name[NAME_MAX + 1];

    /* Every batch passes the batch lock: see load/commit/batch_lock.h. */
    pthread_rwlock_t batch_lock;
    bool may_have_leftovers;

    /* See storage/table/version.h. */
    pthread_mutex_t lock;
    struct version *published;
    struct version *working;
    struct version *versions;

    /* See files/open_file.h. */
    pthread_mutex_t files_lock;
    struct open_file *open_files;

    /* A ring of files' ids, also under files_lock: see files/hidden_exit.h. */
    uint64_t hidden_exits[HIDDEN_EXITS_MAX];
    size_t next_hidden_exit;

    /* What views remember between openings: see view/cache.h. */
    struct view_cache *view_cache;
    void (*release_view_cache)(struct view_cache *memory);
};

struct store {
    struct store_options options;
    int directory;
    int lock_fd;
    int removal_lock_fd; /* shared by whoever needs the blob files to stay: see storage/store_dir.h
                          */
    struct kv *kv;
    struct blobs blobs;
    struct budget budget;

    pthread_mutex_t catalog_lock; /* held through a change of the tables' names */
    pthread_mutex_t lock;
    struct table *tables; /* by id; the dropped too */
    struct handle *streams;

    pthread_mutex_t reclaim_lock;
    atomic_size_t garbage; /* blocks replaced since the garbage collector last ran */
    struct periodic_task collector;
    struct periodic_task recompressor;
    struct periodic_task follower;
    struct periodic_task streamer;
};

/* For a new store's first update. */
int catalog_create(struct kv *kv);

int catalog_load(struct store *store);
void catalog_unload(struct store *store);

/*
 * The next table by id, retained, or NULL after the last. Releases `table`. Includes the dropped.
 */
struct table *catalog_next(struct store *store, struct table *table);

/* A table that is whole and not dropped, retained; or NULL. */
struct table *catalog_find(struct store *store, uint64_t id);

static inline bool table_is_usable(const struct table *table)
{
    return !table->is_dropped && !table->damage;
}

struct table_name {
    char string[NAME_MAX + 1];
};
struct table_name table_name(struct table *table);

/* EBUSY if a table that follows this one has yet to read any batch before `batch`. */
int catalog_check_followers(struct table *table, uint64_t batch);

/* The first of the table's batches that a follower has yet to read, or UINT64_MAX. */
uint64_t catalog_first_needed(struct table *table, struct table_name *follower);

/* The caller holds the table's batch lock, alone. */
int catalog_drop(struct table *table);

/* The first batch whose plan and source have not been deleted. Setting it is for a update. */
int catalog_get_reclaimed(struct table *table, uint64_t *batch);
int catalog_set_reclaimed(struct table *table, uint64_t batch);

/* Frees a dropped table whose other records are gone, given the only reference to it. */
int catalog_forget(struct table *table);

/* Tells the store's owner of the calling thread's error, which nobody else is there to hear. */
void store_report(struct store *store, struct table *table, const char *doing);

#endif
