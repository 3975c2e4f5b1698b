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

void depot_init(struct depot *depot)
{
    *depot = (struct depot){.directory = -1, .has_raw = true};
    pthread_mutex_init(&depot->lock, NULL);
}

int depot_open(struct depot *depot, struct db *db, int store_directory)
{
    static const enum space numbered[] = {SPACE_SPOOL, SPACE_DRAFT, SPACE_SOURCE};
    struct address prefix;

    depot->db = db;
    int err =
        disk_open(store_directory, SPOOL_DIRECTORY, O_RDONLY | O_DIRECTORY, &depot->directory);
    for (size_t i = 0; i < COUNT_OF(numbered) && !err; i++) {
        uint64_t last;

        err = db_last_number(db, address_of_space(&prefix, numbered[i]), &last);
        depot->next_id = larger(depot->next_id, last + 1);
    }
    return err;
}

void depot_release(struct depot *depot)
{
    disk_close(&depot->directory);
    number_list_release(&depot->pinned);
    pthread_mutex_destroy(&depot->lock);
}

static int sweep_file(struct depot *depot, const char *name)
{
    struct buffer record = {0};
    struct address address;
    uint64_t id;
    int err = ENOENT;

    if (text_to_number(text_of(name), &id)) {
        err = db_get(depot->db, address_of(&address, SPACE_SPOOL, id), &record);
        if (err == ENOENT)
            err = db_get(depot->db, address_of(&address, SPACE_DRAFT, id), &record);
    } else if (!text_starts_with(text_of(name), "scratch-")) {
        return 0;
    }
    buffer_release(&record);
    if (err == ENOENT)
        unlinkat(depot->directory, name, 0);
    return err == ENOENT || err == EUCLEAN ? 0 : err;
}

int depot_sweep(struct depot *depot)
{
    int fd;
    int err = disk_open(depot->directory, ".", O_RDONLY | O_DIRECTORY, &fd);
    if (err)
        return err;

    DIR *listing = fdopendir(fd);
    if (!listing) {
        err = error_system("cannot list " SPOOL_DIRECTORY);
        disk_close(&fd);
        return err;
    }
    for (const struct dirent *entry; !err && (entry = readdir(listing));)
        err = sweep_file(depot, entry->d_name);
    closedir(listing);
    return err;
}

struct spool_name spool_name(uint64_t id)
{
    struct spool_name name;

    snprintf(name.string, sizeof name.string, "%" PRIu64, id);
    return name;
}

int spool_open(struct depot *depot, uint64_t id, int flags, int *fd)
{
    const struct spool_name name = spool_name(id);
    int directory = depot->directory;
    int err = flags & O_CREAT
                  ? disk_create(directory, name.string, flags, disk_owner_of(directory, "."), fd)
                  : disk_open(directory, name.string, flags, fd);

    return err ? error_prefix(err, SPOOL_DIRECTORY ": ") : 0;
}

void spool_unlink(struct depot *depot, uint64_t id)
{
    if (!db_is_in_doubt(depot->db))
        unlinkat(depot->directory, spool_name(id).string, 0);
}

int spool_get(struct depot *depot, uint64_t id, struct spool *spool)
{
    struct address address;

    return db_get_numbers(depot->db, address_of(&address, SPACE_SPOOL, id), spool, sizeof *spool);
}

struct listing {
    enum spool_state state;
    struct number_list *ids;
};

static int list_if_in_state(void *context, struct text rest, struct text value)
{
    const struct listing *listing = context;
    struct unpack in = unpack_of(value);

    return unpack_number(&in) == listing->state ? number_list_add(listing->ids, address_take(&rest))
                                                : 0;
}

int spool_list(struct depot *depot, enum spool_state state, struct number_list *ids)
{
    struct listing listing = {state, ids};
    struct address prefix;

    return db_scan_all(depot->db, address_of_space(&prefix, SPACE_SPOOL), list_if_in_state,
                       &listing);
}

int spool_put(struct depot *depot, uint64_t id, const struct spool *spool)
{
    struct address address;

    return db_put_numbers(depot->db, address_of(&address, SPACE_SPOOL, id), spool, sizeof *spool);
}

int spool_mark_dead(struct depot *depot, uint64_t id)
{
    return spool_put(depot, id, &(struct spool){.state = SPOOL_DEAD});
}
