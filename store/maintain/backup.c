/* Backs a store up, or brings an earlier backup up to date. A backup has the same records and
 * files. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/error.h"
#include "maintain/copier.h"
#include "maintain/file_copy.h"
#include "storage/format_file.h"
#include "storage/kv/replica.h"
#include "storage/kv/segment.h"
#include "storage/store_dir.h"
#include "storage/table/catalog.h"
#include "storage/table/version.h"

struct backup {
    struct job job;
    struct store *store;
    struct store *earlier; /* the backup that is being updated, or NULL */
    uint64_t bytes;

    /* That has another format, or erased bytes, or a file whose name now stands for other bytes. */
    bool must_replace;
};

/* A file that the store's records name. The removal lock keeps it in place. */
struct needed_file {
    enum keyspace space; /* of its record */
    uint64_t id;
    char name[32];
};

typedef int needed_fn(struct backup *backup, const struct needed_file *file,
                      const struct store *to);

static int directory_of(const struct store *store, const struct needed_file *file)
{
    return file->space == KEYSPACE_SEGMENT ? store->directory : store->blobs.directory;
}

static int list_needed(struct store *store, enum keyspace space, struct number_list *ids)
{
    struct kv_key prefix;

    if (space == KEYSPACE_SEGMENT)
        return segment_list(store->db, true, ids);
    if (space == KEYSPACE_WRITE_BUFFER)
        return kv_list_numbers(store->db, kv_key_of_keyspace(&prefix, space), ids);

    const int err = blob_file_list(&store->blobs, BLOB_FILE_RAW, ids);
    return err ? err : blob_file_list(&store->blobs, BLOB_FILE_COMPRESSED, ids);
}

static int visit_needed(struct backup *backup, needed_fn *visit, const struct store *to)
{
    static const enum keyspace spaces[] = {KEYSPACE_SEGMENT, KEYSPACE_BLOB_FILE,
                                           KEYSPACE_WRITE_BUFFER};
    struct number_list ids = {0};
    int err = 0;

    for (size_t space = 0; space < COUNT_OF(spaces) && !err; space++, ids.count = 0) {
        err = list_needed(backup->store, spaces[space], &ids);
        progress_start(&backup->job.progress, "copying files", ids.count);
        for (size_t i = 0; i < ids.count && !err; i++) {
            struct needed_file file = {spaces[space], ids.items[i]};

            snprintf(file.name, sizeof file.name, "%s",
                     file.space == KEYSPACE_SEGMENT ? segment_name(file.id).string
                                                    : blob_file_name(file.id).string);
            if (!file_copy_is_current(directory_of(backup->store, &file), directory_of(to, &file),
                                      file.name))
                err = visit(backup, &file, to);
            progress_add(&backup->job.progress, 1);
        }
    }
    number_list_release(&ids);
    return err;
}

static int note_clash(struct backup *backup, const struct needed_file *file, const struct store *to)
{
    struct kv_key kv_key;
    const int err = kv_find(
        to->db,
        kv_key_of(&kv_key, file->space == KEYSPACE_SEGMENT ? KEYSPACE_SEGMENT : KEYSPACE_BLOB_FILE,
                  file->id));

    backup->must_replace |= !err && faccessat(directory_of(to, file), file->name, F_OK, 0) == 0;
    return err == ENOENT ? 0 : err;
}

static int copy_needed(struct backup *backup, const struct needed_file *file,
                       const struct store *to)
{
    const int from = directory_of(backup->store, file);

    if (backup->earlier &&
        file_copy_is_current(from, directory_of(backup->earlier, file), file->name) &&
        linkat(directory_of(backup->earlier, file), file->name, directory_of(to, file), file->name,
               0) == 0)
        return 0;

    const int err = file_copy(from, directory_of(to, file), file->name, &backup->bytes);
    /* A write buffer has no file if its bytes are in its record, or it was discarded since. */
    return err == ENOENT && file->space == KEYSPACE_WRITE_BUFFER ? 0 : err;
}

/* The files come first, so that no record ever names one that is missing. */
static int copy_store(struct backup *backup, const struct store *to, bool is_atomic)
{
    int err = visit_needed(backup, copy_needed, to);

    if (!err)
        err = disk_sync(to->blobs.directory);
    if (!err)
        err = disk_sync(to->directory);
    progress_start(&backup->job.progress, "copying records", kv_count_records(backup->store->db));
    return err ? err
               : replica_update(to->db, backup->store->db, is_atomic, &backup->job.progress,
                                &backup->bytes);
}

static int write_new(struct backup *backup, const char *destination)
{
    const struct kv_format format = kv_format(backup->store->db);
    struct store to = {.directory = -1, .blobs.directory = -1};
    struct copier copier = {0};

    int err = store_dir_make(destination, format, store_dir_owner(backup->store->directory),
                             &to.directory);
    if (!err)
        err = disk_open(to.directory, BLOB_FILE_DIRECTORY, O_RDONLY | O_DIRECTORY,
                        &to.blobs.directory);
    if (!err)
        err = copier_start_store(&copier, destination, to.directory, format, &backup->job.progress);
    to.db = copier.db;
    err = copier_finish(&copier, err ? err : copy_store(backup, &to, false));
    /* The directory changes owner last, so nobody else can alter the copy while root writes it. */
    if (!err)
        err = disk_set_owner(to.directory, store_dir_owner(to.directory));
    if (!err)
        err = format_file_commit(to.directory);
    disk_close(&to.blobs.directory);
    disk_close(&to.directory);
    return err;
}

