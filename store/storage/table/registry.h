/*
 * What catalog.c shares with registry.c, which makes, renames and drops tables.
 *
 * The root record is the numbers of a struct root_record. A table's record is three numbers,
 * is_dropped, its first batch that has not been reclaimed and when it was made, and then its name.
 */
#ifndef STORAGE_TABLE_REGISTRY_H
#define STORAGE_TABLE_REGISTRY_H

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
};

int root_get(struct kv *kv, struct root_record *root);
int root_put(struct kv *kv, const struct root_record *root);
int table_record_get(struct table *table, struct table_record *record);
int table_record_put(struct table *table, const struct table_record *record);

struct table *table_new(struct store *store, uint64_t id);
void table_destroy(struct table *table);
void table_enlist(struct store *store, struct table *table);

/* By name, or if that is NULL by id. Retained, perhaps damaged, never dropped; or NULL. */
struct table *table_look_up(struct store *store, uint64_t id, const char *name);

#endif
