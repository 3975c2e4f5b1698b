/* The list of a store's tables, in memory and as stored. */
#ifndef STORAGE_TABLE_CATALOG_H
#define STORAGE_TABLE_CATALOG_H

#include "storage/table/inode.h"

struct root_record {
    uint64_t next_table;
    struct inode_meta directory;
};

struct table_record {
    uint64_t is_dropped;
    uint64_t reclaimed;
    uint64_t created;
    struct table_name name;
    uint64_t compacted;
    /* If it has been announced as overdue and still is: the time that this counts from. Else 0. */
    uint64_t announced_overdue;
};

int root_get(struct kv *kv, struct root_record *root);
int root_put(struct kv *kv, const struct root_record *root);
int table_record_get(struct kv *kv, struct table *table, struct table_record *record);
int table_record_put(struct kv *kv, struct table *table, const struct table_record *record);

struct table *table_new(struct store *store, uint64_t id);
void table_destroy(struct table *table);
void catalog_add(struct store *store, struct table *table);

/*
 * Finds a table by name, or by id if `name` is NULL. Returns it retained, even if it is damaged, or
 * NULL if it is missing or dropped.
 */
struct table *table_look_up(struct store *store, uint64_t id, const char *name);

/* For a new store's first update. */
int catalog_create(struct kv *kv);

int catalog_load(struct store *store);
void catalog_unload(struct store *store);

/* Releases `table` and returns the next by id, retained, dropped or not. NULL starts and ends. */
struct table *catalog_next(struct store *store, struct table *table);

/* Returns the table retained, or NULL if it is missing, damaged or dropped. */
struct table *catalog_find(struct store *store, uint64_t id);

/* The first batch whose plan and source have not been deleted. Set it inside an update. */
int catalog_get_reclaimed(struct kv *kv, struct table *table, uint64_t *batch);
int catalog_set_reclaimed(struct kv *kv, struct table *table, uint64_t batch);

/* Consumes a reference to a purged table. If it was the last, deletes the table and its record. */
int catalog_delete_dropped(struct table *table);

extern const struct serial_type table_record_type;

#endif
