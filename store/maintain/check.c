/* Verifies every checksum, key order and count in a consistent snapshot of a store. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "storage/blob/source.h"
#include "storage/kv/segment.h"
#include "storage/table/catalog.h"
#include "storage/table/inode.h"
#include "view/view.h"

struct store_checker {
    struct store *store;
    struct check_totals *totals;
    struct number_list uses; /* a source's id for each file and batch that uses it */
};

static int count_record(void *totals, struct slice kv_key, struct slice value)
{
    (void)kv_key;
    ((struct check_totals *)totals)->bytes += value.size;
    return 0;
}

/* What one pass over a table's blocks has seen so far. */
struct row_check {
    const struct version *version;
    struct block block;
    struct buffer last_key;
    uint64_t changed_in_digits;
};

static const char *find_fault(struct row_check *check, const struct block_ref *ref)
{
    const struct version *version = check->version;
    struct csv_stats stats = {0};
    struct entry entry;

    for (bool is_first = true; block_next(&check->block, &entry); is_first = false) {
        if (is_first && !slice_equal(entry.key, ref->first_key))
            return "does not start with the key that the index has";
        if (slice_compare(buffer_slice(&check->last_key), entry.key) >= 0)
            return "has a key out of order";
        if (entry.row.changed_in > entry.batch || entry.batch > version_number(version) ||
            entry.row.fields > version->columns->count)
            return "has a row that the table cannot have";
        buffer_set(&check->last_key, entry.key);
        if (row_is_live(&entry.row)) {
            csv_stats_add(&stats, csv_stats_of_line(entry.row.text.size, entry.row.fields));
            check->changed_in_digits += number_digits(entry.row.changed_in);
        }
    }
    if (check->block.entries.failed || check->block.rows.failed || block_rows(&check->block).size)
        return "is malformed";
    return memcmp(&stats, &ref->stats, sizeof stats) == 0 ? NULL
                                                          : "has other rows than the index counts";
}

static int check_rows(const struct version *version)
{
    const struct table *table = version->table;
    struct row_check check = {.version = version};
    struct kv_key kv_key;
    int err = 0;

    for (size_t position = 0; position < block_index_count(version->blocks) && !err; position++) {
        const struct block_ref *ref = block_index_at(version->blocks, position);

        err = block_load(&check.block, table->db, table->id, ref);
        const char *fault = err ? NULL : find_fault(&check, ref);
        if (fault)
            err = kv_damaged(kv_key_slice(kv_key_in(&kv_key, KEYSPACE_BLOCK, table->id, ref->id)),
                             fault);
    }
    if (!err && check.changed_in_digits != version_state(version)->changed_in_digits)
        err = kv_damaged(
            kv_key_slice(kv_key_in(&kv_key, KEYSPACE_BATCH, table->id, version_number(version))),
            "miscounts the rows' history");
    block_release(&check.block);
    buffer_release(&check.last_key);
    return err;
}

static int check_view(struct table *table, const char *path)
{
    struct view *view;
    int err = view_open(table, path, &view);

    if (!err) {
        err = view_verify(view);
        view_close(view);
    }
    return err ? error_prefix(err, "%s: ", path) : 0;
}

static int check_batch(struct table *table, const struct batch_meta *meta)
{
    char path[64];
    int err = 0;

    if (meta->plan.bytes) {
        snprintf(path, sizeof path, "batches/%" PRIu64 "/plan.csv", meta->number);
        err = check_view(table, path);
    }
    if (!err && meta->sizes.rejects && meta->status != STATUS_APPLIED) {
        snprintf(path, sizeof path, "batches/%" PRIu64 "/rejects.csv", meta->number);
        err = check_view(table, path);
    }
    return err;
}

static int note_use(struct store_checker *checker, uint64_t source, uint64_t end)
{
    struct source_record record;
    struct kv_key kv_key;

    if (!source)
        return 0;
    int err = source_get(checker->store->db, source, &record);
    if (!err && record.size < end)
        err = kv_damaged(kv_key_slice(kv_key_of(&kv_key, KEYSPACE_SOURCE, source)),
                         "is shorter than a file or a batch needs");
    return err ? err : number_list_add(&checker->uses, source);
}

/* A dropped table has no version, and only counts for the sources that it still uses. */
static int check_batches(struct store_checker *checker, struct table *table,
                         const struct version *version)
{
    struct kv_key prefix;
    uint64_t last = 0;
    uint64_t number;

    int err = catalog_get_reclaimed(table->db, table, &number);
    if (!err)
        err = kv_last_number(table->db, kv_key_of(&prefix, KEYSPACE_BATCH, table->id), &last);
    for (; number <= last && !err; number++) {
        struct batch_meta meta;

        err = batch_load_meta(&meta, table->db, table->id, number);
        if (!err)
            err = note_use(checker, meta.range.source, meta.range.to);
        if (!err)
            err = note_use(checker, meta.range.converted, meta.range.converted_size);
        if (!err && version && number >= version_state(version)->first_batch)
            err = check_batch(table, &meta);
    }
    return err;
}

