#include "maintain/repair/sources.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"
#include "maintain/file_copy.h"
#include "maintain/recount.h"
#include "maintain/verify.h"

/* What a failing disk will not give is found missing later, as the source that it was for. */
static int copy_listed(struct repair *repair, int from, int to)
{
    struct dirent **entries;
    const int count = scandirat(from, ".", &entries, NULL, NULL);
    int err = 0;

    if (count < 0)
        return error_system("cannot list " BLOB_FILE_DIRECTORY);
    progress_start(&repair->job.progress, "copying files", (uint64_t)count);
    for (int i = 0; i < count; i++) {
        if (!err && slice_to_number(slice_of(entries[i]->d_name), &(uint64_t){0}))
            err = file_copy(from, to, entries[i]->d_name, &(uint64_t){0});
        err = err == EIO || err == EUCLEAN ? 0 : err;
        progress_add(&repair->job.progress, 1);
        memory_free(entries[i]);
    }
    memory_free(entries);
    return err ? err : disk_sync(to);
}

int sources_copy_files(struct repair *repair, int from, int to)
{
    int directories[] = {-1, -1};

    int err = disk_open(from, BLOB_FILE_DIRECTORY, O_RDONLY | O_DIRECTORY, &directories[0]);
    if (err)
        return err == ENOENT ? 0 : err;
    err = disk_open(to, BLOB_FILE_DIRECTORY, O_RDONLY | O_DIRECTORY, &directories[1]);
    if (!err)
        err = copy_listed(repair, directories[0], directories[1]);
    disk_close(&directories[0]);
    disk_close(&directories[1]);
    return err;
}

struct source_mender {
    struct repair *repair;
    struct number_list ids;
    struct number_list needed; /* for each blob file that an extent names: its id, and the source */
};

static int take_extent(void *context, struct slice rest, struct slice value)
{
    struct source_mender *mender = context;
    const struct number_list *needed = &mender->needed;
    const uint64_t source = kv_key_take(&rest);
    struct extent extent;

    int err = serial_unpack(value, kv_encoding(mender->repair->store->db), &extent_type, &extent);
    if (!err && (!mender->ids.count || mender->ids.items[mender->ids.count - 1] != source))
        err = number_list_add(&mender->ids, source);
    if (err || !extent.blob_file ||
        (needed->count && needed->items[needed->count - 2] == extent.blob_file))
        return err;
    err = number_list_add(&mender->needed, extent.blob_file);
    return err ? err : number_list_add(&mender->needed, source);
}

static int find_bad(struct source_mender *mender)
{
    struct repair *repair = mender->repair;
    struct source_reader reader;
    int err = 0;

    number_list_sort(&mender->ids);
    progress_start(&repair->job.progress, "checking files", mender->ids.count);
    for (size_t i = 0; i < mender->ids.count && !err; i++) {
        progress_add(&repair->job.progress, 1);
        if (i && mender->ids.items[i] == mender->ids.items[i - 1])
            continue;
        source_reader_init(&reader, repair->store->db, &repair->store->blobs);
        err = verify_source(&reader, mender->ids.items[i], &(struct source_record){0});
        source_reader_release(&reader);
        if (err == EUCLEAN)
            err = number_list_add(&repair->bad_sources, mender->ids.items[i]);
    }
    return err;
}

/* A blob file that has no record is removed at the next start. */
static int correct_records(struct kv *kv, void *context)
{
    const struct source_mender *mender = context;
    const struct number_list *bad = &mender->repair->bad_sources;
    struct number_list files = {0};
    struct kv_key kv_key;

    int err = kv_list_numbers(kv, kv_key_of_keyspace(&kv_key, KEYSPACE_BLOB_FILE), &files);
    for (size_t i = 0; i < files.count && !err; i++) {
        struct blob_file file;

        err = blob_file_get(kv, files.items[i], &file);
        if (!err &&
            (number_list_has(bad, file.source) || !number_list_has(&mender->ids, file.source)))
            err = kv_delete(kv, kv_key_of(&kv_key, KEYSPACE_BLOB_FILE, files.items[i]));
    }
    for (size_t i = 0; i < mender->needed.count && !err; i += 2)
        if (!number_list_has(&files, mender->needed.items[i]) &&
            !number_list_has(bad, mender->needed.items[i + 1]))
            err = blob_file_put(
                kv, mender->needed.items[i],
                &(struct blob_file){BLOB_FILE_COMPRESSED, mender->needed.items[i + 1]});
    for (size_t i = 0; i < bad->count && !err; i++)
        err = recount_empty_source(kv, bad->items[i]);
    number_list_release(&files);
    return err;
}

int sources_mend(struct repair *repair)
{
    struct source_mender mender = {repair};
    struct kv *db = repair->store->db;
    struct kv_key prefix;

    int err = kv_scan_all(db, kv_key_of_keyspace(&prefix, KEYSPACE_EXTENT), take_extent, &mender);
    if (!err)
        err = kv_list_numbers(db, kv_key_of_keyspace(&prefix, KEYSPACE_SOURCE), &mender.ids);
    if (!err)
        err = find_bad(&mender);
    if (!err)
        err = kv_update(db, correct_records, &mender);
    if (gaps_touch(repair->gaps, kv_key_of_keyspace(&prefix, KEYSPACE_WRITE_BUFFER)))
        repair_lose(repair, NULL, "any file that was still being written");
    number_list_release(&mender.ids);
    number_list_release(&mender.needed);
    return err;
}