/* `is_shared` is set if the store has the table, and left as it is if it has dropped that. */
static int check_table_is_earlier(struct backup *backup, struct table *table, bool *is_shared)
{
    struct table *own = table_look_up(backup->store, table->id, NULL);
    const struct batch_meta *newest = table->published ? &table->published->batch.meta : NULL;
    struct batch_meta meta = {0};
    bool is_earlier = !own;
    int err = 0;

    if (own && newest && own->published && newest->number <= version_number(own->published))
        err = batch_load_meta(&meta, own->db, own->id, newest->number);
    if (own)
        *is_shared = is_earlier =
            own->created == table->created && (!newest || meta.time == newest->time);
    if (own && newest && own->published)
        backup->must_replace |= version_state(own->published)->erased != newest->state.erased;
    table_release(own);
    return err || is_earlier ? err
                             : error_set(EEXIST,
                                         "its table \"%s\" has batches that the store lacks, so an "
                                         "update would lose them; back up to a new directory",
                                         slice_escape(slice_of(table->name)).string);
}

/* An update overwrites all that is there, so that must be nothing but the store's own past. */
static int check_is_earlier(struct backup *backup)
{
    bool has_table = false;
    bool is_shared = false;
    int err = 0;

    for (struct table *table = NULL; (table = catalog_next(backup->earlier, table));) {
        has_table |= !table->is_dropped;
        if (!err && !table->is_dropped)
            err = check_table_is_earlier(backup, table, &is_shared);
    }
    if (!err && has_table && !is_shared)
        err = error_set(EEXIST, "it has none of the store's tables, so it is no backup of it; back "
                                "up to a new directory");
    return err;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* Makes a new backup beside the earlier one, with links to the files that both need, and swaps
 * them. */
static int replace_earlier(struct backup *backup, const char *destination)
{
    char place[PATH_MAX];
    char beside[PATH_MAX + sizeof ".upsertfs-update"];
    int parent = -1;

    if (!realpath(destination, place))
        return error_system("cannot find it");
    snprintf(beside, sizeof beside, "%s.upsertfs-update", place);
    remove_tree(beside);

    int err = write_new(backup, beside);
    if (!err && renameat2(AT_FDCWD, beside, AT_FDCWD, place, RENAME_EXCHANGE))
        err = error_system("it cannot be updated in place, so back up to a new directory; swapping "
                           "it with a new one failed");
    if (!err)
        err = disk_open(backup->earlier->directory, "..", O_RDONLY | O_DIRECTORY, &parent);
    if (!err)
        err = disk_sync(parent);
    disk_close(&parent);
    remove_tree(beside);
    return err;
}

static int update(struct backup *backup, const char *destination)
{
    struct store *earlier = backup->earlier;

    backup->must_replace = kv_format(earlier->db).version != kv_format(backup->store->db).version;

    int err = check_is_earlier(backup);
    if (!err)
        err = store_dir_exclude_observers(earlier);
    if (!err)
        err = visit_needed(backup, note_clash, earlier);
    if (err || backup->must_replace)
        return err ? err : replace_earlier(backup, destination);
    err = copy_store(backup, earlier, true);
    if (!err)
        err = segment_recover(earlier->db);
    return err ? err : blob_store_sweep(&earlier->blobs);
}

static bool is_store(const char *path)
{
    struct kv_format format;
    int directory = -1;

    const bool has_format = !disk_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, &directory) &&
                            format_file_read(directory, FORMAT_FILE, &format) != ENOENT;
    disk_close(&directory);
    return has_format;
}

static int open_earlier(struct backup *backup, const char *path, const char *destination)
{
    /* Damage would be copied over the one good copy. */
    const int err = store_check(path, backup->job.options, &(struct check_totals){0});

    if (err)
        return error_prefix(err, "the earlier backup is left as it was: ");
    return store_open(&backup->earlier, destination,
                      &(struct store_options){.without_tasks = true, .is_bare = true});
}

int store_backup(const char *path, const char *destination, bool updates,
                 const struct maintenance *options, uint64_t *bytes)
{
    struct backup backup = {job_of(options)};

    int err = updates && is_store(destination) ? open_earlier(&backup, path, destination) : 0;
    if (!err)
        err = store_open(&backup.store, path, &(struct store_options){.observe = true});
    if (!err) {
        err = job_conclude(kv_check_pages(backup.store->db), path);
        if (!err)
            err = job_conclude(backup.earlier ? update(&backup, destination)
                                              : write_new(&backup, destination),
                               destination);
        store_close(backup.store);
    }
    if (backup.earlier)
        store_close(backup.earlier);
    *bytes = backup.bytes;
    if (err)
        return err;

    /* Damage is copied too. Report it now, rather than when the backup is needed. */
    err = store_check(destination, options, &(struct check_totals){0});
    if (err == EUCLEAN)
        return error_prefix(err, "the copy was made, but fails its check: ");
    return err ? error_prefix(err, "the copy was made, but could not be checked: ") : 0;
}
