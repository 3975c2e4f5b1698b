#include "storage/blob/blob_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/memory.h"

static const struct serial_field blob_file_fields[] = {
    {MEMBER(blob_file, state)},
    {MEMBER(blob_file, source)},
    {MEMBER(blob_file, start)},
    {MEMBER(blob_file, size)},
};
const struct serial_type blob_file_type = {FIELDS(blob_file, blob_file_fields)};

void blob_store_init(struct blob_store *blobs)
{
    *blobs = (struct blob_store){.directory = -1};
    pthread_mutex_init(&blobs->lock, NULL);
}

int blob_store_open(struct blob_store *blobs, struct kv *kv, int store_directory)
{
    static const enum keyspace numbered[] = {KEYSPACE_BLOB_FILE, KEYSPACE_WRITE_BUFFER,
                                             KEYSPACE_SOURCE};
    struct kv_key prefix;

    blobs->db = kv;
    int err =
        disk_open(store_directory, BLOB_FILE_DIRECTORY, O_RDONLY | O_DIRECTORY, &blobs->directory);
    for (size_t i = 0; i < COUNT_OF(numbered) && !err; i++) {
        uint64_t last;

        err = kv_last_number(kv, kv_key_of_keyspace(&prefix, numbered[i]), &last);
        blobs->next_id = max(blobs->next_id, last + 1);
    }
    return err;
}

void blob_store_release(struct blob_store *blobs)
{
    disk_close(&blobs->directory);
    number_list_release(&blobs->pinned);
    pthread_mutex_destroy(&blobs->lock);
}

static int sweep_file(struct blob_store *blobs, const char *name)
{
    struct buffer record = {0};
    struct kv_key kv_key;
    uint64_t id;
    int err = ENOENT;

    if (slice_to_number(slice_of(name), &id)) {
        err = kv_get(blobs->db, kv_key_of(&kv_key, KEYSPACE_BLOB_FILE, id), &record);
        if (err == ENOENT)
            err = kv_get(blobs->db, kv_key_of(&kv_key, KEYSPACE_WRITE_BUFFER, id), &record);
    } else if (!slice_starts_with(slice_of(name), "scratch-")) {
        return 0;
    }
    buffer_release(&record);
    if (err == ENOENT)
        unlinkat(blobs->directory, name, 0);
    return err == ENOENT || err == EUCLEAN ? 0 : err;
}

int blob_store_sweep(struct blob_store *blobs)
{
    int fd;
    int err = disk_open(blobs->directory, ".", O_RDONLY | O_DIRECTORY, &fd);
    if (err)
        return err;

    DIR *listing = fdopendir(fd);
    if (!listing) {
        err = error_system("cannot list " BLOB_FILE_DIRECTORY);
        disk_close(&fd);
        return err;
    }
    for (const struct dirent *entry; !err && (entry = readdir(listing));)
        err = sweep_file(blobs, entry->d_name);
    closedir(listing);
    return err;
}

struct blob_file_name blob_file_name(uint64_t id)
{
    struct blob_file_name name;

    snprintf(name.string, sizeof name.string, "%" PRIu64, id);
    return name;
}

int blob_file_open(struct blob_store *blobs, uint64_t id, int flags, int *fd)
{
    const struct blob_file_name name = blob_file_name(id);
    int directory = blobs->directory;
    int err = flags & O_CREAT
                  ? disk_create(directory, name.string, flags, disk_owner_of(directory, "."), fd)
                  : disk_open(directory, name.string, flags, fd);

    return err ? error_prefix(err, BLOB_FILE_DIRECTORY ": ") : 0;
}

void blob_file_unlink(struct blob_store *blobs, uint64_t id)
{
    if (!kv_is_in_doubt(blobs->db))
        unlinkat(blobs->directory, blob_file_name(id).string, 0);
}

int blob_file_get(struct kv *kv, uint64_t id, struct blob_file *blob_file)
{
    struct kv_key kv_key;

    return kv_get_struct(kv, kv_key_of(&kv_key, KEYSPACE_BLOB_FILE, id), &blob_file_type,
                         blob_file);
}

struct listing {
    enum serial_encoding encoding;
    enum blob_file_state state;
    struct number_list *ids;
};

static int list_if_in_state(void *context, struct slice rest, struct slice value)
{
    const struct listing *listing = context;
    struct blob_file blob_file;
    int err = serial_unpack(value, listing->encoding, &blob_file_type, &blob_file);

    return err || blob_file.state != listing->state
               ? err
               : number_list_add(listing->ids, kv_key_take(&rest));
}

int blob_file_list(struct blob_store *blobs, enum blob_file_state state, struct number_list *ids)
{
    struct listing listing = {kv_encoding(blobs->db), state, ids};
    struct kv_key prefix;

    return kv_scan_all(blobs->db, kv_key_of_keyspace(&prefix, KEYSPACE_BLOB_FILE), list_if_in_state,
                       &listing);
}

int blob_file_put(struct kv *kv, uint64_t id, const struct blob_file *blob_file)
{
    struct kv_key kv_key;

    return kv_put_struct(kv, kv_key_of(&kv_key, KEYSPACE_BLOB_FILE, id), &blob_file_type,
                         blob_file);
}

int blob_file_mark_dead(struct kv *kv, uint64_t id)
{
    return blob_file_put(kv, id, &(struct blob_file){.state = BLOB_FILE_DEAD});
}
