#include "maintain/copier.h"

#include <fcntl.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/thresholds.h"
#include "base/varint.h"
#include "gc/gc.h"
#include "storage/kv/pointer.h"
#include "storage/kv/segment.h"
#include "storage/store_dir.h"
#include "storage/table/catalog.h"

enum {
    UPDATE_SIZE = 16 << 20 /* an update's pages are on the heap until it commits */
};

static size_t update_size(void)
{
    return min(UPDATE_SIZE, thresholds.spill);
}

static int start(struct copier *copier, const char *path, enum kv_mode mode,
                 struct kv_format format)
{
    int fd = -1;

    int err = disk_create(copier->directory, mode == KV_CREATE ? KV_FILE : KV_FILE_NEW,
                          O_WRONLY | O_TRUNC, store_dir_owner(copier->directory), &fd);
    disk_close(&fd);
    if (!err)
        err = kv_open(&copier->db, path, copier->directory, mode, format);
    copier->blocks = (struct bulk_writer){copier->db, update_size() / 4};
    copier->plans = (struct bulk_writer){copier->db, update_size() / 4};
    return err;
}

int copier_start_store(struct copier *copier, const char *path, int directory,
                       struct kv_format format, struct progress *progress)
{
    *copier = (struct copier){.directory = directory, .progress = progress};

    const int err = start(copier, path, KV_CREATE, format);
    return err ? err : segment_recover(copier->db);
}

int copier_start_replacement(struct copier *copier, const char *path, struct store *store,
                             struct kv_format format, struct progress *progress)
{
    *copier = (struct copier){.directory = store->directory, .progress = progress};

    const int err = start(copier, path, KV_CREATE_NEW, format);
    if (!err)
        segment_number_after(copier->db, store->db);
    return err;
}

int copier_send(struct copier *copier, struct buffer *write_batch)
{
    struct unpack in = unpack_of(buffer_slice(write_batch));
    const struct slice first_key = unpack_slice(&in);

    return bulk_writer_send(first_key.size && first_key.data[0] == KEYSPACE_BLOCK ? &copier->blocks
                                                                                  : &copier->plans,
                            write_batch);
}

int copier_put(void *context, struct slice kv_key, struct slice record)
{
    struct copier *copier = context;
    struct buffer *write_batch =
        pointer_is_allowed(kv_key) ? &copier->record : &copier->small_records;
    struct kv_key key = {0};

    progress_add(copier->progress, 1);
    kv_key_add_bytes(&key, kv_key);
    write_batch_add(write_batch, &key, &record, 1);
    if (write_batch == &copier->record)
        return copier_send(copier, write_batch);
    return write_batch->size < update_size() ? buffer_status(write_batch)
                                             : write_batch_commit(copier->db, write_batch);
}

static int flush(struct copier *copier, int outcome)
{
    const int err =
        bulk_writer_finish(&copier->plans, bulk_writer_finish(&copier->blocks, outcome));

    copier->blocks.part = copier->plans.part = (struct bulk_part){0};
    return err ? err : write_batch_commit(copier->db, &copier->small_records);
}

int copier_flush(struct copier *copier)
{
    return flush(copier, 0);
}

struct copying {
    struct copier *copier;
    bool (*is_wanted)(void *context, struct slice kv_key, struct slice record);
    void *context;
};

static int copy_record(void *context, struct slice kv_key, struct slice record)
{
    const struct copying *copying = context;

    if (kv_key.data[0] == KEYSPACE_SEGMENT ||
        (copying->is_wanted && !copying->is_wanted(copying->context, kv_key, record)))
        return 0;
    return copier_put(copying->copier, kv_key, record);
}

int copier_copy(struct copier *copier, struct kv *from,
                bool (*is_wanted)(void *context, struct slice kv_key, struct slice record),
                void *context)
{
    progress_start(copier->progress, "copying", kv_count_records(from));
    return kv_scan_all(from, &(struct kv_key){0}, copy_record,
                       &(struct copying){copier, is_wanted, context});
}

int copier_finish(struct copier *copier, int outcome)
{
    const int err = copier->db ? flush(copier, outcome) : outcome;

    kv_close(copier->db);
    buffer_release(&copier->small_records);
    buffer_release(&copier->record);
    *copier = (struct copier){0};
    return err;
}

/* Opening a store is what removes them. If another process is quicker, that has done so. */
static int remove_unused_files(const char *path)
{
    struct store *store;

    int err = store_open(&store, path, &(struct store_options){.without_tasks = true});
    if (err)
        return err == EBUSY ? 0 : err;
    err = disk_sync(store->blobs.directory);
    if (!err)
        err = disk_sync(store->directory);
    store_close(store);
    return err;
}

int copier_rewrite_store(const char *path, const struct job *job,
                         int (*rewrite)(struct store *store, const char *path, void *context),
                         void *context)
{
    struct error failure;
    struct store *store;

    int err = store_open(&store, path,
                         &(struct store_options){.without_tasks = true,
                                                 .is_for_copying = true,
                                                 .memory = job->options->memory});
    if (err)
        return err;
    err = kv_check_pages(store->db);
    /* This also finishes removing dropped tables, whose records may no longer fit together. */
    if (!err)
        err = gc_collect(store);
    for (struct table *table = NULL; (table = catalog_next(store, table));)
        if (!err && table_is_usable(table))
            err = gc_scrub_expired(table);
    if (!err)
        err = rewrite(store, path, context);
    if (!err)
        err = disk_sync(store->directory);
    error_save(&failure, job_conclude(err, path));
    store_close(store);
    err = remove_unused_files(path);
    return failure.code ? error_restore(&failure) : err;
}
