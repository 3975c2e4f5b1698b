/* Verifies every checksum, key order and count in a consistent snapshot of a store. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/disk.h"
#include "base/error.h"
#include "maintain/job.h"
#include "maintain/verify.h"
#include "storage/format_file.h"
#include "storage/kv/salvage.h"
#include "storage/kv/segment.h"
#include "storage/table/catalog.h"
#include "storage/table/inode.h"

enum {
    FAULTS_SHOWN_MAX = 100
};

struct store_checker {
    struct job job;
    struct store *store;
    struct table *table; /* that is being checked, or NULL */
    struct check_totals *totals;
    struct number_list uses; /* a source's id for each file and batch that uses it */
    bool lacks_uses;

    uint64_t faults;
    struct error first;
    struct error last;
};

/* Reports damage, unless that repeats the last report, so that the check can go on. */
static int note(struct store_checker *checker, int err)
{
    if (err != EUCLEAN)
        return err;
    if (checker->table)
        error_prefix(err, "table %s: ", slice_escape(slice_of(checker->table->name)).string);
    if (strcmp(error_message(), checker->last.message) == 0)
        return 0;
    error_save(&checker->last, err);
    if (!checker->faults)
        checker->first = checker->last;
    else if (checker->faults < FAULTS_SHOWN_MAX)
        job_report(&checker->job, "%s", checker->last.message);
    checker->faults++;
    return 0;
}

static void note_page(void *context, const char *fault)
{
    struct store_checker *checker = context;

    /* The first is that which kept the store from opening. */
    if (checker->faults++ && checker->faults <= FAULTS_SHOWN_MAX)
        job_report(&checker->job, "the store is damaged: %s", fault);
}

static int count_record(void *totals, struct slice kv_key, struct slice value)
{
    (void)kv_key;
    ((struct check_totals *)totals)->bytes += value.size;
    return 0;
}

static int check_rows(struct store_checker *checker, const struct version *version)
{
    const uint64_t earlier_faults = checker->faults;
    struct row_check check = {version};
    struct kv_key kv_key;
    int err = 0;

    progress_start(&checker->job.progress, "checking rows", block_index_count(version->blocks));
    for (size_t position = 0; position < block_index_count(version->blocks) && !err; position++) {
        err = note(checker, verify_block(&check, position));
        progress_add(&checker->job.progress, 1);
    }
    if (!err && checker->faults == earlier_faults &&
        check.changed_in_digits != version_state(version)->changed_in_digits)
        err = kv_damaged(kv_key_slice(kv_key_in(&kv_key, KEYSPACE_BATCH, version->table->id,
                                                version_number(version))),
                         "miscounts the rows' history");
    row_check_release(&check);
    return err;
}

