#include "storage/store_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "storage/kv/segment.h"

#define LOCK_FILE "lock"
#define REMOVAL_LOCK_FILE "removal.lock"

/* Reads a small file whole, as a string. */
static int read_small_file(int fd, char *note, size_t room)
{
    ssize_t size = pread(fd, note, room - 1, 0);

    note[size < 0 ? 0 : size] = '\0';
    return size < 0 ? error_system("cannot read it") : 0;
}

/* Gives EINVAL unless the directory is empty or, if allowed, holds a partly created store. */
static int check_unused(int directory, bool may_be_unfinished)
{
    static const char *const harmless[] = {".", "..", "lost+found", LOCK_FILE, REMOVAL_LOCK_FILE};
    bool is_unfinished = may_be_unfinished && faccessat(directory, FORMAT_FILE_NEW, F_OK, 0) == 0;
    struct dirent **entries;
    int count = is_unfinished ? 0 : scandirat(directory, ".", &entries, NULL, NULL);
    int others = count;

    if (count <= 0)
        return count ? error_system("cannot list it") : 0;
    for (int i = 0; i < count; i++) {
        for (size_t known = 0; known < COUNT_OF(harmless); known++)
            others -= strcmp(entries[i]->d_name, harmless[known]) == 0;
        memory_free(entries[i]);
    }
    memory_free(entries);
    return others ? error_set(EINVAL, "not an upsertfs store, and not empty") : 0;
}

static int open_directory(const char *path, bool creates, int *directory)
{
    if (creates && mkdir(path, 0700) && errno != EEXIST)
        return error_system("cannot make the directory");
    *directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *directory < 0 ? error_system("cannot open the store") : 0;
}

struct disk_owner store_dir_owner(int directory)
{
    bool is_whole = faccessat(directory, FORMAT_FILE, F_OK, 0) == 0;

    return disk_owner_of(directory, is_whole ? FORMAT_FILE : FORMAT_FILE_NEW);
}

static int make_blob_file_directory(int directory)
{
    int fd;

    if (mkdirat(directory, BLOB_FILE_DIRECTORY, 0700))
        return errno == EEXIST ? 0 : error_system("cannot make " BLOB_FILE_DIRECTORY);
    int err = disk_open(directory, BLOB_FILE_DIRECTORY, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, &fd);
    if (!err)
        err = disk_set_owner(fd, store_dir_owner(directory));
    disk_close(&fd);
    return err;
}

/* format.new is made first. After a crash, it shows that the other files there are ours. */
static int lay_out(int directory, struct kv_format format, struct disk_owner owner)
{
    int err = format_file_prepare(directory, format, owner);

    if (!err)
        err = make_blob_file_directory(directory);
    /* A directory that is someone else's keeps its mode; the files in it are private anyway. */
    fchmod(directory, 0700);
    unlinkat(directory, KV_FILE, 0);
    return err;
}

int store_dir_make(const char *path, struct kv_format format, struct disk_owner owner,
                   int *directory)
{
    int err = open_directory(path, true, directory);

    if (err)
        return err;
    err = check_unused(*directory, false);
    if (err == EINVAL)
        return error_set(EEXIST, "it is not empty");
    return err ? err : lay_out(*directory, format, owner);
}

static int create_catalog(struct kv *kv, void *context)
{
    (void)context;
    return catalog_create(kv);
}

static int create_store(struct store *store, const char *path)
{
    int fd = -1;

    int err = lay_out(store->directory, KV_FORMAT_LATEST, store_dir_owner(store->directory));
    if (!err)
        err = disk_create(store->directory, KV_FILE, O_WRONLY, store_dir_owner(store->directory),
                          &fd);
    disk_close(&fd);
    if (!err)
        err = kv_open(&store->db, path, store->directory, KV_CREATE, KV_FORMAT_LATEST);
    if (!err)
        err = kv_update(store->db, create_catalog, NULL);
    return err ? err : format_file_commit(store->directory);
}

/* A lock that belongs to the open file, and that another process can test without taking it. */
static struct flock whole_file(void)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

