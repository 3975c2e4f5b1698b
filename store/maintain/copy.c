/* Backing a store up, and compacting it: both write its records afresh, without free pages. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/memory.h"
#include "gc/compaction.h"
#include "gc/gc.h"
#include "storage/kv/segment.h"
#include "storage/store_dir.h"

static int copy_records(struct kv *kv, int directory, const char *name)
{
    int fd = -1;

    int err = kv_check_pages(kv);
    if (!err)
        err = disk_create(directory, name, O_WRONLY | O_TRUNC, store_dir_owner(directory), &fd);
    if (!err)
        err = kv_copy(kv, fd);
    if (!err)
        err = disk_sync(fd);
    disk_close(&fd);
    return err;
}

static int copy_bytes(int from, int to, char *chunk)
{
    for (uint64_t offset = 0;;) {
        ssize_t size = pread(from, chunk, BLOB_FILE_FRAME, (off_t)offset);

        if (size <= 0)
            return size ? error_system("cannot read from the store") : disk_sync(to);
        int err = disk_write(to, chunk, (size_t)size, offset);
        if (err)
            return err;
        offset += (uint64_t)size;
    }
}

static int copy_file(int from, int to, const char *name)
{
    char *chunk = memory_new(BLOB_FILE_FRAME);
    int from_fd = -1;
    int to_fd = -1;

    int err = chunk ? disk_open(from, name, O_RDONLY, &from_fd) : ENOMEM;
    if (err)
        error_prefix(err, "cannot copy from the store: ");
    else
        err = disk_create(to, name, O_WRONLY | O_TRUNC, store_dir_owner(to), &to_fd);
    if (!err)
        err = copy_bytes(from_fd, to_fd, chunk);
    disk_close(&from_fd);
    disk_close(&to_fd);
    memory_free(chunk);
    return err;
}

static int copy_segments(struct kv *copy, int from, int to)
{
    struct number_list ids = {0};

    int err = segment_list(copy, true, &ids);
    for (size_t i = 0; i < ids.count && !err; i++)
        err = copy_file(from, to, segment_name(ids.items[i]).string);
    number_list_release(&ids);
    return err ? err : disk_sync(to);
}

/* Copies the blob files that the copied records name. The removal lock keeps them in place. */
static int copy_blob_files(struct blob_store *from, struct blob_store *to)
{
    struct number_list ids = {0};
    struct kv_key prefix;

    int err = blob_file_list(to, BLOB_FILE_RAW, &ids);
    if (!err)
        err = blob_file_list(to, BLOB_FILE_COMPRESSED, &ids);
    size_t needed = ids.count;
    if (!err)
        err = kv_list_numbers(to->db, kv_key_of_keyspace(&prefix, KEYSPACE_WRITE_BUFFER), &ids);
    for (size_t i = 0; i < ids.count && !err; i++) {
        err = copy_file(from->directory, to->directory, blob_file_name(ids.items[i]).string);
        /* A write buffer has no file if its bytes are in its record, or it was discarded since. */
        if (err == ENOENT && i >= needed)
            err = 0;
    }
    number_list_release(&ids);
    return err ? err : disk_sync(to->directory);
}

static int write_backup(struct store *store, const char *destination)
{
    struct kv *copy = NULL;
    struct blob_store blobs;
    int directory = -1;

    blob_store_init(&blobs);
    int err = store_dir_make(destination, kv_format(store->db), store_dir_owner(store->directory),
                             &directory);
    if (!err)
        err = copy_records(store->db, directory, KV_FILE);
    if (!err)
        err = kv_open(&copy, destination, directory, KV_READ, kv_format(store->db));
    if (!err)
        err = blob_store_open(&blobs, copy, directory);
    if (!err)
        err = copy_blob_files(&store->blobs, &blobs);
    if (!err)
        err = copy_segments(copy, store->directory, directory);
    /* The directory changes owner last, so nobody else can alter the copy while root writes it. */
    if (!err)
        err = disk_set_owner(directory, store_dir_owner(directory));
    if (!err)
        err = format_file_commit(directory);
    blob_store_release(&blobs);
    kv_close(copy);
    disk_close(&directory);
    return err ? error_prefix(err, "%s: ", slice_escape(slice_of(destination)).string) : 0;
}

int store_backup(const char *path, const char *destination)
{
    struct store *store;
    int err = store_open(&store, path, &(struct store_options){.observe = true});

    if (err)
        return err;
    err = write_backup(store, destination);
    store_close(store);
    if (err)
        return err;

    /* Damage is copied too. Report it now, rather than when the backup is needed. */
    err = store_check(destination, &(struct check_totals){0});
    if (err == EUCLEAN)
        return error_prefix(err, "the copy was made, but fails its check: ");
    return err ? error_prefix(err, "the copy was made, but could not be checked: ") : 0;
}

static uint64_t measure_directory(int directory)
{
    struct dirent **entries;
    struct stat status;
    uint64_t bytes = 0;
    int count = scandirat(directory, ".", &entries, NULL, NULL);

    for (int i = 0; i < count; i++) {
        if (fstatat(directory, entries[i]->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            bytes += min((uint64_t)status.st_size, (uint64_t)status.st_blocks * S_BLKSIZE);
        memory_free(entries[i]);
    }
    if (count >= 0)
        memory_free(entries);
    return bytes;
}

static uint64_t measure_store(const struct store *store)
{
    return measure_directory(store->directory) + measure_directory(store->blobs.directory);
}

static int compact(struct store *store)
{
    int err = gc_collect(store);

    if (!err)
        err = compaction_run(store, false);
    if (!err)
        err = gc_collect_sources(store);
    if (!err)
        err = store_dir_exclude_observers(store);
    if (!err)
        err = copy_records(store->db, store->directory, KV_FILE_NEW);
    if (!err && renameat(store->directory, KV_FILE_NEW, store->directory, KV_FILE))
        err = error_system("cannot replace " KV_FILE);
    if (err)
        unlinkat(store->directory, KV_FILE_NEW, 0);
    return err ? err : disk_sync(store->directory);
}

int store_compact(const char *path, uint64_t *bytes_before, uint64_t *bytes_after)
{
    struct store *store;
    int err = store_open(&store, path,
                         &(struct store_options){.without_tasks = true, .is_for_copying = true});

    if (err)
        return err;
    *bytes_before = measure_store(store);
    err = compact(store);
    *bytes_after = measure_store(store);
    store_close(store);
    return err ? error_prefix(err, "%s: ", slice_escape(slice_of(path)).string) : 0;
}
