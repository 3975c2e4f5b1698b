#include "client.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/memory.h"
#include "mounts.h"

static void on_background_error(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "upsertfs: %s\n", message);
}

static bool find_mount(struct client *client)
{
    if (!mount_of_store(client->path, client->mountpoint))
        client->mountpoint[0] = '\0';
    return client->mountpoint[0] != '\0';
}

int client_open(struct client *client, const char *store, enum client_purpose purpose)
{
    return client_open_with(client, store, purpose, (struct store_options){0});
}

int client_open_with(struct client *client, const char *store, enum client_purpose purpose,
                     struct store_options options)
{
    options.create = purpose == CLIENT_CREATE;
    options.observe = purpose == CLIENT_OBSERVE || purpose == CLIENT_READ;
    options.on_background_error = on_background_error;
    *client = (struct client){.path = store};
    if (find_mount(client)) {
        /* FUSE shuts even root out of another user's mount, but root can read the store. */
        if (!options.observe || (purpose == CLIENT_READ && access(client->mountpoint, X_OK) == 0))
            return 0;
        mount_sync(client->mountpoint);
    }

    int code = store_open_with_retries(&client->store, store, &options);
    return code == EBUSY && !options.observe && find_mount(client) ? 0 : code;
}

void client_open_mount(struct client *client, const char *store, const char *mountpoint)
{
    *client = (struct client){.path = store};
    snprintf(client->mountpoint, sizeof client->mountpoint, "%s", mountpoint);
}

void client_close(struct client *client)
{
    if (client->store)
        store_close(client->store);
}

static struct caller this_user(void)
{
    return (struct caller){geteuid(), getegid()};
}

static mode_t without_umask(mode_t mode)
{
    mode_t mask = umask(0077);

    umask(mask);
    return mode & ~mask;
}

static bool is_plain_name(struct slice name)
{
    return name.size > 0 && name.size < PATH_MAX && !memchr(name.data, '/', name.size) &&
           !slice_equal(name, slice_of(".")) && !slice_equal(name, slice_of(".."));
}

/* Builds the path that a table's file or view has, or would have, in the mount. */
static int locate(const struct client *client, const char *table, const char *path,
                  char place[static PATH_MAX])
{
    if (!is_plain_name(slice_of(table)))
        return error_set(EINVAL, "\"%s\" cannot be the name of a table", table);
    if (snprintf(place, PATH_MAX, "%s/%s/%s", client->mountpoint, table, path) >= PATH_MAX)
        return error_prefix(error_plain(ENAMETOOLONG), "%s: ", slice_escape(slice_of(path)).string);
    return 0;
}

int client_list_tables(struct client *client, list_fn *take, void *context)
{
    struct dirent **entries = NULL;
    int code = 0;

    if (client->store)
        return store_list(client->store, take, context);

    const int count = scandir(client->mountpoint, &entries, NULL, NULL);
    if (count < 0)
        return error_system("cannot list %s", client->mountpoint);
    for (int i = 0; i < count; i++) {
        if (!code && is_plain_name(slice_of(entries[i]->d_name)))
            code = take(context, entries[i]->d_name, S_IFDIR, 0);
        memory_free(entries[i]);
    }
    memory_free(entries);
    return code;
}

int client_find_table(struct client *client, const char *table)
{
    struct table *found = NULL;
    char place[PATH_MAX];
    int code = locate(client, table, "", place);

    if (!code && client->store)
        code = table_find(client->store, table, &found);
    else if (!code && access(place, F_OK) < 0)
        code = error_system("%s", place);
    table_release(found);
    if (code == ENOENT)
        error_format("there is no table \"%s\" in %s", table, client->path);
    return code;
}

int client_make_table(struct client *client, const char *table)
{
    struct caller user = this_user();
    struct table *made = NULL;
    char place[PATH_MAX];
    int code = locate(client, table, "", place);

    if (!code && client->store)
        code = table_create(client->store, table, without_umask(0777), &user, &made);
    else if (!code && mkdir(place, 0777) < 0)
        code = error_system("cannot make %s", place);
    table_release(made);
    return code;
}

