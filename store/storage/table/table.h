/* An open table, and the state of the open store that all tables share. */
#ifndef STORAGE_TABLE_TABLE_H
#define STORAGE_TABLE_TABLE_H

#include <limits.h>

#include "api/store.h"
#include "base/budget.h"
#include "base/lock.h"
#include "base/periodic_task.h"
#include "storage/blob/blob_file.h"
#include "storage/table/erased_keys.h"

/* What freshness.c has found in the batches up to `batch`, kept so that it reads each only once. */
struct delivery_times {
    uint64_t batch;
    uint64_t last_delivery;
    uint64_t option_set; /* only found for a table that has expect_every and no delivery */
};

struct table {
    struct store *store;
    struct kv *db;
    uint64_t id;
    uint64_t created;
    atomic_size_t references; /* a dropped table with none is deleted in the background */
    atomic_size_t open_file_count;
    atomic_bool is_dropped;
    _Atomic uint64_t next_file;
    _Atomic uint64_t views_changed; /* when a version was last published */
    _Atomic uint64_t followed;      /* the last of its leader's batches that it has examined */
    uint64_t compacted;         /* the last batch that compaction has examined; only it uses this */
    uint64_t announced_overdue; /* as in struct table_record; only overdue_check uses this */
    struct erased_keys erased_keys;
    struct error *damage; /* why it could not be opened, or NULL */

    /* Under the store's lock. */
    struct table *next;
    char name[NAME_MAX + 1];

    /* Held by whoever makes a batch. */
    pthread_rwlock_t batch_lock;
    bool may_have_leftovers; /* blocks or plans of a batch that was never committed */

    /* See version.h. */
    pthread_mutex_t lock;
    struct version *published;
    struct version *working;
    struct version *versions;
    struct delivery_times delivery_times; /* also under `lock` */

    /* The state of higher layers, which the store's hooks make and free. */
    struct table_files *files;
    struct view_cache *view_cache;
};

struct version;

/* Takes a path like "staging/a.csv", and why it is listed. An error stops the listing. */
typedef int file_reason_fn(void *context, const char *path, const char *reason);

struct table_hooks {
    int (*attach)(struct table *table);
    void (*detach)(struct table *table);               /* also after `attach` has failed */
    void (*on_publish)(const struct version *version); /* once its batch is durable */
    int (*list_being_written)(struct table *table, file_reason_fn *take, void *context);
};

struct store {
    struct store_options options;
    struct table_hooks hooks;
    int directory;
    int lock_fd;
    int removal_lock_fd; /* no file is removed while a process has a shared lock on it */
    struct kv *db;
    struct blob_store blobs;
    struct budget budget;

    pthread_mutex_t catalog_lock; /* held through a change of the tables' names */
    pthread_mutex_t lock;
    struct table *tables; /* in order of id, including dropped tables */
    struct handle *streams;
    struct open_file *settling;

    pthread_mutex_t gc_lock;
    atomic_size_t garbage; /* blocks replaced since the garbage collector last ran */
    struct periodic_task collector;
    struct periodic_task compactor;
    struct number_list damaged_blobs; /* these two are sorted, and only compaction uses them */
    struct number_list damaged_segments;
    struct periodic_task catch_up; /* feeds followers, finishes undos and applies retain_days */
    struct periodic_task streamer;
    struct periodic_task settler;
    struct periodic_task overdue_checker;
};

static inline bool table_is_usable(const struct table *table)
{
    return !table->is_dropped && !table->damage;
}

struct table_name {
    char string[NAME_MAX + 1];
};

struct table_name table_name(struct table *table);

/*
 * Passes the calling thread's error to `on_background_error`, for work that has no caller to return
 * it to.
 */
void store_report(struct store *store, struct table *table, const char *doing);

#endif