static int check_files(struct store_checker *checker, struct table *table)
{
    struct number_list ids = {0};
    struct kv_key kv_key;

    int err = kv_list_numbers(table->db, kv_key_of(&kv_key, KEYSPACE_INODE, table->id), &ids);
    for (size_t i = 0; i < ids.count && !err; i++) {
        struct inode inode;
        struct inode named;

        err = inode_get(table->db, table, ids.items[i], &inode);
        if (!err)
            err = note_use(checker, inode.meta.source, inode.meta.size);
        if (err || table->is_dropped || inode.id == FILE_TABLE)
            continue;
        err = inode_find(table->db, table, inode_place(&inode), &named);
        if (err == ENOENT || (!err && named.id != inode.id))
            err = kv_damaged(kv_key_slice(kv_key_in(&kv_key, KEYSPACE_INODE, table->id, inode.id)),
                             "has no name in its directory");
    }
    number_list_release(&ids);
    return err;
}

static int check_table(struct store_checker *checker, struct table *table)
{
    static const char *const views[] = {"audit.csv", "rejects.csv", "events.csv", "changes.csv",
                                        "history.csv"};

    if (table->damage)
        return error_restore(table->damage);

    struct version *version = table->is_dropped ? NULL : version_published(table);
    int err = version ? check_rows(version) : 0;
    if (!err)
        err = check_batches(checker, table, version);
    if (!err)
        err = check_files(checker, table);
    for (size_t i = 0; version && i < sizeof views / sizeof *views && !err; i++)
        err = check_view(table, views[i]);
    if (version) {
        checker->totals->tables++;
        checker->totals->rows += version_state(version)->rows.rows;
        checker->totals->batches += version_number(version);
    }
    version_release(version);
    return err;
}

static int check_source(struct store_checker *checker, struct source_reader *reader,
                        uint64_t source, uint64_t uses)
{
    struct source_record record;
    struct source_record base = {.dependant = source};
    struct kv_key kv_key;
    struct slice bytes;

    int err = source_get(reader->kv, source, &record);
    if (!err && record.users != uses)
        err = kv_damaged(kv_key_slice(kv_key_of(&kv_key, KEYSPACE_SOURCE, source)),
                         "miscounts the files and batches that use it");
    if (!err && record.base)
        err = source_get(reader->kv, record.base, &base);
    if (!err && base.dependant != source)
        err = kv_damaged(kv_key_slice(kv_key_of(&kv_key, KEYSPACE_SOURCE, record.base)),
                         "does not name the file that depends on it");
    for (uint64_t offset = 0; !err && offset < record.size; offset += bytes.size) {
        bytes.size = 0;
        err = source_peek(reader, source, offset, &bytes);
        checker->totals->bytes += bytes.size;
    }
    return err;
}

static int check_sources(struct store_checker *checker)
{
    struct number_list *uses = &checker->uses;
    struct number_list sources = {0};
    struct source_reader reader;
    struct kv_key prefix;
    size_t next = 0;

    source_reader_init(&reader, checker->store->db, &checker->store->blobs);
    int err =
        kv_list_numbers(checker->store->db, kv_key_of_keyspace(&prefix, KEYSPACE_SOURCE), &sources);
    for (size_t i = 0; i < sources.count && !err; i++)
        err = source_list_others(checker->store->db, sources.items[i], uses);
    number_list_sort(uses);
    for (size_t i = 0; i < sources.count && !err; i++) {
        size_t first = next;

        while (next < uses->count && uses->items[next] == sources.items[i])
            next++;
        err = check_source(checker, &reader, sources.items[i], next - first);
    }
    source_reader_release(&reader);
    number_list_release(&sources);
    return err;
}

static int check_store(struct store_checker *checker)
{
    struct store *store = checker->store;

    for (struct table *table = NULL; (table = catalog_next(store, table));) {
        int err = check_table(checker, table);

        if (err) {
            error_prefix(err,
                         "table %s: ", slice_escape(slice_of(table_name(table).string)).string);
            table_release(table);
            return err;
        }
    }

    int err = check_sources(checker);
    if (!err)
        err = segment_check_all(store->db);
    return err ? err : kv_scan_all(store->db, &(struct kv_key){0}, count_record, checker->totals);
}

int store_check(const char *path, struct check_totals *totals)
{
    struct store_checker checker = {.totals = totals};

    *totals = (struct check_totals){0};
    int err = store_open(&checker.store, path, &(struct store_options){.observe = true});
    if (err)
        return err;
    err = kv_check_pages(checker.store->db);
    if (!err)
        err = check_store(&checker);
    number_list_release(&checker.uses);
    store_close(checker.store);
    return err ? error_prefix(err, "%s: ", slice_escape(slice_of(path)).string) : 0;
}
