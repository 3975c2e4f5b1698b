#include "storage/store_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define FORMAT_FILE "format"
#define FORMAT_TEMPORARY "format.new"
#define FORMAT_LEAD "upsertfs store, format "
#define LOCK_FILE "lock"
#define REMOVAL_LOCK_FILE "removal.lock"

/* Reads a small file whole, as a string. */
static int read_small_file(int fd, char *note, size_t room)
{
    ssize_t size = pread(fd, note, room - 1, 0);

    note[size < 0 ? 0 : size] = '\0';
    return size < 0 ? error_system("cannot read it") : 0;
}

struct format_line {
    char string[64];
};

static struct format_line format_line(enum kv_format format)
{
    struct format_line line;

    snprintf(line.string, sizeof line.string, FORMAT_LEAD "%d\n", format);
    return line;
}

/* ENOENT if there is no format file. */
static int read_format(int directory, enum kv_format *format)
{
    char line[sizeof(struct format_line)];
    int fd;

    int err = disk_open(directory, FORMAT_FILE, O_RDONLY, &fd);
    if (!err)
        err = read_small_file(fd, line, sizeof line);
    disk_close(&fd);
    if (err)
        return err;
    for (*format = KV_FORMAT_FIRST; *format <= KV_FORMAT_LATEST; ++*format)
        if (strcmp(line, format_line(*format).string) == 0)
            return 0;
    if (!slice_starts_with(slice_of(line), FORMAT_LEAD))
        return error_set(EINVAL,
                         "not an upsertfs store, or its file \"" FORMAT_FILE "\" is damaged");

    struct slice version = {line + strlen(FORMAT_LEAD), strcspn(line + strlen(FORMAT_LEAD), "\n")};
    return error_set(EINVAL,
                     "the store has format version %s, and this upsertfs knows those up to %d; "
                     "use a newer upsertfs",
                     slice_escape(version).string, KV_FORMAT_LATEST);
}

/* Gives EINVAL unless the directory is empty or, if allowed, holds a partly created store. */
static int check_unused(int directory, bool may_be_unfinished)
{
    static const char *const harmless[] = {".", "..", "lost+found", LOCK_FILE, REMOVAL_LOCK_FILE};
    bool is_unfinished = may_be_unfinished && faccessat(directory, FORMAT_TEMPORARY, F_OK, 0) == 0;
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

    return disk_owner_of(directory, is_whole ? FORMAT_FILE : FORMAT_TEMPORARY);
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
static int lay_out(int directory, enum kv_format format, struct disk_owner owner)
{
    const struct format_line line = format_line(format);
    int fd;

    int err = disk_create(directory, FORMAT_TEMPORARY, O_WRONLY | O_TRUNC, owner, &fd);
    /* FAT, or a share that squashes root, cannot set the owner but can still take a backup. */
    if (err == EPERM || err == EINVAL || err == ENOSYS || err == EOPNOTSUPP)
        err = disk_open(directory, FORMAT_TEMPORARY, O_WRONLY | O_CREAT | O_EXCL, &fd);
    if (!err)
        err = disk_write(fd, line.string, strlen(line.string), 0);
    if (!err)
        err = disk_sync(fd);
    disk_close(&fd);
    if (!err)
        err = disk_sync(directory);
    if (!err)
        err = make_blob_file_directory(directory);
    /* A directory that is someone else's keeps its mode; the files in it are private anyway. */
    fchmod(directory, 0700);
    unlinkat(directory, KV_FILE, 0);
    return err;
}

int store_dir_make(const char *path, enum kv_format format, struct disk_owner owner, int *directory)
{
    int err = open_directory(path, true, directory);

    if (err)
        return err;
    err = check_unused(*directory, false);
    if (err == EINVAL)
        return error_set(EEXIST, "it is not empty");
    return err ? err : lay_out(*directory, format, owner);
}

int store_dir_write_format(int directory)
{
    int parent = -1;

    int err = disk_sync(directory);
    if (!err && renameat(directory, FORMAT_TEMPORARY, directory, FORMAT_FILE))
        err = error_system("cannot write " FORMAT_FILE);
    if (!err)
        err = disk_sync(directory);
    /* Make the store's own directory entry durable too, if its parent can be opened. */
    if (!err && disk_open(directory, "..", O_RDONLY | O_DIRECTORY, &parent) == 0)
        err = disk_sync(parent);
    disk_close(&parent);
    return err;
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
    return err ? err : store_dir_write_format(store->directory);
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

static int inspect(const struct store *store, bool *is_new, enum kv_format *format)
{
    int err = read_format(store->directory, format);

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

int store_dir_open(struct store *store, const char *path)
{
    const struct store_options *options = &store->options;
    enum kv_format format = KV_FORMAT_LATEST;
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