static int check_batch(struct table *table, const struct batch_meta *meta)
{
    char path[64];
    int err = 0;

    if (meta->plan.bytes) {
        snprintf(path, sizeof path, "batches/%" PRIu64 "/plan.csv", meta->number);
        err = verify_view(table, path);
    }
    if (!err && meta->sizes.rejects && meta->status != STATUS_APPLIED) {
        snprintf(path, sizeof path, "batches/%" PRIu64 "/rejects.csv", meta->number);
        err = verify_view(table, path);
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
    progress_start(&checker->job.progress, "checking batches", last + 1 - min(number, last));
    for (; number <= last && !err; number++) {
        struct batch_meta meta;

        err = batch_load_meta(&meta, table->db, table->id, number);
        /* After an erasure, the source only tells which batches had the same file. */
        if (!err)
            err = note_use(checker, meta.range.source, meta.range.edits ? 0 : meta.range.to);
        if (!err)
            err = note_use(checker, meta.range.converted, meta.range.converted_size);
        checker->lacks_uses |= err != 0;
        if (!err && version && number >= version_state(version)->first_batch)
            err = check_batch(table, &meta);
        err = note(checker, err);
        progress_add(&checker->job.progress, 1);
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
    struct version *version = table_is_usable(table) ? version_published(table) : NULL;

    int err = note(checker, table->damage ? error_restore(table->damage)
                            : version     ? check_rows(checker, version)
                                          : 0);
    const uint64_t earlier_faults = checker->faults;
    if (!err)
        err = note(checker, check_batches(checker, table, version));
    if (!err)
        err = note(checker, check_files(checker, table));
    checker->lacks_uses |= checker->faults != earlier_faults;
    progress_start(&checker->job.progress, "checking views", COUNT_OF(views));
    for (size_t i = 0; version && i < COUNT_OF(views) && !err; i++) {
        err = note(checker, verify_view(table, views[i]));
        progress_add(&checker->job.progress, 1);
    }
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
    struct source_record record = {0};
    struct source_record base = {.dependant = source};
    struct kv_key kv_key;

    int err = verify_source(reader, source, &record);
    if (!err && record.users != uses && !checker->lacks_uses)
        err = kv_damaged(kv_key_slice(kv_key_of(&kv_key, KEYSPACE_SOURCE, source)),
                         "miscounts the files and batches that use it");
    if (!err && record.base)
        err = source_get(reader->kv, record.base, &base);
    if (!err && base.dependant != source)
        err = kv_damaged(kv_key_slice(kv_key_of(&kv_key, KEYSPACE_SOURCE, record.base)),
                         "does not name the file that depends on it");
    checker->totals->bytes += record.size;
    progress_add(&checker->job.progress, 1);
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
    progress_start(&checker->job.progress, "checking files", sources.count);
    for (size_t i = 0; i < sources.count && !err; i++) {
        size_t first = next;

        while (next < uses->count && uses->items[next] == sources.items[i])
            next++;
        err = note(checker, check_source(checker, &reader, sources.items[i], next - first));
    }
    source_reader_release(&reader);
    number_list_release(&sources);
    return err;
}

static int check_store(struct store_checker *checker)
{
    struct store *store = checker->store;
    int err = 0;

    while ((checker->table = catalog_next(store, checker->table)))
        if (!err)
            err = check_table(checker, checker->table);
    if (!err)
        err = note(checker, check_sources(checker));
    if (!err)
        err = note(checker, segment_check_all(store->db));
    /* This finds the records that nothing has read yet, and would repeat any other fault. */
    if (!err && !checker->faults)
        err = note(checker,
                   kv_scan_all(store->db, &(struct kv_key){0}, count_record, checker->totals));
    return err ? err : checker->faults ? error_restore(&checker->first) : 0;
}

/* LMDB cannot be trusted with a damaged page, so all that can be said is which others there are. */
static int list_damaged_pages(struct store_checker *checker, const char *path)
{
    struct salvage *salvage = NULL;
    int directory = -1;

    error_save(&checker->first, EUCLEAN);
    if (!disk_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, &directory))
        salvage_open(&salvage, directory, &(struct kv_format){0}, note_page, checker);
    salvage_close(salvage);
    disk_close(&directory);
    return error_restore(&checker->first);
}

int store_check(const char *path, const struct maintenance *options, struct check_totals *totals)
{
    struct store_checker checker = {job_of(options), .totals = totals};

    *totals = (struct check_totals){0};
    int err = store_open(&checker.store, path,
                         &(struct store_options){.observe = true, .memory = options->memory});
    if (err)
        return err == EUCLEAN ? list_damaged_pages(&checker, path) : err;
    err = kv_check_pages(checker.store->db);
    /* Opening has verified the tree, so this fault is of one large value, which has a checksum. */
    err = note(&checker, err);
    if (!err)
        err = check_store(&checker);
    if (checker.faults > FAULTS_SHOWN_MAX)
        job_report(&checker.job, "and %" PRIu64 " more faults", checker.faults - FAULTS_SHOWN_MAX);
    number_list_release(&checker.uses);
    store_close(checker.store);
    return job_conclude(err, path);
}
