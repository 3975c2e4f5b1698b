#include "maintain/repair/catalog.h"

#include <inttypes.h>
#include <stdio.h>

#include "gc/gc.h"
#include "storage/table/catalog.h"

struct catalog_mender {
    struct repair *repair;
    struct kv *db;
    struct number_list tables;
    uint64_t table;
};

static int take_table(void *context, struct slice rest, struct slice value)
{
    (void)value;
    ((struct catalog_mender *)context)->table = kv_key_take(&rest);
    return KV_STOP;
}

/* Adds the id of each table that has a record in a keyspace, without reading them all. */
static int list_tables(struct catalog_mender *mender, enum keyspace space)
{
    for (uint64_t from = 1;; from = mender->table + 1) {
        struct kv_key start;

        mender->table = 0;

        int err = kv_scan(mender->db, kv_key_of(&start, space, from), 1, take_table, mender);
        if (!err && mender->table)
            err = number_list_add(&mender->tables, mender->table);
        if (err || !mender->table)
            return err;
    }
}

/* A table that was being dropped may come back so. That is better than to lose one that was not. */
static int make_record(struct kv *kv, void *context)
{
    const struct catalog_mender *mender = context;
    struct table_record record = {.reclaimed = 1};
    struct batch_meta newest;
    struct kv_key kv_key;
    uint64_t last;

    int err = kv_last_number(kv, kv_key_of(&kv_key, KEYSPACE_BATCH, mender->table), &last);
    if (!err)
        err = batch_load_meta(&newest, kv, mender->table, last);
    if (err)
        return err;
    record.reclaimed = newest.state.first_batch;
    record.created = newest.time;
    snprintf(record.name.string, sizeof record.name.string, "unnamed-%" PRIu64, mender->table);
    repair_lose(mender->repair, NULL, "the name of a table, which is now %s", record.name.string);
    return kv_put_struct(kv, kv_key_of(&kv_key, KEYSPACE_TABLE, mender->table), &table_record_type,
                         &record);
}

static int mend_table(struct catalog_mender *mender)
{
    struct table_record record;
    struct kv_key kv_key;

    int err = kv_get_struct(mender->db, kv_key_of(&kv_key, KEYSPACE_TABLE, mender->table),
                            &table_record_type, &record);
    if (err == ENOENT)
        return kv_update(mender->db, make_record, mender);
    if (!err && record.is_dropped)
        err = gc_delete_table_records(mender->db, mender->table);
    return err || !record.is_dropped ? err : kv_delete_all(mender->db, &kv_key);
}

static int mend_root(struct kv *kv, void *context)
{
    const struct catalog_mender *mender = context;
    struct root_record root;

    int err = root_get(kv, &root);
    if (err != EUCLEAN)
        return err;
    repair_lose(mender->repair, NULL, "the owner and mode of the directory of tables");
    err = catalog_create(kv);
    if (!err)
        err = root_get(kv, &root);
    root.next_table = mender->table + 1;
    return err ? err : root_put(kv, &root);
}

int catalog_mend(struct repair *repair, struct kv *db)
{
    static const enum keyspace spaces[] = {KEYSPACE_TABLE, KEYSPACE_BATCH, KEYSPACE_INODE,
                                           KEYSPACE_BLOCK};
    struct catalog_mender mender = {repair, db};
    struct kv_key prefix;
    int err = 0;

    for (size_t i = 0; i < COUNT_OF(spaces) && !err; i++)
        err = list_tables(&mender, spaces[i]);
    number_list_sort(&mender.tables);
    for (size_t i = 0; i < mender.tables.count && !err; i++) {
        if (mender.table == mender.tables.items[i])
            continue;
        mender.table = mender.tables.items[i];
        err = mend_table(&mender);
    }
    if (gaps_touch(repair->gaps, kv_key_of_keyspace(&prefix, KEYSPACE_TABLE)) &&
        gaps_touch(repair->gaps, kv_key_of_keyspace(&prefix, KEYSPACE_INODE)) &&
        gaps_touch(repair->gaps, kv_key_of_keyspace(&prefix, KEYSPACE_BATCH)))
        repair_lose(repair, NULL, "perhaps whole tables, of which nothing is left");
    number_list_release(&mender.tables);
    return err ? err : kv_update(db, mend_root, &mender);
}
