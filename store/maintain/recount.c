#include "maintain/recount.h"

#include "storage/blob/source.h"
#include "storage/table/batch.h"
#include "storage/table/catalog.h"
#include "storage/table/inode.h"

struct recount {
    struct kv *db;
    uint64_t reclaimed;
    struct number_list uses;
    struct number_list sources;
    struct number_list chains; /* a base and its dependant for each delta */
    size_t next_source;
    size_t next_use;
};

static int put_source(struct kv *kv, uint64_t source, const struct source_record *record)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_of(&kv_key, KEYSPACE_SOURCE, source), &source_record_type,
                         record);
}

int recount_empty_source(struct kv *kv, uint64_t source)
{
    struct kv_key prefix;
    struct source_record record = {0};

    int err = source_find(kv, source, &record);
    if (!err || err == ENOENT)
        err = kv_delete_all(kv, kv_key_of(&prefix, KEYSPACE_EXTENT, source));
    return err ? err : put_source(kv, source, &(struct source_record){record.users});
}

static int note_use(struct recount *recount, uint64_t source)
{
    return source ? number_list_add(&recount->uses, source) : 0;
}

static int take_batch(void *context, struct slice rest, struct slice value)
{
    struct recount *recount = context;
    struct batch batch;

    if (kv_key_take(&rest) < recount->reclaimed)
        return 0;

    int err = serial_unpack(value, kv_encoding(recount->db), &batch_type, &batch);
    if (!err)
        err = note_use(recount, batch.meta.range.source);
    return err ? err : note_use(recount, batch.meta.range.converted);
}

static int take_table(void *context, struct slice rest, struct slice value)
{
    struct recount *recount = context;
    struct table_record record;
    struct kv_key prefix;

    const int err = serial_unpack(value, kv_encoding(recount->db), &table_record_type, &record);
    recount->reclaimed = record.reclaimed;
    return err ? err
               : kv_scan_all(recount->db, kv_key_of(&prefix, KEYSPACE_BATCH, kv_key_take(&rest)),
                             take_batch, recount);
}

static int take_inode(void *context, struct slice rest, struct slice value)
{
    struct recount *recount = context;
    struct inode inode;

    (void)rest;
    const int err = serial_unpack(value, kv_encoding(recount->db), &inode_type, &inode);
    return err ? err : note_use(recount, inode.meta.source);
}

static int take_source(void *context, struct slice rest, struct slice value)
{
    struct recount *recount = context;
    const uint64_t source = kv_key_take(&rest);
    struct source_record record;

    int err = serial_unpack(value, kv_encoding(recount->db), &source_record_type, &record);
    if (!err)
        err = number_list_add(&recount->sources, source);
    if (!err && record.base)
        err = number_list_add(&recount->chains, record.base);
    if (!err && record.base)
        err = number_list_add(&recount->chains, source);
    return err ? err : source_list_others(recount->db, source, &recount->uses);
}

static int correct_source(struct kv *kv, const struct recount *recount, uint64_t source,
                          uint64_t users)
{
    struct source_record record = {0};
    struct kv_key mark;

    int err = source_find(kv, source, &record);
    if (err && err != ENOENT)
        return err;

    const struct source_record before = record;
    record.users = users;
    if (record.dependant || !users) {
        record.dependant = 0;
        for (size_t i = 0; i < recount->chains.count; i += 2)
            record.dependant = recount->chains.items[i] == source ? recount->chains.items[i + 1]
                                                                  : record.dependant;
    }
    err = err || memcmp(&record, &before, sizeof record) != 0 ? put_source(kv, source, &record) : 0;
    return err     ? err
           : users ? kv_delete(kv, kv_key_of(&mark, KEYSPACE_UNUSED, source))
                   : source_mark_unused(kv, source);
}

/* Goes through the sources and the uses together, since either may have an id that the other lacks.
 */
static int correct_some(struct kv *kv, void *context)
{
    enum {
        SOURCES_IN_AN_UPDATE = 65536
    };
    struct recount *recount = context;
    const struct number_list *uses = &recount->uses;
    const struct number_list *sources = &recount->sources;
    int err = 0;

    for (size_t done = 0;
         !err && done < SOURCES_IN_AN_UPDATE &&
         (recount->next_source < sources->count || recount->next_use < uses->count);
         done++) {
        const uint64_t stored = recount->next_source < sources->count
                                    ? sources->items[recount->next_source]
                                    : UINT64_MAX;
        const uint64_t source = min(
            stored, recount->next_use < uses->count ? uses->items[recount->next_use] : UINT64_MAX);
        const size_t first_use = recount->next_use;

        recount->next_source += source == stored;
        while (recount->next_use < uses->count && uses->items[recount->next_use] == source)
            recount->next_use++;
        err = correct_source(kv, recount, source, recount->next_use - first_use);
    }
    return err;
}

int recount_sources(struct kv *db)
{
    struct recount recount = {db};
    struct kv_key prefix;

    int err = kv_scan_all(db, kv_key_of_keyspace(&prefix, KEYSPACE_TABLE), take_table, &recount);
    if (!err)
        err = kv_scan_all(db, kv_key_of_keyspace(&prefix, KEYSPACE_INODE), take_inode, &recount);
    if (!err)
        err = kv_scan_all(db, kv_key_of_keyspace(&prefix, KEYSPACE_SOURCE), take_source, &recount);
    number_list_sort(&recount.uses);
    while (!err &&
           (recount.next_source < recount.sources.count || recount.next_use < recount.uses.count))
        err = kv_update(db, correct_some, &recount);
    number_list_release(&recount.uses);
    number_list_release(&recount.sources);
    number_list_release(&recount.chains);
    return err;
}