int client_remove_table(struct client *client, const char *table)
{
    char place[PATH_MAX];
    int code = locate(client, table, "", place);

    if (!code && client->store)
        code = table_remove(client->store, table);
    else if (!code && rmdir(place) < 0)
        code = error_system("cannot remove %s", place);
    return code;
}

/* Finds the directory that holds a path's last part. ENOENT if that is a directory of views. */
static int find_place(struct table *table, const char *path, struct file_place *place)
{
    *place = (struct file_place){FILE_TABLE, path};
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(place->name, '/')) {
        struct attributes directory;
        char name[PATH_MAX];

        snprintf(name, sizeof name, "%.*s", (int)(slash - place->name), place->name);
        int code = file_find(table, place->parent, name, &directory);
        if (code)
            return code;
        *place = (struct file_place){directory.id, slash + 1};
    }
    return 0;
}

/* A path within a table: in the mount, or else in the store. */
struct location {
    char mounted[PATH_MAX];
    struct table *table; /* NULL if it is mounted. Release it after a failure too. */
    struct file_place place;
};

static int find_location(struct client *client, const char *table, const char *path,
                         struct location *location)
{
    location->table = NULL;

    int code = locate(client, table, path, location->mounted);
    if (code || !client->store)
        return code;
    code = table_find(client->store, table, &location->table);
    return code ? code : find_place(location->table, path, &location->place);
}

int client_make_directory(struct client *client, const char *table, const char *path)
{
    const struct caller user = this_user();
    struct location at;

    int code = find_location(client, table, path, &at);
    if (!code && at.table)
        code = file_make_directory(at.table, at.place.parent, at.place.name, without_umask(0777),
                                   &user, &(struct attributes){0});
    else if (!code && mkdir(at.mounted, 0777) < 0)
        code = error_system("cannot make %s", at.mounted);
    table_release(at.table);
    return code;
}

int client_remove(struct client *client, const char *table, const char *path, bool is_directory)
{
    struct location at;

    int code = find_location(client, table, path, &at);
    if (!code && at.table)
        code = file_remove(at.table, at.place.parent, at.place.name, is_directory);
    else if (!code && remove(at.mounted) < 0)
        code = error_system("cannot remove %s", at.mounted);
    table_release(at.table);
    return code;
}

int client_rename(struct client *client, const char *table, const char *from, const char *to)
{
    const struct caller user = this_user();
    struct location old;
    struct location new = {0};

    int code = find_location(client, table, from, &old);
    if (!code)
        code = find_location(client, table, to, &new);
    if (!code && old.table)
        code = file_rename(old.table, old.place, new.place, true, &user);
    else if (!code && rename(old.mounted, new.mounted) < 0)
        code =
            errno == EBADMSG ? error_plain(EBADMSG) : error_system("cannot make %s", new.mounted);
    table_release(old.table);
    table_release(new.table);
    return code;
}

/* If the path so far names a link, such as batches/latest, puts its target in its place. */
static int follow_link(struct table *table, struct buffer *path, size_t last_part)
{
    struct view *view = NULL;
    char target[NAME_MAX];
    size_t size = 0;
    int code = view_open(table, buffer_string(path), &view);

    if (code)
        return code;
    if (view_kind(view) == VIEW_LINK) {
        code = view_read(view, target, sizeof target, 0, &size);
        path->size = last_part;
        buffer_add(path, target, size);
    }
    view_close(view);
    return code;
}

static int open_view(struct client_file *file, const char *path, struct attributes *attributes)
{
    struct buffer followed = {0};
    int code = 0;

    for (const char *slash = strchr(path, '/'); slash && !code; slash = strchr(path, '/')) {
        size_t last_part = followed.size;

        buffer_add(&followed, path, (size_t)(slash - path));
        code = follow_link(file->table, &followed, last_part);
        buffer_add_char(&followed, '/');
        path = slash + 1;
    }
    buffer_add_string(&followed, path);
    if (!code)
        code = view_open(file->table, buffer_string(&followed), &file->view);
    if (!code)
        code = buffer_status(&followed);
    buffer_release(&followed);
    return code ? code : view_stat(file->view, attributes);
}