static int take_lock(struct store *store)
{
    const char *mountpoint = store->options.mountpoint ? store->options.mountpoint : "";
    struct flock lock = whole_file();
    char other[PATH_MAX];

    int err = disk_create(store->directory, LOCK_FILE, O_RDWR, store_dir_owner(store->directory),
                          &store->lock_fd);
    /* A process may be writing through another, writable mount; kv_open keeps the two apart. */
    if (err)
        return err == EROFS && store->options.read_only ? 0 : err;
    if (fcntl(store->lock_fd, F_OFD_SETLK, &lock)) {
        if (errno != EAGAIN && errno != EACCES)
            return error_system("cannot lock the store");
        read_small_file(store->lock_fd, other, sizeof other);
        return *other ? error_set(EBUSY, "the store is in use: it is mounted at %s",
                                  slice_escape(slice_of(other)).string)
                      : error_set(EBUSY, "the store is in use by another process");
    }
    /* The mountpoint is only informative, and a full disk must not keep the store from opening. */
    if (disk_write(store->lock_fd, mountpoint, strlen(mountpoint) + 1, 0))
        disk_resize(store->lock_fd, 0);
    return 0;
}

static int open_removal_lock(struct store *store)
{
    int err = disk_create(store->directory, REMOVAL_LOCK_FILE, O_RDONLY,
                          store_dir_owner(store->directory), &store->removal_lock_fd);

    if (!err && store->options.observe && flock(store->removal_lock_fd, LOCK_SH))
        err = error_system("cannot lock the store");
    return err == EROFS && store->options.read_only ? 0 : err;
}

int store_dir_exclude_observers(struct store *store)
{
    return flock(store->removal_lock_fd, LOCK_EX | LOCK_NB)
               ? error_set(EBUSY, "the store is in use by a check or a backup")
               : 0;
}

static int inspect(const struct store *store, bool *is_new, struct kv_format *format)
{
    int err = format_file_read(
        store->directory, store->options.is_unfinished ? FORMAT_FILE_NEW : FORMAT_FILE, format);

    *is_new = err == ENOENT;
    if (*is_new && !store->options.create)
        return error_set(EINVAL, "not an upsertfs store");
    return *is_new ? check_unused(store->directory, true) : err;
}

static enum kv_mode mode_for(const struct store_options *options)
{
    if (options->observe || options->read_only)
        return options->observe ? KV_SNAPSHOT : KV_READ;
    return options->is_for_copying ? KV_REWRITE : KV_WRITE;
}

/*
 * An upgrade prepares "format.new", replaces data.mdb, and then commits "format.new". If it was
 * killed, the database's root key shows whether it got as far as the second step.
 */
static int settle_upgrade(struct store *store, struct kv_format format)
{
    struct kv_format next;
    struct root_record root;

    if (!store->options.read_only)
        unlinkat(store->directory, KV_FILE_NEW, 0);
    if (format_file_read(store->directory, FORMAT_FILE_NEW, &next))
        return 0;
    kv_set_format(store->db, next);
    if (root_get(store->db, &root) == 0)
        return store->options.read_only ? 0 : format_file_commit(store->directory);
    kv_set_format(store->db, format);
    return 0;
}

int store_dir_open(struct store *store, const char *path)
{
    const struct store_options *options = &store->options;
    struct kv_format format = KV_FORMAT_LATEST;
    bool is_new;

    int err = open_directory(path, options->create, &store->directory);
    if (!err)
        err = inspect(store, &is_new, &format);
    if (!err && !options->observe)
        err = take_lock(store);
    if (!err)
        err = open_removal_lock(store);
    /* Another process may have made the store before this one had the lock. */
    if (!err)
        err = inspect(store, &is_new, &format);
    if (err)
        return err;
    err = is_new ? create_store(store, path)
                 : kv_open(&store->db, path, store->directory, mode_for(options), format);
    if (!err && !options->is_unfinished)
        err = settle_upgrade(store, format);
    if (!err && !options->read_only)
        err = segment_recover(store->db);
    if (!err)
        kv_refill_reserve(store->db);
    return err;
}

void store_dir_close(struct store *store)
{
    kv_close(store->db);
    disk_close(&store->removal_lock_fd);
    disk_close(&store->directory);
    disk_close(&store->lock_fd);
}

int store_find_mount(const char *path, bool *in_use, struct buffer *mountpoint)
{
    struct flock lock = whole_file();
    char note[PATH_MAX] = "";
    int directory = -1;
    int fd = -1;

    int err = open_directory(path, false, &directory);
    if (!err)
        err = disk_open(directory, LOCK_FILE, O_RDONLY, &fd);
    if (!err && fcntl(fd, F_OFD_GETLK, &lock))
        err = error_system("cannot test the store's lock");
    *in_use = !err && lock.l_type != F_UNLCK;
    if (*in_use)
        err = read_small_file(fd, note, sizeof note);
    disk_close(&fd);
    disk_close(&directory);
    buffer_set(mountpoint, slice_of(note));
    if (err && err != ENOENT)
        return error_prefix(err, "%s: ", slice_escape(slice_of(path)).string);
    return buffer_status(mountpoint);
}