static int open_stored_to_read(struct client_file *file, const char *path)
{
    struct caller user = this_user();
    struct attributes found = {0};
    struct file_place place;
    int code = find_place(file->table, path, &place);

    if (!code)
        code = file_find(file->table, place.parent, place.name, &found);
    if (code == ENOENT)
        code = open_view(file, path, &found);
    else if (!code && S_ISREG(found.mode))
        code = handle_open(file->table, found.id, O_RDONLY, &user, &file->handle);
    file->size = found.size;
    return code || S_ISREG(found.mode) ? code : EISDIR;
}

static int open_stored_to_write(struct client_file *file, const char *path)
{
    struct caller user = this_user();
    struct attributes made;
    struct file_place place;
    int code = find_place(file->table, path, &place);

    if (code)
        return code;
    return handle_create(file->table, place, without_umask(0666), O_WRONLY | O_TRUNC, &user,
                         &file->handle, &made);
}

static int open_mounted(struct client_file *file, const char *place, int flags)
{
    struct stat found;

    file->fd = open(place, flags | O_CLOEXEC, 0666);
    if (file->fd < 0 || fstat(file->fd, &found) < 0)
        return error_plain(errno);
    file->size = (uint64_t)found.st_size;
    return S_ISREG(found.st_mode) ? 0 : EISDIR;
}

static bool is_plain_path(const char *path)
{
    for (;; path++) {
        struct slice part = {path, strcspn(path, "/")};

        path += part.size;
        if (!is_plain_name(part) || !*path)
            return is_plain_name(part);
    }
}

int client_open_file(struct client *client, const char *table, const char *path,
                     enum client_purpose purpose, struct client_file *file)
{
    bool to_write = purpose == CLIENT_WRITE;
    char place[PATH_MAX];
    int code = locate(client, table, path, place);

    *file = (struct client_file){.fd = -1};
    if (code)
        return code;
    snprintf(file->name, sizeof file->name, "%s/%s", table, path);
    if (!is_plain_path(path)) {
        code = ENOENT;
    } else if (!client->store) {
        code = open_mounted(file, place, to_write ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY);
    } else {
        code = table_find(client->store, table, &file->table);
        if (!code)
            code = to_write ? open_stored_to_write(file, path) : open_stored_to_read(file, path);
    }
    if (!code)
        return 0;
    client_finish(file);
    if (code == ENOENT || code == EISDIR)
        error_plain(code);
    return error_prefix(code, "%s/%s: ", table, path);
}

int client_read(struct client_file *file, void *into, size_t size, uint64_t offset)
{
    size_t got = size;
    int code = 0;

    if (file->view)
        code = view_read(file->view, into, size, offset, &got);
    else if (file->handle)
        code = handle_read(file->handle, into, size, offset, &got);
    else
        code = disk_read(file->fd, into, size, offset);
    if (!code && got < size)
        code = error_set(EIO, "it was cut short while being read");
    return code ? error_prefix(code, "%s: ", file->name) : 0;
}

int client_write(struct client_file *file, struct slice data)
{
    int code = file->handle ? handle_write(file->handle, data.data, data.size, file->size)
                            : disk_write(file->fd, data.data, data.size, file->size);

    file->size += data.size;
    return code ? error_prefix(code, "%s: ", file->name) : 0;
}

static void release(struct client_file *file)
{
    if (file->handle)
        handle_close(file->handle);
    view_close(file->view);
    table_release(file->table);
    *file = (struct client_file){.fd = -1};
}

int client_finish(struct client_file *file)
{
    struct error outcome;
    int code = 0;

    if (file->handle)
        code = handle_finish(file->handle);
    else if (file->fd >= 0 && close(file->fd) < 0)
        code = error_plain(errno);
    error_save(&outcome, code ? error_prefix(code, "%s: ", file->name) : 0);
    release(file);
    return error_restore(&outcome);
}

/*
 * A descriptor on the mount is left open on purpose. When the process then exits non-zero, the
 * mount holds the file for review.
 */
void client_abandon(struct client_file *file)
{
    struct error cause;

    error_save(&cause, EIO);
    if (file->handle)
        handle_taint(file->handle, "could not copy all of its input");
    release(file);
    error_restore(&cause);
}
